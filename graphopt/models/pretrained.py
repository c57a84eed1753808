"""A policy, a reward and an encoder that were trained on many graphs."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.arrays import Arrays, part
from graphopt.common.outputs import writing
from graphopt.presets import given_in
from graphopt.processes.settings import FitSettings
from graphopt.runs import store
from graphopt.runs.migrations import migrated_weights
from graphopt.runs.results import RUN, run_files

BUILTIN = Path(__file__).parents[1] / "builtin" / "degrees"


@dataclass(eq=False, repr=False)
class PretrainedModel:
    """What `graphopt.pretrain` learned. Give it, or its folder, to `fit` as `start_from`."""

    KIND = "pretrained"

    settings: FitSettings
    seed: int
    arrays: Arrays
    """The `policy`, `critic`, `reward` and `encoder`, and each graph's `statistics`."""
    graphs: list[str]
    """The names of those that it was trained on."""
    command: str
    metrics: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    path: Path | None = None

    def __repr__(self) -> str:
        return f"PretrainedModel(graphs={len(self.graphs)}, given={self.given!r})"

    @property
    def given(self) -> str:
        return given_in(self.settings)

    def summary(self) -> dict[str, Any]:
        """The errors are the kept policy's, as a mean over episodes on the validation graphs."""
        return {
            "graphs": len(self.graphs),
            "given": self.given,
            "epochs": self.settings.epochs,
            "best_epoch": self.best_epoch,
            "errors": kept_errors(self.metrics, self.best_epoch),
        }

    @takes_uris(output="path")
    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model alone. Of each graph it holds the name and a few statistics."""
        with writing(Path(path), RUN, run_files(self.KIND), overwrite=overwrite) as folder:
            self.write(folder)
        self.path = Path(path)

    def write(self, folder: Path) -> None:
        manifest = {name: getattr(self, name) for name in _RECORDED}
        manifest["settings"] = self.settings.model_dump()
        store.write_metrics(folder, self.metrics)
        store.write_run(folder, self.KIND, manifest, {self.KIND: self.arrays})

    @classmethod
    @takes_uris("path")
    def load(cls, path: Path | str) -> Self:
        """Open a pretrained run. That starts no Ray and unpickles nothing."""
        folder = Path(path)
        manifest = store.open_run(folder, cls.KIND)
        with store.reading(folder / "run.json"):
            settings = FitSettings(**manifest["settings"])
            recorded = {name: manifest[name] for name in _RECORDED}
        arrays = migrated_weights(store.load_arrays(folder, cls.KIND))
        metrics = store.read_metrics(folder)
        return cls(settings, arrays=arrays, metrics=metrics, path=folder, **recorded)


_RECORDED = ("command", "graphs", "seed", "best_epoch")


def kept_errors(metrics: list[dict[str, Any]], best_epoch: int) -> dict[str, float] | None:
    """Return the errors of the policy that training kept. Epoch 0 is the starting policy."""
    row = metrics[max(best_epoch, 1) - 1] if metrics else {}
    return row.get("trial_errors" if best_epoch else "start_errors") or row.get("errors")


@cache
def builtin() -> PretrainedModel:
    """The model that comes with graphopt. It was given degrees."""
    return PretrainedModel.load(BUILTIN)


def builtin_reward() -> Arrays:
    """The weights of the reward that comes with graphopt, for revising samples."""
    return part(builtin().arrays, "reward")
