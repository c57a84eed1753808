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
from graphopt.runs.migrations import migrate_weights
from graphopt.runs.results import RUN, run_files

BUILTIN = Path(__file__).parents[1] / "builtin" / "degrees"


@dataclass(eq=False, repr=False)
class PretrainedModel:
    """A model that `pretrain` trained on many graphs. Pass it to `fit` as `start_from`.

    Examples:
        >>> import graphopt, networkx
        >>> builtin = graphopt.load(f"{graphopt.__path__[0]}/builtin/degrees")
        >>> graphopt.fit(networkx.karate_club_graph(), preset="quick", start_from=builtin)
        GraphModel(nodes=34, edges=78, epochs=0)
    """

    KIND = "pretrained"

    settings: FitSettings
    """The settings of pretraining, as attributes."""
    seed: int
    """The random seed of pretraining."""
    arrays: Arrays
    """The `policy`, `critic`, `reward` and `encoder`, and each graph's `statistics`."""
    graphs: list[str]
    """The names of the training graphs."""
    command: str
    """A command line that reproduces the model."""
    metrics: list[dict[str, Any]] = field(default_factory=list)
    """The training metrics, with one dictionary per epoch."""
    best_epoch: int = 0
    path: Path | None = None
    """The run folder that the model was last saved to or loaded from, if any."""

    def __repr__(self) -> str:
        return f"PretrainedModel(graphs={len(self.graphs)}, given={self.given!r})"

    @property
    def given(self) -> str:
        """What samples are conditioned on: `degrees` or `nothing`."""
        return given_in(self.settings)

    def summary(self) -> dict[str, Any]:
        """Summarise the pretraining.

        Returns:
            The number of `graphs`, `given`, `epochs`, `best_epoch`, and the kept policy's mean
            `errors` on the validation graphs.

        Examples:
            >>> import graphopt
            >>> graphopt.load(f"{graphopt.__path__[0]}/builtin/degrees").summary()["given"]
            'degrees'
        """
        return {
            "graphs": len(self.graphs),
            "given": self.given,
            "epochs": self.settings.epochs,
            "best_epoch": self.best_epoch,
            "errors": kept_errors(self.metrics, self.best_epoch),
        }

    @takes_uris(output="path")
    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model to a run folder, with only the name and a few statistics of each graph.

        Args:
            path: The folder or its URI.
            overwrite: Replace an earlier run there.

        Raises:
            InputError: The folder is not empty, and `overwrite` is not set.

        Examples:
            >>> import graphopt, tempfile
            >>> builtin = graphopt.load(f"{graphopt.__path__[0]}/builtin/degrees")
            >>> with tempfile.TemporaryDirectory() as run:
            ...     builtin.save(run)
        """
        with writing(Path(path), RUN, run_files(self.KIND), overwrite=overwrite) as folder:
            self.write(folder)
        self.path = Path(path)

    def write(self, folder: Path) -> None:
        """Write the run's files into a folder that the caller has locked."""
        manifest = {name: getattr(self, name) for name in _RECORDED}
        manifest["settings"] = self.settings.model_dump()
        store.write_metrics(folder, self.metrics)
        store.write_run(folder, self.KIND, manifest, {self.KIND: self.arrays})

    @classmethod
    @takes_uris("path")
    def load(cls, path: Path | str) -> Self:
        """Load a pretrained model. This starts no Ray and unpickles nothing.

        Args:
            path: The run folder or its URI.

        Returns:
            The model.

        Raises:
            InputError: The folder holds no finished run of `pretrain`, or the run is damaged.

        Examples:
            >>> import graphopt
            >>> graphopt.PretrainedModel.load(f"{graphopt.__path__[0]}/builtin/degrees").given
            'degrees'
        """
        folder = Path(path)
        manifest = store.open_run(folder, cls.KIND)
        with store.reading(folder / "run.json"):
            settings = FitSettings(**manifest["settings"])
            recorded = {name: manifest[name] for name in _RECORDED}
        arrays = migrate_weights(store.load_arrays(folder, cls.KIND))
        metrics = store.read_metrics(folder)
        return cls(settings, arrays=arrays, metrics=metrics, path=folder, **recorded)


_RECORDED = ("command", "graphs", "seed", "best_epoch")


def kept_errors(metrics: list[dict[str, Any]], best_epoch: int) -> dict[str, float] | None:
    """Return the errors of the policy that training kept. Epoch 0 is the starting policy."""
    row = metrics[max(best_epoch, 1) - 1] if metrics else {}
    return row.get("trial_errors" if best_epoch else "start_errors") or row.get("errors")


@cache
def builtin() -> PretrainedModel:
    """Return the pretrained model that comes with graphopt, which is given degrees."""
    return PretrainedModel.load(BUILTIN)


def builtin_reward() -> Arrays:
    """Return the weights of the built-in reward, which guides the revision of samples."""
    return part(builtin().arrays, "reward")
