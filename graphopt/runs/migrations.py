"""Convert what earlier formats stored to the current format, as it is read.

This is the only module that knows the old names. Formats 1 to 3 have been released. An argument
called `begun` is the stored record of a job that is being resumed.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part, read_arrays
from graphopt.common.devices import is_present
from graphopt.common.errors import InputError, notice
from graphopt.common.files import read_json
from graphopt.envs.annotation.columns import Column, SafeColumn
from graphopt.envs.annotation.marginals import fit_marginal
from graphopt.envs.annotation.tables import fit_table
from graphopt.envs.annotation.trees import rank_levels
from graphopt.envs.growth.statistics import STATISTICS
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.attributes import Attribute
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
"""How many inputs `subgraph_nodes` added to a policy, after the state."""
RENAMED_KEYS = {
    r"(formation|checkpoint/cloned/\d+)/": {
        "plan/room": "conditioning/target_size",
        "plan/described": "conditioning/encoded_attributes",
        "plan": "conditioning",
        "tastes": "logit_weights",
        "content": "embedded_features",
        "informed": "has_context",
        "schedule/ball": "schedule/nearest_size",
        "schedule/most": "schedule/most_partners",
        "schedule/pace": "schedule/edges_per_node",
    },
    "(start|extra-inductive)/": {
        "formation/role_tastes": "formation/role_weights",
        "formation/step_tastes": "formation/step_weights",
        "formation/closing_taste": "formation/completion_weights",
        "ranker/role_taste": "ranker/role_weights",
    },
    "model/": {"metric_weights": "pair_weights"},
    "extra-annotator/": {"weights/echo": "weights/reciprocal_correlation"},
}
"""For a pattern that matches the start of FILE/KEY, the old and new names of keys or groups."""


def migrate_keys(file: str, arrays: Arrays) -> Arrays:
    """Rename the keys that formats 1 to 3 used in the file `FILE.safetensors`.

    Examples:
        >>> migrate_keys("formation", {"plan/room": 1, "plan/degree": 2})
        {'conditioning/target_size': 1, 'conditioning/degree': 2}
    """

    def rename(path: str) -> str:
        for prefix, names in RENAMED_KEYS.items():
            if found := re.match(rf"{prefix}(?P<old>{'|'.join(names)})(?=/|$)", path):
                return path[: found.start("old")] + names[found["old"]] + path[found.end() :]
        return path

    return {rename(f"{file}/{key}").removeprefix(f"{file}/"): one for key, one in arrays.items()}


def has_checksums(manifest: Mapping[str, Any]) -> bool:
    """Whether a run lists the checksums of its files, as formats from 2 do."""
    return bool(manifest["format"] > 1)


def migrate_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return `run.json` with current setting names, and defaults for the entries that it lacks."""
    later: dict[str, Any] = {"returns": "frame", "start_from": None, "flagged": {}, "profiles": {}}
    record = {**later, **manifest, "settings": migrate_settings(manifest["settings"])}
    if "report" in record:  # Early LDS runs had no cross-validation, and flagged no edges.
        absent = {"folds": 0, "unlikely_given_edges": 0, "doubted_edges": 0, "columns": {}}
        record["report"] = absent | record["report"]
    return record


def migrate_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a run, or the record of a job or sweep, under the current names.

    A GPU that this machine lacks becomes `auto`.
    """
    values = _with_current_names(stored)
    if swept := values.get("space", {}).get("process"):
        names = [migrate_process_name({"process": one})["process"] for one in swept["values"]]
        values["space"] = values["space"] | {"process": {"values": names}}
    # An LDS job of formats 1 to 3 recorded the default number of hidden units, which is now None.
    if {"inner_rate", "seed"} <= values.keys() and "text" not in values and values["hidden"] == 32:
        values["hidden"] = None
    # Runs of knowledge graphs in formats 1 to 3 may hold the device as `embedding_device`.
    device = values.pop("embedding_device", values.get("device", "auto"))
    if device == "cpu" and values.get("gpus"):  # That setting did not apply to the learners.
        values["gpus"] = 0
    return values | {"device": device if is_present(device) else "auto"}


def migrate_config(values: Mapping[str, Any], path: Path | str | None = None) -> dict[str, Any]:
    """Return a user's settings under the current names, and warn of those that were removed.

    `path` is the file that they came from, such as a sweep's `best.yaml`, for the warning.
    """
    if removed := ", ".join(sorted(values.keys() & REMOVED_SETTINGS)):
        subject = f"{path}: these" if path else "These"
        notice(f"{subject} settings no longer exist, and were ignored: {removed}.")
    return _with_current_names(values)


def migrate_process_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings, such as a sweep's trial, with the current name of the default process."""
    return {**values, "process": "degrees"} if values.get("process") == "taste" else dict(values)


