"""The names of the link methods, and what their scores mean."""

from graphopt.common.errors import InputError

MEANINGS = {
    "ranker": "the chance that the pair is a missing link, if about a tenth of all are missing",
    "policy": "the log probability that the formation adds the pair next",
    "embed": "the inner product of the two nodes' embeddings",
}
WITH_TIME = "the share of the coming rows that the pair is expected to have"
METHODS = tuple(MEANINGS)


def check_method(name: str) -> str:
    if str(name).lower() not in MEANINGS:
        raise InputError(f"Unknown method {name!r}. Choose from: {', '.join(METHODS)}.")
    return name.lower()
