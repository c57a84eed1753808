"""Extra inputs for a policy that serves many graphs, since an action's effect differs by graph."""

import numpy as np

RECENT = 0.5
"""The weight of the latest step in the exponential moving averages."""


def context_size(state_size: int, action_size: int, graph_context: np.ndarray | None) -> int:
    """Return how many numbers `Context` appends to a state."""
    return 0 if graph_context is None else state_size - 1 + action_size + graph_context.shape[1]


class Context:
    """Tracks an episode's recent actions and the changes in state that followed them.

    `graph_context` describes the graph, with a row for each step. If it is None, the observation is
    the state alone.
    """

    def __init__(self, state_size: int, action_size: int, graph_context: np.ndarray | None) -> None:
        self.graph_context, self.step = graph_context, 0
        self.actions, self.changes = np.zeros(action_size), np.zeros(state_size - 1)
        self._differences: np.ndarray | None = None
        self._has_acted = False

    def record(self, action: np.ndarray) -> None:
        """Record the action of the step that was just taken."""
        self.actions += RECENT * (action - self.actions)
        self.step, self._has_acted = self.step + 1, True

    def observation(self, state: np.ndarray) -> np.ndarray:
        """Return the observation: the state followed by the context."""
        if self.graph_context is None:
            return state
        differences = np.sinh(state[:-1])
        if self._has_acted and self._differences is not None:
            self.changes += RECENT * (differences - self._differences - self.changes)
        self._differences, self._has_acted = differences, False
        context = np.arcsinh(2 * self.changes), self.actions, self.graph_context[self.step]
        return np.concatenate([state, *context], dtype=np.float32)