def _with_current_names(stored: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in stored.items() if name not in REMOVED_SETTINGS}
    values = migrate_process_name(values)
    if values.get("process") == "sampled_edge":  # The preset `paper` of formats 2 and 3.
        values |= {"process": "single_edge", "draw_ends": True, "freeze_encoder": True}
    return values


def migrate_weights(arrays: Arrays) -> Arrays:
    """Drop the correction of a policy's bias, which formats 2 and 3 stored with the weights."""
    return {name: array for name, array in arrays.items() if not name.endswith("head.miss")}


def migrate_policy(arrays: Arrays, has_view: bool) -> Arrays:
    """Return a policy's weights for the current network. `has_view` says if it reads a subgraph.

    A policy that was trained with `subgraph_nodes` acts on the state alone. A policy given nothing
    from formats 2 and 3 read a state that no longer exists, so it makes no correction.
    """
    weights = migrate_weights(arrays)
    if _has_feedback(weights):
        width, size = len(weights["head.layers.0.bias"]), len(STATISTICS)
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


def scores_states(reward: Arrays) -> bool:
    """Whether a reward's weights score whole states and not nodes, as all did before format 4."""
    return "layers.0.weight" in reward


def migrate_snapshot(snapshot: Arrays, revises: bool) -> Arrays:
    """Return a SAC checkpoint in the current format.

    Args:
        snapshot: The stored checkpoint.
        revises: Whether the process revises its samples, and so needs a node reward.

    Returns:
        The checkpoint. A reward that cannot revise is dropped, so inverse RL starts again.

    Raises:
        InputError: The networks have other shapes, from `subgraph_nodes` or moment matching.
    """
    if revises and (_reads_subgraphs(snapshot) or _has_feedback(snapshot)):
        cause = "moment matching" if _has_feedback(snapshot) else "subgraph_nodes"
        raise InputError(
            f"This run was begun with {cause}, which no longer exists. Finish it with "
            "graphopt 0.1.0, or start again with --overwrite and without --resume."
        )
    is_outdated = revises and scores_states(part(snapshot, "service/trainer/network"))
    return {
        name: array
        for name, array in migrate_weights(snapshot).items()
        if not (is_outdated and name.startswith("service/"))
    }


def migrate_growth(arrays: Arrays) -> Arrays:
    """Convert a process given nothing, which formats 2 and 3 steered by moment matching and a GNN.

    The offsets from moment matching are added to the readout. Those formats stored the edges and
    the greatest degree at each step, and the final triangles and clustering. The other statistics
    are left unconstrained.
    """
    if "offsets" not in arrays:
        return arrays
    edges, triangles, clustering = arrays["observed"][:3]
    added = arrays["schedule/partners"] * np.diff(arrays["schedule/times"])
    trajectories = {"edges": np.append(0, added.cumsum())}
    trajectories["max_degree"] = arrays["state/experts"][..., -1].mean(axis=0)
    reference = np.column_stack(
        [trajectories.get(name, 0 * trajectories["edges"]) for name in STATISTICS]
    )
    is_steered = np.isin(STATISTICS, list(trajectories)) & ~arrays["schedule/edges_per_node"].any()
    outdated = ("state/", "offsets", "directions", "observed", "has_context")
    kept = {name: array for name, array in arrays.items() if not name.startswith(outdated)}
    return (kept | join(reward=untrained_reward())) | {
        "readout": (arrays["readout"] + arrays["offsets"]).astype(np.float32),
        "reference": reference,
        "spread": np.where(is_steered, 0, np.inf),
        "goal/statistics/triangles": np.array(triangles / edges),
        "goal/statistics/clustering": np.array(clustering),
        "goal/closing": np.zeros(1),
    }


