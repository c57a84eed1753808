"""Notice when a user's own module hides one of ours."""

from importlib.util import find_spec
from pathlib import Path

PACKAGES = (
    "cluster",
    "rllib_models",
    "irl_service",
    "envs",
    "lds",
    "graph_data",
    "graphopt_common",
)


def check_packages() -> None:
    """Raise `ImportError` if one of our package names leads somewhere else."""
    home = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != home / name:
            raise ImportError(
                f"{spec.origin} hides graphopt's own package {name!r}. "
                "Rename it, or work from another folder."
            )
