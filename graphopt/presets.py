"""The presets of `fit` and `pretrain`, and the defaults that depend on the graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphopt.common.devices import choose_device
from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.processes import PROCESSES
from graphopt.processes.settings import FitSettings, KnowledgeSettings, ProcessSettings, S
from graphopt.runs.migrations import resumed_schedule
from graphopt.settings import choose_preset, resolve

# Table 9 of Trivedi, Yang and Zha (2020), without our changes that stabilise training.
PUBLISHED = {
    "process": "single_edge",
    "epochs": 10_000,
    "episodes": 10,
    "updates": 500,
    "width": 256,
    "discount": 0.99,
    "policy_rate": 1e-4,
    "critic_rate": 1e-3,
    "initial_alpha": 1.0,
    "target_entropy": -1.0,
    "target_rate": 0.001,
    "average_rate": 1.0,
    "action_penalty": 0.0,
    "judge_every": 0,
    "reward_form": "state",
    "reward_width": 256,
    "reward_rate": 0.01,
    "reward_updates": 30,
    "expert_batch": 5,
    "generated_batch": 10,
    "importance_weights": True,
    "gradient_penalty": 0.0,
    "reward_l1": 0.1,
}
PAPER = {
    "process": "single_edge",
    "draw_ends": True,
    "freeze_encoder": True,
    "epochs": 20,
    "episodes": 4,
    "updates": 400,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "quick": {"epochs": 0},
    "paper": PAPER,
    "published": PUBLISHED,
}
# In growth, an action changes the state at once, so a short horizon is enough and learns faster.
GROWTH = {"epochs": 8, "updates": 160, "discount": 0.75}
MANY_NODES_AND_EDGES = 10_000
FEWER_EPISODES = {"episodes": 4}
# Rollouts of a large graph are slow but vary little, so SAC takes fewer.
MANY_EDGES, MANY_TRIPLES = 100_000, 50_000
LARGE_GRAPH_SCHEDULE = {"epochs": 12, "episodes": 2, "judge_every": 4}


GIVEN = {"degrees": "degrees", "nothing": "growth"}
"""The process for each value of `--given`."""
PRETRAINING: dict[str, Any] = {
    "epochs": 60,
    "episodes": 32,
    "updates": 250,
    "batch_size": 256,
    "width": 128,
    "encoder_updates": 1200,
    "generated_batch": 32,
    "expert_batch": 32,
    "store_size": 2048,
    "replay_size": 200_000,
    "average_rate": 0.002,
    "judge_every": 10,
    "keep_shape": False,
    "sweeps": 16,
    "reward_rate": 5e-4,  # At a higher rate, the hidden units become redundant over a long run.
}
PRETRAINING_GROWTH = {"epochs": 24, "episodes": 16, "discount": 0.75, "judge_every": 4}
FINE_TUNING = {"epochs": 4, "updates": 50, "average_rate": 0.02}
FIXED_BY_WEIGHTS = ("width", "reward_width")
NEED_FRESH_START = ("encoder_updates", "reward", "reward_form")
"""Changing one of these settings rules out starting from a pretrained model."""


def fit_settings(
    graph: Graph | KnowledgeGraph,
    preset: str,
    config: Path | str | None,
    overrides: Mapping[str, Any],
    given: str | None = None,
    resumed: Mapping[str, Any] | None = None,
    start: FitSettings | None = None,
) -> ProcessSettings:
    """Return the `FitSettings` or `KnowledgeSettings` for this graph.

    `resumed` is the record of the job being resumed. `start` holds the settings of the
    pretrained model that training starts from.
    """
    values = choose_preset(PRESETS, preset)
    process = {"process": process_given(given)} if given is not None else {}
    if given and ("process" in values or not isinstance(graph, Graph)):
        raise InputError(
            "--given cannot be used with triples, or with the presets paper and published. Leave "
            "it out, or fit a graph with the preset default or quick."
        )
    if not isinstance(graph, Graph):
        if "process" in values:
            raise InputError(
                f"The {preset} preset cannot fit a knowledge graph. Use default or quick."
            )
        by_size = LARGE_GRAPH_SCHEDULE if graph.m > MANY_TRIPLES else {}
        return _resolve_checked(KnowledgeSettings, {**by_size, **values}, config, overrides)
    if not given and graph.member is not None:
        process = {"process": GIVEN["nothing"]}
    schedule: dict[str, Any] = {}
    if process.get("process") == "growth":
        is_large = (graph.n + graph.m) / len(graph.members()) > MANY_NODES_AND_EDGES
        schedule = GROWTH | (FEWER_EPISODES if is_large else {})
    elif graph.m > MANY_EDGES and "process" not in values:
        schedule = dict(LARGE_GRAPH_SCHEDULE)
    if resumed:
        schedule = resumed_schedule(schedule, resumed)
    if start:
        schedule |= FINE_TUNING | {name: getattr(start, name) for name in FIXED_BY_WEIGHTS}
    return _resolve_checked(FitSettings, {**schedule, **values}, config, {**overrides, **process})


def pretraining_settings(
    given: str | None, config: Path | str | None, overrides: Mapping[str, Any]
) -> FitSettings:
    """Return the validated settings of `pretrain`."""
    process = {} if given is None else {"process": process_given(given)}
    own = PRETRAINING_GROWTH if process.get("process") == "growth" else {}
    settings = _resolve_checked(FitSettings, PRETRAINING | own, config, {**overrides, **process})
    if not PROCESSES[settings.process].can_be_pretrained:
        raise InputError(f"The process {settings.process} cannot be pretrained. Use --given.")
    needed = {"max_overlap": None, "reward": "learned", "reward_form": "gain"}
    for name, value in needed.items():
        if getattr(settings, name) != value:
            raise InputError(f"{name} cannot be set in pretraining. Leave it out.")
    for name in ("epochs", "judge_every"):
        if not getattr(settings, name):
            raise InputError(f"Pretraining needs {name} to be at least 1. Raise it.")
    return settings


def conflicting_setting(settings: ProcessSettings, start: FitSettings) -> str | None:
    """Return the name of a setting that rules out starting from this pretrained model, if any."""
    needed = {name: FitSettings.model_fields[name].default for name in NEED_FRESH_START}
    needed |= {name: getattr(start, name) for name in ("process", *FIXED_BY_WEIGHTS)}
    return next((name for name, value in needed.items() if getattr(settings, name) != value), None)


def process_given(given: str) -> str:
    """Return the name of the process for a value of `--given`."""
    if given.lower() not in GIVEN:
        raise InputError(f"Unknown --given {given!r}. Choose from: {', '.join(GIVEN)}.")
    return GIVEN[given.lower()]


def given_in(settings: ProcessSettings) -> str:
    """Return the value of `--given` that the settings correspond to."""
    return next(name for name, process in GIVEN.items() if process == settings.process)


def _resolve_checked(
    kind: type[S],
    preset: Mapping[str, Any],
    config: Path | str | None,
    overrides: Mapping[str, Any],
) -> S:
    """Resolve the settings, and refuse a missing GPU before any work is done."""
    settings = resolve(kind, preset, config, overrides)
    choose_device(settings.device)
    return settings