def migrate_pooled_state(arrays: Arrays) -> Arrays:
    """Convert the state of the preset `paper`, which had its own GNN in formats 2 and 3.

    That GNN's coordinates are set to zero and not removed, so the policy still finds the others.
    """
    if "encoder/read.weight" not in arrays:
        return arrays
    own = len(arrays["encoder/centre"])
    whitening, experts = arrays["whitening"][:own].copy(), arrays["experts"].copy()
    whitening[:, own:] = experts[..., own:-1] = 0
    return {"whitening": whitening, "experts": experts, "tolerance": arrays["tolerance"]}


def resumed_preset(preset: str, begun: Mapping[str, Any]) -> str:
    """Return the preset with which a job resumes. In format 1, `paper` meant `published`."""
    was_published = begun.get("process") == "single_edge" and "draw_ends" not in begun
    return "published" if was_published and preset.lower() == "paper" else preset


def resumed_schedule(schedule: Mapping[str, Any], begun: Mapping[str, Any]) -> dict[str, Any]:
    """Return the default settings, `schedule`, as they were when a job on a plain graph began.

    Format 1 had neither `keep_shape` nor `use_attributes`, and did not shorten training on large
    graphs.
    """
    is_given_degrees = migrate_process_name(begun).get("process") == "degrees"
    as_usual = {"epochs": 20, "episodes": 8} if is_given_degrees else {}
    kept = {name: value for name, value in as_usual.items() if begun.get(name) == value}
    lacking = [name for name in ("keep_shape", "use_attributes") if name not in begun]
    return {**schedule, **kept, **dict.fromkeys(lacking, False)}


def resumed_triples(graph: KnowledgeGraph, begun: Mapping[str, Any] | None) -> KnowledgeGraph:
    """Return the knowledge graph with which a job resumes. Format 1 dropped self-loops."""
    if begun is None or "names" in begun:
        return graph
    train, valid = without_loops(graph.train), without_loops(graph.valid)
    relations = graph.relations[: without_loops(graph.known)[:, 1].max() + 1]
    return replace(graph, relations=relations, train=train, valid=valid)


