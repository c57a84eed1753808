"""Embed texts with a sentence-transformers model, which is an optional dependency."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.common.errors import GraphOptError, InputError

PROBE = "A model is recognised by its embedding of this sentence."
PROBE_VALUES = 8
PROBE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class TextModel:
    """A model's name or folder, and enough of its output to notice if it is replaced."""

    name: str
    width: int
    probe: list[float]

    @classmethod
    def named(cls, name: str) -> TextModel:
        """Load a model from a folder or from Hugging Face.

        Raises:
            GraphOptError: sentence-transformers is not installed, or the model cannot be loaded.
        """
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        vector = _encode(name, [PROBE])[0]
        return cls(name, len(vector), [round(float(value), 4) for value in vector[:PROBE_VALUES]])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text. Raise InputError if the model has changed."""
        now = self.named(self.name)
        if now.width != self.width or not np.allclose(now.probe, self.probe, atol=PROBE_TOLERANCE):
            raise InputError(
                f"The text model {self.name!r} is not the one that this run was trained with. "
                "Restore that version, or train again."
            )
        return _encode(self.name, texts).reshape(len(texts), self.width)


def _encode(name: str, texts: Sequence[str]) -> np.ndarray:
    options = {"normalize_embeddings": True, "show_progress_bar": False}
    return np.asarray(_load(name).encode(list(texts), **options))


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise GraphOptError(
            "A text model needs the sentence-transformers package. Install graphopt with its "
            "`text` extra: pip install '.[text]' in its source folder."
        ) from None
    try:
        # On the CPU, a run's embeddings are the same on machines with and without a GPU.
        return SentenceTransformer(name, device="cpu")
    except (OSError, ValueError) as error:
        raise InputError(
            f"The text model {name!r} cannot be loaded. Give a folder that holds a "
            "sentence-transformers model, or its name on Hugging Face, such as "
            f"sentence-transformers/all-MiniLM-L6-v2. ({str(error).splitlines()[0]})"
        ) from None
