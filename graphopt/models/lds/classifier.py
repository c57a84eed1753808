"""LDS as a scikit-learn semi-supervised estimator."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from graphopt.cluster.session import ONE_AT_A_TIME
from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.devices import choose_device, computing
from graphopt.common.errors import InputError
from graphopt.common.outputs import writing
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import NO_EDGES
from graphopt.graph_data.io.feature_columns import Reading
from graphopt.lds.problem import Problem
from graphopt.lds.settings import PRESETS, LDSSettings
from graphopt.models.lds.data import (
    Dataset,
    new_edges,
    read_dataset,
    read_rows,
    training_reading,
)
from graphopt.models.lds.storage import Run, class_array, read_lds_run, write_lds_run
from graphopt.models.lds.training import CHECKPOINT, lds_job, train
from graphopt.runs.checkpoints import begun_job, has_finished, training_run
from graphopt.runs.results import RUN, input_files, run_files
from graphopt.settings import choose_preset, resolve

# Settings with a constructor argument of their own, so that `GridSearchCV` can reach them.
NAMED = (
    "k",
    "metric",
    "tau",
    "outer_rate",
    "outer_decay",
    "inner_rate",
    "episodes",
    "fill_missing",
)
PathLike = str | os.PathLike[str]
RandomState = int | np.random.RandomState | np.random.Generator | None


def seed_of_state(state: RandomState) -> int:
    """The seed of one fit, which the run stores. A generator gives a new one each time."""
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31 - 1))
    if state is None or isinstance(state, np.random.Generator):
        return int(np.random.default_rng(state).integers(2**31))
    if not isinstance(state, int | np.integer) or state < 0:
        raise InputError(f"random_state is {state!r}. Give 0 or more, a RandomState, or None.")
    return int(state)


class LDSClassifier(ClassifierMixin, BaseEstimator):
    """Label rows with a GCN, and learn the graph that it runs on.

    An argument left at None takes the preset's value. `settings` holds any other setting, and
    `config` names a YAML file of them.

    >>> from sklearn.datasets import load_wine
    >>> X, truth = load_wine(return_X_y=True)
    >>> y = np.where(np.arange(len(X)) % 5 == 0, truth, -1)
    >>> model = LDSClassifier().fit(X, y)
    >>> bool((model.transduction_ == truth).mean() > 0.9)
    True

    After `fit`: `classes_`; `transduction_` and `label_distributions_`, for the rows given to
    `fit`; `predictions_`, `edges_`, `doubted_` and `next_`, as data frames; `report_`, the
    comparison with baselines; `history_`, a row for each episode; and `settings_`.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        k: int | None = None,
        metric: str | None = None,
        tau: int | None = None,
        outer_rate: float | None = None,
        outer_decay: float | None = None,
        inner_rate: float | None = None,
        episodes: int | None = None,
        fill_missing: bool | None = None,
        settings: Mapping[str, Any] | None = None,
        config: PathLike | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.k = k
        self.metric = metric
        self.tau = tau
        self.outer_rate = outer_rate
        self.outer_decay = outer_decay
        self.inner_rate = inner_rate
        self.episodes = episodes
        self.fill_missing = fill_missing
        self.settings = settings
        self.config = config
        self.random_state = random_state
        self.verbose = verbose

    def resolved_settings(self) -> LDSSettings:
        """The settings that `fit` would use."""
        return self._resolve(choose_preset(PRESETS, self.preset))

    def chosen_settings(self) -> set[str]:
        """The names of the settings that were given, and not left to the preset."""
        return self._resolve({}).model_fields_set

    def _resolve(self, preset: Mapping[str, Any]) -> LDSSettings:
        named = {name: getattr(self, name) for name in NAMED if getattr(self, name) is not None}
        config = str(self.config) if self.config else None
        return resolve(LDSSettings, preset, config, {**(self.settings or {}), **named})

    @takes_uris("X", "graph", output="output")
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        split: Any = None,
        label: str | None = None,
        sheet: str | None = None,
        output: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
    ) -> LDSClassifier:
        """Learn from a matrix, data frame, PyG `Data`, table file or data folder.

        Args:
            X: The rows. A data frame gives what its file gives.
            y: A label for each row, with -1, None or NaN for the rows to label.
            graph: Edges to start from.
            split: `train`, `val` or `test` for each row. Only `test` labels are not learned from.
            label: The table's label column, in place of `y`.
            sheet: The sheet of a workbook.
            output: Where to write the run, which can then be resumed if it is interrupted.
            resume: Go on with the run at `output`.
            overwrite: Replace the run at `output`.

        Returns:
            This classifier.

        Raises:
            InputError: The data or a setting cannot be used. The message names the cause.
        """
        settings, seed = self.resolved_settings(), seed_of_state(self.random_state)
        choose_device(settings.device)
        data, folder = locate(X), None if output is None else Path(output)
        begun = begun_job(folder) if folder and resume else None
        reading = training_reading(settings, label, sheet, begun)
        dataset = read_dataset(data, reading, y, graph, split)
        inputs = input_files(data, graph, self.config)
        return self.fit_problem(
            dataset, dataset.problem(seed), seed, folder, overwrite, resume, inputs
        )

    def fit_problem(
        self,
        dataset: Dataset,
        problem: Problem,
        seed: int,
        output: Path | None = None,
        overwrite: bool = False,
        resume: bool = False,
        inputs: Collection[Path] = (),
    ) -> LDSClassifier:
        """`fit` on data that is already read, as a sweep has it."""
        rows, values, settings = dataset.graph, dataset.label_values or {}, self.resolved_settings()
        job = lds_job(dataset, problem, settings, seed) if output else {}
        if output and resume and has_finished(output, job):
            return self._adopt(read_lds_run(output))
        with (
            ONE_AT_A_TIME,
            training_run(output, job, run_files("lds"), overwrite, resume, inputs) as folder,
        ):
            outcome = train(rows, problem, settings, seed, folder, self.verbose)
            classes = class_array([values.get(text, text) for text in problem.labels.classes])
            self._adopt(Run(outcome, rows.ids, classes, dataset.columns, self.preset, rows.dropped))
            if folder:
                write_lds_run(self.run_, folder)
                (folder / f"{CHECKPOINT}.safetensors").unlink(missing_ok=True)
        return self

    def _adopt(self, run: Run) -> LDSClassifier:
        outcome = run.outcome
        self.run_ = run
        # The model sorts classes as text, where 10 comes before 2.
        numeric = run.classes.dtype != object
        self._order = np.argsort(run.classes) if numeric else np.arange(len(run.classes))
        self.classes_ = run.classes[self._order]
        self.label_distributions_ = self._sorted(outcome.chances)
        self.transduction_ = run.classes[outcome.chances.argmax(axis=1)]
        self.n_features_in_ = (
            len(run.columns) if run.columns else outcome.fitted.points.scaler.width
        )
        self.settings_, self.report_ = outcome.fitted.settings, outcome.report
        self.history_ = pd.DataFrame(episode.row() for episode in outcome.history)
        if run.columns:
            self.feature_names_in_ = np.array([column.name for column in run.columns], object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _sorted(self, chances: np.ndarray) -> np.ndarray:
        ordered = chances[:, self._order].astype(float)
        return ordered / ordered.sum(axis=1, keepdims=True)

    @property
    def predictions_(self) -> pd.DataFrame:
        """`node`, `label` and `confidence` for every row given to `fit`."""
        return self.run_.label_frame(self.run_.ids, self.run_.outcome.chances)

    @property
    def edges_(self) -> pd.DataFrame:
        """The learned graph: `source`, `target` and `probability`, most probable first."""
        return self.run_.edge_frame()

    @property
    def doubted_(self) -> pd.DataFrame:
        """The given labels that seem wrong: `node`, `label`, `predicted` and `confidence`."""
        return self.run_.doubted_frame()

    @property
    def next_(self) -> pd.DataFrame:
        """The rows most worth labelling next, best first."""
        return self.run_.next_frame()

    def predict(self, X: Any, graph: Any = None) -> np.ndarray:
        """The class of each new row. `graph` may link new rows to old ones, by their ids."""
        chances = self.predict_proba(X, graph)
        return self.classes_[chances.argmax(axis=1)]

    def predict_proba(self, X: Any, graph: Any = None) -> np.ndarray:
        """Each new row's probability of each of `classes_`."""
        return self._sorted(self._classify(X, graph)[1])

    def classify(
        self, X: Any, graph: Any = None, *, fill_missing: bool = False, sheet: str | None = None
    ) -> pd.DataFrame:
        """`node`, `label` and `confidence` for each new row."""
        ids, chances = self._classify(X, graph, fill_missing, sheet)
        return self.run_.label_frame(ids, chances)

    @takes_uris("X", "edges")
    def _classify(
        self, X: Any, edges: Any, fill: bool = False, sheet: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        run, fitted = self.run_, self.run_.outcome.fitted
        fill = fill or fitted.settings.fill_missing
        reading = Reading(fill_missing=fill, columns=run.columns or (), sheet=sheet)
        rows = read_rows(X, reading)[0]
        assert rows.features is not None
        found, wanted = rows.features.shape[1], fitted.points.scaler.width
        if found != wanted:
            raise InputError(
                f"X has {found} features, but LDSClassifier is expecting {wanted} features "
                "as input."
            )
        pairs = new_edges(run.ids, rows, X, edges) if self.report_["given_edges"] else NO_EDGES
        if edges is not None and not self.report_["given_edges"]:
            raise InputError("The run was trained without a graph, so it cannot use edges.")
        with computing(fitted.settings.threads):
            return rows.ids, fitted.classify(rows.features, pairs)

    @takes_uris(output="path")
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the run as a folder that needs no other file."""
        check_is_fitted(self)
        with writing(Path(path), RUN, run_files("lds"), overwrite=overwrite) as draft:
            write_lds_run(self.run_, draft)

    @classmethod
    @takes_uris("path")
    def load(cls, path: PathLike) -> LDSClassifier:
        """Open a run. This starts no Ray and unpickles nothing."""
        run = read_lds_run(Path(path))
        fitted = run.outcome.fitted
        model = cls(run.preset, settings=fitted.settings.model_dump(), random_state=fitted.seed)
        return model._adopt(run)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = replace(tags.input_tags, sparse=True, allow_nan=bool(self.fill_missing))
        return replace(tags, input_tags=inputs)
