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

from graphopt.cluster.session import TRAINING_LOCK
from graphopt.cluster.uri_arguments import takes_uris
from graphopt.common.devices import choose_device, fixed_threads
from graphopt.common.errors import InputError
from graphopt.common.outputs import writing
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import NO_EDGES
from graphopt.graph_data.io.feature_columns import ReadOptions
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
from graphopt.runs.checkpoints import has_finished, previous_job, training_run
from graphopt.runs.results import RUN, input_files, run_files
from graphopt.settings import choose_preset, resolve

# These settings are constructor arguments, so that `GridSearchCV` can vary them.
NAMED_SETTINGS = (
    "k",
    "metric",
    "tau",
    "outer_rate",
    "outer_decay",
    "inner_rate",
    "episodes",
    "fill_missing",
    "text_model",
)
PathLike = str | os.PathLike[str]
RandomState = int | np.random.RandomState | np.random.Generator | None


def seed_of_state(state: RandomState) -> int:
    """Return the seed for one fit. None or a generator gives a new seed on each call."""
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31 - 1))
    if state is None or isinstance(state, np.random.Generator):
        return int(np.random.default_rng(state).integers(2**31))
    if not isinstance(state, int | np.integer) or state < 0:
        raise InputError(
            f"random_state is {state!r}. Give an integer of 0 or more, a NumPy RandomState or "
            "Generator, or None."
        )
    return int(state)


