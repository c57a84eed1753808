"""What a policy for many graphs sees after the state, since an action's effect differs by graph."""

import numpy as np

RECENT = 0.5
"""The last step's share in the running means."""


def context_size(state_size: int, action_size: int, briefing: np.ndarray | None) -> int:
    return 0 if briefing is None else state_size - 1 + action_size + briefing.shape[1]


class Context:
    """An episode's recent actions, how the gaps moved under them, and its graph's `briefing`.

    The briefing has a row for each state. Without one, there is no context.
    """

    def __init__(self, state_size: int, action_size: int, briefing: np.ndarray | None) -> None:
        self.briefing, self.step = briefing, 0
        self.actions, self.moves = np.zeros(action_size), np.zeros(state_size - 1)
        self._gaps: np.ndarray | None = None
        self._has_acted = False

    def acted(self, action: np.ndarray) -> None:
        self.actions += RECENT * (action - self.actions)
        self.step, self._has_acted = self.step + 1, True

    def after(self, state: np.ndarray) -> np.ndarray:
        """The state, and then the context."""
        if self.briefing is None:
            return state
        gaps = np.sinh(state[:-1])
        if self._has_acted and self._gaps is not None:
            self.moves += RECENT * (gaps - self._gaps - self.moves)
        self._gaps, self._has_acted = gaps, False
        context = np.arcsinh(2 * self.moves), self.actions, self.briefing[self.step]
        return np.concatenate([state, *context], dtype=np.float32)
