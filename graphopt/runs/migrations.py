"""Bring what earlier formats stored into today's form, as it is read."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part, read_arrays
from graphopt.common.devices import is_present
from graphopt.common.errors import InputError, notice
from graphopt.common.files import read_json
from graphopt.envs.annotation.marginals import fit_marginal
from graphopt.envs.growth.totals import TOTALS
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.triples import KnowledgeGraph, without_loops

REMOVED_SETTINGS = (
    "aiming_rounds",
    "arrival_order",
    "draws",
    "embedding_batch",
    "embedding_negatives",
    "embedding_rate",
    "likelihood_start",
    "ranker_epochs",
    "ranker_examples",
    "ranker_focus",
    "ranker_penalty",
    "ranker_rate",
    "ranker_width",
    "refreshes",
    "self_supervision",
    "smallest_community",
    "steps",
    "subgraph_nodes",
)
"""Settings that earlier formats stored. They are dropped from every kind of run."""
SUBGRAPH_WIDTH = 16
"""The inputs that `subgraph_nodes` gave a policy after the state."""


def has_checksums(manifest: Mapping[str, Any]) -> bool:
    """Whether a run's files were listed with their checksums, which began with format 2."""
    return bool(manifest["format"] > 1)


def migrated_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return `run.json` with today's settings, and with the entries that came after its format."""
    later: dict[str, Any] = {"returns": "frame", "start_from": None, "flagged": {}, "profiles": {}}
    record = {**later, **manifest, "settings": migrated_settings(manifest["settings"])}
    if "report" in record:  # Early runs of LDS had no cross-validation, and doubted no edge.
        record["report"] = {"folds": 0, "unlikely_given_edges": 0} | record["report"]
    return record


def migrated_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a run, or the record of a job or sweep, under today's names.

    A GPU that this machine lacks becomes `auto`.
    """
    values = _in_todays_names(stored)
    # Runs of knowledge graphs in formats 1 to 3 may hold the device as `embedding_device`.
    device = values.pop("embedding_device", values.get("device", "auto"))
    if device == "cpu" and values.get("gpus"):  # That setting had no say over the learners.
        values["gpus"] = 0
    return values | {"device": device if is_present(device) else "auto"}


def migrated_config(values: Mapping[str, Any], path: Path | str | None = None) -> dict[str, Any]:
    """Return settings as given, or as in a file such as `best.yaml`. Name those that are gone."""
    if removed := ", ".join(sorted(values.keys() & REMOVED_SETTINGS)):
        subject = f"{path}: these" if path else "These"
        notice(f"{subject} settings no longer exist, and were ignored: {removed}.")
    return _in_todays_names(values)


def _in_todays_names(stored: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in stored.items() if name not in REMOVED_SETTINGS}
    if values.get("process") == "sampled_edge":  # The preset `paper` of formats 2 and 3.
        values |= {"process": "single_edge", "draw_ends": True, "freeze_encoder": True}
    return values


def migrated_weights(arrays: Arrays) -> Arrays:
    """Return weights without the correction of a policy's bias, which formats 2 and 3 held."""
    return {name: array for name, array in arrays.items() if not name.endswith("head.miss")}


def migrated_policy(arrays: Arrays, has_view: bool) -> Arrays:
    """Return a run's policy. One that was trained with `subgraph_nodes` acts on the state alone.

    One given nothing, of formats 2 and 3, read a state that is gone, and now adds no correction.
    """
    weights = migrated_weights(arrays)
    if _has_feedback(weights):
        width, size = len(weights["head.layers.0.bias"]), len(TOTALS)
        shapes = {"0.weight": (width, size + 1), "4.weight": (2 * size, width), "4.bias": 2 * size}
        idle = {f"head.layers.{name}": np.zeros(one, np.float32) for name, one in shapes.items()}
        return {name: array for name, array in weights.items() if name != "head.gain"} | idle
    if has_view or not _reads_subgraphs(weights):
        return weights
    head = {name: array for name, array in weights.items() if name.startswith("head.")}
    return head | {"head.layers.0.weight": head["head.layers.0.weight"][:, :-SUBGRAPH_WIDTH]}


def _has_feedback(arrays: Arrays) -> bool:
    return any(name.endswith("head.gain") for name in arrays)


def _reads_subgraphs(arrays: Arrays) -> bool:
    return any("reader.graph." in name for name in arrays)


