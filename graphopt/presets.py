"""The settings of `fit`, and its presets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphopt.common.devices import choose_device
from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.processes import PROCESSES
from graphopt.processes.settings import FitSettings, KnowledgeSettings, ProcessSettings, S
from graphopt.runs.migrations import schedule_as_begun
from graphopt.settings import choose_preset, resolve

# Table 9 of Trivedi, Yang and Zha (2020), with none of our stabilisers.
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
# A step of growth moves the state at once, so a short horizon is enough, and is sooner learned.
GROWTH = {"epochs": 8, "updates": 160, "discount": 0.75}
MANY_CHOICES, FEWER_EPISODES = 10_000, {"episodes": 4}
# Rollouts of a large graph are slow but vary little, so SAC takes fewer.
MANY_EDGES, MANY_TRIPLES = 100_000, 50_000
FEWER_ROLLOUTS = {"epochs": 12, "episodes": 2, "judge_every": 4}


GIVEN = {"degrees": "taste", "nothing": "growth"}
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
    "reward_rate": 5e-4,  # Faster, its hidden units grow alike over so many updates.
}
PRETRAINING_GROWTH = {"epochs": 24, "episodes": 16, "discount": 0.75, "judge_every": 4}
FINE_TUNING = {"epochs": 4, "updates": 50, "average_rate": 0.02}
FIXED_BY_WEIGHTS = ("width", "reward_width")
FROM_NOTHING = ("encoder_updates", "reward", "reward_form")
"""To set one of these is to ask for other training than a pretrained model has had."""


def fit_settings(
    graph: Graph | KnowledgeGraph,
    preset: str,
    config: Path | str | None,
    overrides: Mapping[str, Any],
    given: str | None = None,
    begun: Mapping[str, Any] | None = None,
    start: FitSettings | None = None,
) -> ProcessSettings:
    """The `FitSettings` or `KnowledgeSettings` for this graph.

    `begun` is the record of a job that is resumed. `start` holds the settings of a pretrained model
    to go on from.
    """
    values = choose_preset(PRESETS, preset)
    process = {"process": process_given(given)} if given is not None else {}
    if given and ("process" in values or not isinstance(graph, Graph)):
        raise InputError("--given is for plain graphs, with the preset default or quick.")
    if not isinstance(graph, Graph):
        if "process" in values:
            raise InputError(
                f"The {preset} preset is for plain graphs. For triples use default or quick."
            )
        by_size = FEWER_ROLLOUTS if graph.m > MANY_TRIPLES else {}
        return _resolved(KnowledgeSettings, {**by_size, **values}, config, overrides)
    if not given and graph.member is not None:
        process = {"process": GIVEN["nothing"]}
    schedule: dict[str, Any] = {}
    if process.get("process") == "growth":
        is_large = (graph.n + graph.m) / len(graph.members()) > MANY_CHOICES
        schedule = GROWTH | (FEWER_EPISODES if is_large else {})
    elif graph.m > MANY_EDGES and "process" not in values:
        schedule = dict(FEWER_ROLLOUTS)
    if begun:
        schedule = schedule_as_begun(schedule, begun)
    if start:
        schedule |= FINE_TUNING | {name: getattr(start, name) for name in FIXED_BY_WEIGHTS}
    return _resolved(FitSettings, {**schedule, **values}, config, {**overrides, **process})


def pretraining_settings(
    given: str | None, config: Path | str | None, overrides: Mapping[str, Any]
) -> FitSettings:
    process = {} if given is None else {"process": process_given(given)}
    own = PRETRAINING_GROWTH if process.get("process") == "growth" else {}
    settings = _resolved(FitSettings, PRETRAINING | own, config, {**overrides, **process})
    if not PROCESSES[settings.process].can_be_pretrained:
        raise InputError(f"The process {settings.process} cannot be pretrained. Use --given.")
    needed = {"max_overlap": None, "reward": "learned", "reward_form": "gain"}
    for name, value in needed.items():
        if getattr(settings, name) != value:
            raise InputError(f"{name} cannot be set in pretraining. Leave it out.")
    for name in ("epochs", "judge_every"):
        if not getattr(settings, name):
            raise InputError(f"In pretraining, {name} is at least 1. Raise it.")
    return settings


def clash(settings: ProcessSettings, start: FitSettings) -> str | None:
    """The setting, if any, for which a fit cannot go on from a pretrained model."""
    needed = {name: FitSettings.model_fields[name].default for name in FROM_NOTHING}
    needed |= {name: getattr(start, name) for name in ("process", *FIXED_BY_WEIGHTS)}
    return next((name for name, value in needed.items() if getattr(settings, name) != value), None)


def process_given(given: str) -> str:
    if given.lower() not in GIVEN:
        raise InputError(f"Unknown --given {given!r}. Choose from: {', '.join(GIVEN)}.")
    return GIVEN[given.lower()]


def given_in(settings: ProcessSettings) -> str:
    return next(name for name, process in GIVEN.items() if process == settings.process)


def _resolved(
    kind: type[S],
    preset: Mapping[str, Any],
    config: Path | str | None,
    overrides: Mapping[str, Any],
) -> S:
    """Resolve the settings, and refuse a missing GPU before any work is done."""
    settings = resolve(kind, preset, config, overrides)
    choose_device(settings.device)
    return settings