def migrate_rows(rows: Mapping[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Mark rows with times as counted, which format 3 showed only by their weights of 1."""
    is_old = manifest["format"] < 4 and "time" in rows and np.all(rows.get("weight", 0) == 1)
    return {**rows, "counted": True} if is_old else dict(rows)


def resumed_rows_digest(begun: Mapping[str, Any], no_rows: str) -> str:
    """Return the digest of a job's directions, weights and times; `no_rows` in formats 1 and 2."""
    return str(begun.get("rows", no_rows))


def data_of_finished_run(stored: Mapping[str, str], job: Mapping[str, Any]) -> dict[str, Any]:
    """Return the digests to compare with `job`, given those of a finished run's stored graph.

    Format 1 recorded only a digest of the edges. It stored no attributes, so they are assumed to be
    unchanged.
    """
    return {**stored, "attributes": job.get("attributes")}


def sac_corrects_answers(arrays: Arrays) -> bool:
    """Whether a knowledge graph's run is an older one, in which SAC also changes `complete`."""
    return "formation/closes_without_sac" not in arrays


def lds_job_of_format_1(folder: Path) -> dict[str, Any] | None:
    """Return the record of an LDS job, which format 1 kept in the run or in its checkpoint."""
    if (folder / "run.json").exists() and "data" in (manifest := read_json(folder / "run.json")):
        return dict(manifest | manifest["settings"])
    if (folder / "checkpoint.safetensors").exists():
        return dict(json.loads(read_arrays(folder / "checkpoint.safetensors")["notes"].tobytes()))
    return None


def reads_table_literally(begun: Mapping[str, Any] | None) -> bool:
    """Whether an LDS job is of format 1, which detected no columns of names, rows or dates."""
    return begun is not None and "numeric" not in begun


def columns_of_old_lds_job(begun: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """Return the columns of an LDS job of format 2 or 3, which detected no text and no lists."""
    return [] if begun is None or "text" in begun else list(begun.get("columns", ()))


def migrate_lds_model(arrays: Arrays) -> Arrays:
    """Return an LDS run's arrays. Early runs get empty lists of doubted labels and next rows."""
    no_rows = np.empty(0, np.int64)
    return {"doubted": no_rows, "doubts": arrays["chances"][:0], "next_rows": no_rows} | arrays


def migrate_lds_checkpoint(arrays: Arrays, fresh: Arrays) -> Arrays:
    """Convert the `arrays` of an LDS checkpoint to the layout of a `fresh` one.

    Formats 1 to 3 learned no metric, so it is at its start. Their eight weights for bands of
    components, which follow the first three, are dropped. Format 1 lacks those for plausibility.
    """
    if "edges.neighbours" in arrays or "edges.adam" not in fresh:
        return arrays
    converted = dict(arrays)
    for name in ("edges", "best"):
        old, new = arrays[f"{name}.adam"], np.zeros_like(fresh["edges.adam"])
        kept = np.roll(np.delete(old, np.s_[3:11], axis=1), 1, axis=1)  # The self-loop is first.
        new[:, : kept.shape[1]] = kept
        converted |= {
            f"{name}.{part}": fresh[f"edges.{part}"] for part in ("columns", "neighbours")
        }
        converted[f"{name}.adam"] = new
    return converted


def migrate_annotator(arrays: Arrays) -> Arrays:
    """Convert an export's annotator from format 3, which stored quantiles and not histograms.

    Some quantiles were real values, and the histograms that are fitted to them do not reveal those.
    A statistic that format 3 lacks becomes NaN, which leaves it unconstrained.
    """
    columns = json.loads(arrays["columns"].tobytes()) if "columns" in arrays else []
    quantiles = (
        {"weights/marginal": arrays["weights/quantiles"]} if "weights/quantiles" in arrays else {}
    )
    if strata := part(arrays, "strata"):
        arrays = {name: one for name, one in arrays.items() if not name.startswith("strata/")}
        arrays |= _strata_as_trees(strata, columns)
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
    outdated: tuple[str, ...] = ("times/first", "times/lags", "times/last", "times/unit")
    outdated += ("/quantiles", "directions/mutual", "directions/triads")
    return {name: one for name, one in arrays.items() if not name.endswith(outdated)} | join(
        **fitted
    )


def _strata_as_trees(strata: Arrays, columns: list[Column]) -> Arrays:
    """Draw a table from format 3's strata of nodes, and fit today's trees to each side of it."""
    rng, stratum = np.random.default_rng(0), np.arange(len(strata["sizes"])).repeat(strata["sizes"])

    def scores(moments: np.ndarray) -> np.ndarray:
        known, mean, deviation = moments[stratum].T
        return np.where(rng.random(len(stratum)) < known, rng.normal(mean, deviation), np.nan)

    found = []
    for place, column in enumerate(columns):
        if "codes" in (own := part(strata, str(place))):
            codes = own["codes"].repeat(np.diff(own["ends"], prepend=0))
            values = np.where(codes < 0, np.nan, codes)[
                np.lexsort((rng.random(len(codes)), stratum))
            ]
        else:
            shares = pd.Series(scores(own["moments"])).rank(pct=True)
            values = np.interp(shares, np.linspace(0, 1, len(own["quantiles"])), own["quantiles"])
            values = values if column.get("decimals") is None else values.round(column["decimals"])
        found.append(SafeColumn(Attribute("", values, column.get("categories")), column))
    degrees, tables = scores(strata["degree"]), {}
    for side in np.unique(strata["side"]):
        nodes = np.flatnonzero(strata["side"][stratum] == side)
        given = rank_levels(degrees[nodes])[:, None]
        tables[f"nodes/{side:.0f}"] = fit_table([one.take(nodes) for one in found], given)
    return join(**tables)