def judges_states(reward: Arrays) -> bool:
    """Whether a reward scores whole states. Before format 4, so did those given degrees."""
    return "layers.0.weight" in reward


def migrated_snapshot(snapshot: Arrays, revises: bool) -> Arrays:
    """Return a checkpoint of SAC. Where its reward cannot revise, inverse RL begins again.

    Raises:
        InputError: The job's networks have other shapes, from `subgraph_nodes` or moment matching.
    """
    if revises and (_reads_subgraphs(snapshot) or _has_feedback(snapshot)):
        cause = "moment matching" if _has_feedback(snapshot) else "subgraph_nodes"
        raise InputError(
            f"This run was begun with {cause}, which no longer exists. Finish it with "
            "graphopt 0.1.0, or start again with --overwrite and without --resume."
        )
    is_outdated = revises and judges_states(part(snapshot, "service/trainer/network"))
    return {
        name: array
        for name, array in migrated_weights(snapshot).items()
        if not (is_outdated and name.startswith("service/"))
    }


def migrated_growth(arrays: Arrays) -> Arrays:
    """Return a process given nothing. Formats 2 and 3 steered it by moment matching and a GNN.

    The offsets that this found join the readout. Of the totals, those formats kept the course of
    the edges and the greatest degree, and the final triangles and clustering. The rest are free.
    """
    if "offsets" not in arrays:
        return arrays
    edges, triangles, clustering = arrays["observed"][:3]
    added = arrays["schedule/partners"] * np.diff(arrays["schedule/times"])
    courses = {"edges": np.append(0, added.cumsum())}
    courses["max_degree"] = arrays["state/experts"][..., -1].mean(axis=0)
    reference = np.column_stack([courses.get(name, 0 * courses["edges"]) for name in TOTALS])
    is_steered = np.isin(TOTALS, list(courses)) & ~arrays["schedule/pace"].any()
    outdated = ("state/", "offsets", "directions", "observed", "informed")
    kept = {name: array for name, array in arrays.items() if not name.startswith(outdated)}
    return (kept | join(reward=untrained_reward())) | {
        "readout": (arrays["readout"] + arrays["offsets"]).astype(np.float32),
        "reference": reference,
        "spread": np.where(is_steered, 0, np.inf),
        "goal/statistics/triangles": np.array(triangles / edges),
        "goal/statistics/clustering": np.array(clustering),
        "goal/closing": np.zeros(1),
    }


def migrated_pooled_state(arrays: Arrays) -> Arrays:
    """Return the state of the preset `paper`. Formats 2 and 3 had a GNN of its own for that.

    Its coordinates stay in their places, at zero, so that the policy still reads the others.
    """
    if "encoder/read.weight" not in arrays:
        return arrays
    own = len(arrays["encoder/centre"])
    whitening, experts = arrays["whitening"][:own].copy(), arrays["experts"].copy()
    whitening[:, own:] = experts[..., own:-1] = 0
    return {"whitening": whitening, "experts": experts, "tolerance": arrays["tolerance"]}


def resumed_preset(preset: str, begun: Mapping[str, Any]) -> str:
    """Return the preset with which a job goes on. In format 1, `paper` meant `published`."""
    was_published = begun.get("process") == "single_edge" and "draw_ends" not in begun
    return "published" if was_published and preset.lower() == "paper" else preset


