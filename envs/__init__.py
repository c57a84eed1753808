"""The graph-formation MDP: its compiled kernel, expert trajectories and Gymnasium env."""