class LDSClassifier(ClassifierMixin, BaseEstimator):
    """A semi-supervised classifier that also learns a graph between the rows of a table.

    It implements Learning Discrete Structures (LDS; Franceschi et al., 2019). A graph convolutional
    network (GCN) labels the rows, while a bilevel optimisation learns the probability of each edge.
    By default, predictions blend the GCN with an ensemble of classic classifiers, unless the GCN
    alone is clearly better in cross-validation.

    A setting left at None takes its value from `settings`, then `config`, then the preset.

    Args:
        preset: `default`, or `paper` for the method close to its published form.
        k: The number of nearest neighbours of each row in the initial graph.
        metric: The distance for finding neighbours: `spectral`, `cosine` or `euclidean`.
        tau: The number of GCN training steps that each hypergradient is backpropagated through.
        outer_rate: The learning rate of the edge probabilities.
        outer_decay: After t updates, `outer_rate` is divided by `1 + outer_decay * t`.
        inner_rate: The learning rate of the GCN.
        episodes: The maximum number of episodes. Each trains a new GCN and updates the graph.
        fill_missing: Treat NaN in a matrix, and infinite values, as missing instead of refusing
            them.
        text_model: A sentence-transformers model that embeds the columns of text, in place of
            TF-IDF: its name on Hugging Face, or a folder. It needs the `text` extra.
        settings: Any other settings by name, such as `{"hidden": 64}`.
        config: The path of a YAML file of settings.
        random_state: A seed, a NumPy `RandomState` or `Generator`, or None for a random seed.
        verbose: Show a progress bar.

    Attributes:
        classes_ (ndarray): The class labels, sorted.
        transduction_ (ndarray): The label of each row given to `fit`. Labels that were used for
            training come back unchanged.
        label_distributions_ (ndarray): Those rows' class probabilities, shape (rows, classes).
        report_ (dict): The accuracy of LDS and its baselines, and a summary of the learned graph.
        history_ (DataFrame): The scores of the initial graph and of each episode.
        settings_ (LDSSettings): The settings that were used.
        n_features_in_ (int): The number of input columns.
        feature_names_in_ (ndarray): The names of those columns, if the input was a table.

    Examples:
        Label the iris data from every fifth label, with small settings. -1 marks a row to label.

        >>> import numpy as np
        >>> from sklearn.datasets import load_iris
        >>> X, truth = load_iris(return_X_y=True)
        >>> y = np.where(np.arange(len(X)) % 5 == 0, truth, -1)
        >>> model = LDSClassifier(episodes=1, settings={"folds": 2, "trees": 20}).fit(X, y)
        >>> bool((model.transduction_ == truth).mean() > 0.9)
        True
        >>> list(model.edges_.columns)
        ['source', 'target', 'probability']

        Label a new row without retraining.

        >>> new = [[5.0, 3.4, 1.5, 0.2]]
        >>> model.predict(new)
        array([0])
        >>> model.predict_proba(new).shape
        (1, 3)
        >>> list(model.classify(new).columns)
        ['node', 'label', 'confidence']

        Save the run and load it again.

        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/run")
        ...     LDSClassifier.load(f"{folder}/run").predict(new)
        array([0])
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
        text_model: str | None = None,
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
        self.text_model = text_model
        self.settings = settings
        self.config = config
        self.random_state = random_state
        self.verbose = verbose

    def resolved_settings(self) -> LDSSettings:
        """Return the settings that `fit` would use."""
        return self._resolve(choose_preset(PRESETS, self.preset))

    def chosen_settings(self) -> set[str]:
        """Return the names of the settings that the caller set explicitly."""
        return self._resolve({}).model_fields_set

    def _resolve(self, preset: Mapping[str, Any]) -> LDSSettings:
        named = {
            name: getattr(self, name) for name in NAMED_SETTINGS if getattr(self, name) is not None
        }
        if isinstance(named.get("text_model"), os.PathLike):
            named["text_model"] = os.fspath(named["text_model"])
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
        """Learn the graph and the classifier, and label the unlabelled rows.

        Args:
            X: The rows: a dense or sparse matrix, a data frame, a PyG `Data`, or the path of a
                table or data folder.
            y: A label for each row, with -1, None or NaN for the rows to label. By default, the
                labels are read from `X`.
            graph: Known edges to start from, which may be incomplete or noisy: a file, a data
                frame, a NetworkX or PyG graph, a sparse adjacency matrix, or pairs of row ids.
            split: `train`, `val` or `test` for each row. `test` labels are used only for scoring.
            label: The name of the table's label column, as an alternative to `y`.
            sheet: The sheet to read, if `X` is a workbook.
            output: The folder or URI to write the run to, with a checkpoint after each episode.
            resume: Continue the interrupted run at `output`.
            overwrite: Replace an existing run at `output`.

        Returns:
            This classifier, fitted.

        Raises:
            InputError: The data or a setting is invalid. The message names the cause.
            GraphOptError: Training diverged, or `output` cannot be written.

        Examples:
            >>> import pandas as pd
            >>> plants = pd.DataFrame({"height": [1.1, 1.4, 1.2, 1.3, 8.2, 8.9, 8.5, 8.4]})
            >>> plants["kind"] = ["fern"] * 3 + [None] + ["oak"] * 3 + [None]
            >>> model = LDSClassifier(episodes=0, settings={"folds": 2, "trees": 10})
            >>> model.fit(plants, label="kind").transduction_[[3, 7]].tolist()
            ['fern', 'oak']
        """
        settings, seed = self.resolved_settings(), seed_of_state(self.random_state)
        choose_device(settings.device)
        data, folder = locate(X), None if output is None else Path(output)
        resumed_job = previous_job(folder) if folder and resume else None
        reading = training_reading(settings, label, sheet, resumed_job)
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
        """Fit on data that has already been read. Sweeps use this in place of `fit`."""
        rows, values, settings = dataset.graph, dataset.label_values or {}, self.resolved_settings()
        job = lds_job(dataset, problem, settings, seed) if output else {}
        if output and resume and has_finished(output, job):
            return self._set_run(read_lds_run(output))
        with (
            TRAINING_LOCK,
            training_run(output, job, run_files("lds"), overwrite, resume, inputs) as folder,
        ):
            outcome = train(rows, problem, settings, seed, folder, self.verbose)
            classes = class_array([values.get(text, text) for text in problem.labels.classes])
            self._set_run(
                Run(outcome, rows.ids, classes, dataset.columns, self.preset, rows.dropped)
            )
            if folder:
                write_lds_run(self.run_, folder)
                (folder / f"{CHECKPOINT}.safetensors").unlink(missing_ok=True)
        return self

    def _set_run(self, run: Run) -> LDSClassifier:
        outcome = run.outcome
        self.run_ = run
        # The model sorts classes as text, where 10 comes before 2, so numbers are sorted again.
        numeric = run.classes.dtype != object
        self._order = np.argsort(run.classes) if numeric else np.arange(len(run.classes))
        self.classes_ = run.classes[self._order]
        self.label_distributions_ = self._in_class_order(outcome.chances)
        self.transduction_ = run.classes[outcome.chances.argmax(axis=1)]
        self.n_features_in_ = len(run.columns) if run.columns else outcome.fitted.points.width
        self.settings_, self.report_ = outcome.fitted.settings, outcome.report
        self.history_ = pd.DataFrame(episode.row() for episode in outcome.history)
        if run.columns:
            self.feature_names_in_ = np.array([column.name for column in run.columns], object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _in_class_order(self, probabilities: np.ndarray) -> np.ndarray:
        ordered = probabilities[:, self._order].astype(float)
        return ordered / ordered.sum(axis=1, keepdims=True)

    @property
    def predictions_(self) -> pd.DataFrame:
        """The `node`, `label` and `confidence` of every row given to `fit`."""
        return self.run_.label_frame(self.run_.ids, self.run_.outcome.chances)

    @property
    def edges_(self) -> pd.DataFrame:
        """The learned graph: `source`, `target` and `probability`, most probable first.

        If a graph was given, the column `given` marks its edges.
        """
        return self.run_.edge_frame()

    @property
    def doubted_edges_(self) -> pd.DataFrame:
        """The given edges likeliest to be false, worst first: `source`, `target`, `probability`."""
        return self.run_.doubted_edge_frame()

    @property
    def column_shares_(self) -> pd.Series:
        """Each column's share of the learned distance between two rows, largest first."""
        return pd.Series(self.report_["columns"], dtype=float)

    @property
    def doubted_(self) -> pd.DataFrame:
        """The given labels that are probably wrong: `node`, `label`, `predicted`, `confidence`."""
        return self.run_.doubted_frame()

    @property
    def next_(self) -> pd.DataFrame:
        """The `node` ids of up to 100 rows that are most useful to label next, best first."""
        return self.run_.next_frame()

    def predict(self, X: Any, graph: Any = None) -> np.ndarray:
        """Predict the class of new rows, without retraining.

        Args:
            X: New rows with the training columns, in any form that `fit` accepts.
            graph: Edges of the new rows, by row id. Only a model fitted with a graph accepts them.

        Returns:
            One of `classes_` for each row.

        Raises:
            InputError: The columns do not match the training data, or `graph` cannot be used.
        """
        probabilities = self.predict_proba(X, graph)
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_proba(self, X: Any, graph: Any = None) -> np.ndarray:
        """Predict the class probabilities of new rows, without retraining.

        Args:
            X: New rows, as for `predict`.
            graph: Edges of the new rows, as for `predict`.

        Returns:
            An array of shape (rows, classes), with columns in the order of `classes_`.

        Raises:
            InputError: The columns do not match the training data, or `graph` cannot be used.
        """
        return self._in_class_order(self._classify(X, graph)[1])

    def classify(
        self, X: Any, graph: Any = None, *, fill_missing: bool = False, sheet: str | None = None
    ) -> pd.DataFrame:
        """Label new rows, and return a table with their ids and confidences.

        Args:
            X: New rows, as for `predict`.
            graph: Edges of the new rows, as for `predict`.
            fill_missing: Accept NaN, infinite values, and columns of mostly blank or unknown
                values.
            sheet: The sheet to read, if `X` is a workbook.

        Returns:
            A data frame with the columns `node`, `label` and `confidence`.

        Raises:
            InputError: The columns do not match the training data, or `graph` cannot be used.
        """
        ids, probabilities = self._classify(X, graph, fill_missing, sheet)
        return self.run_.label_frame(ids, probabilities)

    @takes_uris("X", "edges")
    def _classify(
        self, X: Any, edges: Any, fill: bool = False, sheet: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        run, fitted = self.run_, self.run_.outcome.fitted
        fill = fill or fitted.settings.fill_missing
        reading = ReadOptions(fill_missing=fill, columns=run.columns or (), sheet=sheet)
        rows = read_rows(X, reading)[0]
        assert rows.features is not None
        found, expected = rows.features.shape[1], fitted.points.width
        if found != expected:
            raise InputError(
                f"X has {found} features, but LDSClassifier is expecting {expected} features "
                "as input."
            )
        pairs = new_edges(run.ids, rows, X, edges) if self.report_["given_edges"] else NO_EDGES
        if edges is not None and not self.report_["given_edges"]:
            raise InputError(
                "The run was trained without a graph, so it cannot use edges. "
                "Leave the edges out, or train again with a graph."
            )
        with fixed_threads(fitted.settings.threads):
            return rows.ids, fitted.classify(rows.features, pairs)

    @takes_uris(output="path")
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the run to a self-contained folder.

        The run contains the scaled features of every row, so it is as sensitive as the input.

        Args:
            path: The folder or URI to write.
            overwrite: Replace an existing run at `path`.

        Raises:
            GraphOptError: `path` is already in use, or cannot be written.
        """
        check_is_fitted(self)
        with writing(Path(path), RUN, run_files("lds"), overwrite=overwrite) as draft:
            write_lds_run(self.run_, draft)

    @classmethod
    @takes_uris("path")
    def load(cls, path: PathLike) -> LDSClassifier:
        """Load a saved run. This does not start Ray or unpickle anything.

        Args:
            path: A folder or URI written by `save`, `fit(output=...)` or `graphopt lds`.

        Returns:
            The fitted classifier.

        Raises:
            GraphOptError: `path` is not an LDS run, or its files are damaged.
        """
        run = read_lds_run(Path(path))
        fitted = run.outcome.fitted
        model = cls(run.preset, settings=fitted.settings.model_dump(), random_state=fitted.seed)
        return model._set_run(run)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = replace(tags.input_tags, sparse=True, allow_nan=bool(self.fill_missing))
        return replace(tags, input_tags=inputs)