def schedule_as_begun(schedule: Mapping[str, Any], begun: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults with which a job on a plain graph goes on.

    Format 1 kept neither shapes nor attributes, and gave a large graph as many episodes as others.
    """
    as_usual = {"epochs": 20, "episodes": 8} if begun.get("process") == "taste" else {}
    kept = {name: value for name, value in as_usual.items() if begun.get(name) == value}
    lacking = [name for name in ("keep_shape", "use_attributes") if name not in begun]
    return {**schedule, **kept, **dict.fromkeys(lacking, False)}


def triples_as_begun(graph: KnowledgeGraph, begun: Mapping[str, Any] | None) -> KnowledgeGraph:
    """Return the graph with which a job goes on. One of format 1 was begun without self-loops."""
    if begun is None or "names" in begun:
        return graph
    train, valid = without_loops(graph.train), without_loops(graph.valid)
    relations = graph.relations[: without_loops(graph.known)[:, 1].max() + 1]
    return replace(graph, relations=relations, train=train, valid=valid)


def rows_as_begun(begun: Mapping[str, Any], no_rows: str) -> str:
    """Return the digest of a job's directions, weights and times. Formats 1 and 2 had none."""
    return str(begun.get("rows", no_rows))


def data_of_finished_run(stored: Mapping[str, str], job: Mapping[str, Any]) -> dict[str, Any]:
    """Return the digests of a finished run's own graph, since format 1 recorded only edges.

    That format kept no attributes, so they are taken to be the same.
    """
    return {**stored, "attributes": job.get("attributes")}


def sac_corrects_answers(arrays: Arrays) -> bool:
    """Whether a knowledge graph's run is from when SAC's action also changed `complete`."""
    return "formation/closes_without_sac" not in arrays


def lds_job_of_format_1(folder: Path) -> dict[str, Any] | None:
    """Return the record of an LDS job, which format 1 kept in the run or in its checkpoint."""
    if (folder / "run.json").exists() and "data" in (manifest := read_json(folder / "run.json")):
        return dict(manifest | manifest["settings"])
    if (folder / "checkpoint.safetensors").exists():
        return dict(json.loads(read_arrays(folder / "checkpoint.safetensors")["notes"].tobytes()))
    return None


def reads_table_literally(begun: Mapping[str, Any] | None) -> bool:
    """Whether an LDS job sees no names, row numbers or dates in a column, as in format 1."""
    return begun is not None and "numeric" not in begun


def migrated_lds_model(arrays: Arrays) -> Arrays:
    """Return the arrays of an LDS run. Early ones doubted no label, and suggested no row."""
    no_rows = np.empty(0, np.int64)
    return {"doubted": no_rows, "doubts": arrays["chances"][:0], "next_rows": no_rows} | arrays


def migrated_lds_checkpoint(arrays: Arrays, fresh: Arrays) -> Arrays:
    """Return a checkpoint of LDS in the shapes of a `fresh` one.

    Format 1 has no weights for plausibility, which come before the last.
    """
    padded = dict(arrays)
    for name in ("edges.adam", "best.adam") if "edges.adam" in fresh else ():
        missing = fresh["edges.adam"].shape[1] - arrays[name].shape[1]
        padded[name] = np.insert(arrays[name], [-1] * missing, 0, axis=1)
    return padded


def migrated_annotator(arrays: Arrays) -> Arrays:
    """Return an export's annotator. Format 3 stored quantiles where there are now histograms.

    Some of those were real values, which the histograms that are fitted to them do not give back.
    A total that it did not store gets NaN, which leaves it free.
    """
    columns = json.loads(arrays["columns"].tobytes()) if "columns" in arrays else []
    quantiles = {
        name.replace("quantiles", "marginal"): values
        for name, values in arrays.items()
        if name.endswith("/quantiles")
    }
    for place, column in enumerate(columns):
        name = f"strata/{place}/marginal"
        if name in quantiles and (decimals := column.get("decimals")) is not None:
            quantiles[name] = quantiles[name].round(decimals)
    if "unit" in (times := part(arrays, "times")):
        unit, arrays = times["unit"][0], arrays | {"times/months": np.zeros(1, np.int64)}
        for name in ("first", "lags"):
            values = times[name]
            quantiles[f"times/{name}"] = (values / unit).round() * unit if unit else values
    if "mutual" in (old := part(arrays, "directions")):  # It has no shares of wedges.
        census = np.r_[1 - old["mutual"], old["mutual"], np.full(6, np.nan), old["triads"]]
        arrays = arrays | {"directions/census": census}
    if "mixing" in arrays and arrays["mixing"].ndim == 1:  # It has one figure for each column.
        mixing = np.full((2 * len(columns), 2), np.nan)
        mixing[: len(columns), 0] = arrays["mixing"]
        arrays = arrays | {"mixing": mixing}
    fitted = {name: fit_marginal(values) for name, values in quantiles.items()}
    outdated: tuple[str, ...] = (
        "/quantiles",
        "times/first",
        "times/lags",
        "times/last",
        "times/unit",
    )
    outdated += ("directions/mutual", "directions/triads")
    kept = {name: array for name, array in arrays.items() if not name.endswith(outdated)}
    return {"orders": np.empty((0, 3), np.int64)} | kept | join(**fitted)
