"""Inverse RL: the reward networks, their loss, trajectory stores, and the actors that host them."""
