"""Fit when a log's events happen, and put a sample's events in order and in time."""

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.events import kernel
from graphopt.envs.annotation.events.clock import draw_ticks, fit_clock, ticks_of, times_of
from graphopt.envs.annotation.events.kernel import CHOICE, GAP, INTERRUPTED, NEVER, ROLE
from graphopt.envs.annotation.events.progress import LONG, start
from graphopt.envs.annotation.trees import fit_tree
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.logs import gaps_between, hour_length, previous_in

REPLAYED_EVENTS, SMALLEST_LEAF, GAP_CLASSES = 150_000, 20, 5
SHORT_HOURS, SHORT_SHARE, SHORT_SPAN = 0.5, 0.8, 1 / 256
"""A short gap is at most these hours, this quantile of the gaps, and this share of the log's span.

Short gaps ignore the clock, so enough gaps must be long for the log to follow it.
"""
SPARE = 0.04
"""This share of extra repeats is simulated, and the end is cut off.

The last events of a simulation come from the few nodes that have any left, as an unreal burst.
"""
STAGES = np.linspace(0, 1, 33)


def fit_timing(events: EdgeRows, link: np.ndarray, tie: np.ndarray) -> Arrays:
    """Fit the clock, the pace at which ties form, and what sets off an event.

    Args:
        events: The real log, with each event's source first.
        link: Each event's link, numbered in order of first appearance.
        tie: Each event's tie, numbered likewise.

    Returns:
        Arrays that hold no real time, and nothing for any one node.
    """
    assert events.time is not None
    clock = fit_clock(events)
    ticks, span = ticks_of(events.time, clock), np.ptp(events.time)
    gaps, longest = gaps_between(events.pairs[:, 0], ticks), SHORT_HOURS * hour_length(events)
    share = min(SHORT_SPAN, longest / span) if longest else SHORT_SPAN
    horizon = int(min(share * ticks[-1], np.quantile(gaps, SHORT_SHARE) if len(gaps) else 0))

    firsts, every = np.flatnonzero(~pd.Index(link).duplicated()), len(link) // REPLAYED_EVENTS + 1
    log = start(events.pairs[firsts], tie[firsts], np.bincount(link), horizon)
    waits = np.zeros((2 * (len(link) // every + 2), CHOICE + 1), np.uint8)
    waits = waits[: kernel.replay(log, link, ticks, every, waits)]
    formed = firsts[~pd.Index(tie[firsts]).duplicated()] / len(link)
    long = waits[waits[:, GAP] >= LONG]
    long[:, GAP] -= LONG
    habits = {"short": _fit_waits(waits), "long": _fit_waits(long), "choice": _fit_choices(waits)}
    return join(clock=clock, **habits) | {
        "horizon": np.array([horizon]),
        "formed": np.quantile(formed, STAGES).round(3),
    }


def draw_timing(
    model: Arrays, pairs: np.ndarray, tie: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the events of a sample's links.

    Args:
        model: The result of `fit_timing`.
        pairs: Each link's source and target.
        tie: Each link's tie, numbered in the order of formation.
        counts: Each link's number of events, which is at least 1.
        rng: The source of all draws.

    Returns:
        Each event's link and its time, in order of time.
    """
    clock = part(model, "clock")
    total, spare = counts.sum(), rng.binomial(counts - 1, SPARE)
    first, latest = draw_ticks(clock, total, rng)
    log = start(pairs, tie, counts + spare, model["horizon"][0])
    formed = np.interp(np.linspace(0, 1, len(log.ties)), STAGES, model["formed"])
    agenda = kernel.Agenda(
        np.append(latest, np.full(spare.sum(), latest[-1])),
        (total * formed).astype(np.int64),
        np.full((2, 2 << len(log.nodes).bit_length()), NEVER),
        np.zeros((len(log.nodes), CHOICE), np.uint8),
        np.zeros(3, np.int64),
        rng.integers(1, 2**63, 1, np.uint64),
    )
    habits = kernel.Habits(*(_habit(part(model, name)) for name in kernel.Habits._fields))
    link, ticks = np.empty((2, log.total), np.int64)
    kernel.simulate(log, habits, agenda, link, ticks)
    link, ticks = _without_spare(link, ticks, tie, total, rng)
    return link, times_of(ticks, first, clock)


def _without_spare(
    link: np.ndarray, ticks: np.ndarray, tie: np.ndarray, total: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cut a log to `total` events. A link that would lose its only event gets it earlier."""
    is_first = previous_in(link) < 0
    kept = np.flatnonzero(is_first | ((~is_first).cumsum() <= total - len(tie)))
    formed = np.full(tie.max() + 1, ticks[-1])
    np.minimum.at(formed, tie[link[is_first]], ticks[is_first])
    late = kept[kept >= total]
    ticks[late] = rng.integers(formed[tie[link[late]]], ticks[-1], endpoint=True)
    kept = kept[ticks[kept].argsort(stable=True)]
    return link[kept], ticks[kept]


def _fit_waits(waits: np.ndarray) -> Arrays:
    """Fit a life table to each leaf. A wait is censored if it is interrupted, or becomes long."""
    gap = waits[:, GAP].clip(max=LONG)
    cuts = np.quantile([0, *gap[gap < LONG]], np.arange(1, GAP_CLASSES) / GAP_CLASSES)
    classes = np.where(gap < LONG, 3 * np.searchsorted(cuts, gap) + waits[:, ROLE], -1)
    tree, leaves = fit_tree(waits[:, :GAP], classes, SMALLEST_LEAF)
    counts = np.zeros((leaves.max(initial=0) + 1, LONG + 1, 3))
    np.add.at(counts, (leaves, gap, waits[:, ROLE]), 1)
    at_risk = counts.sum(axis=2)[:, ::-1].cumsum(axis=1)[:, ::-1] - counts[..., INTERRUPTED] / 2
    hazard = (counts[..., :INTERRUPTED] / at_risk[..., None].clip(0.5))[:, :LONG]
    hazard[:, 1:] *= np.cumprod(1 - hazard.sum(axis=2), axis=1)[:, :-1, None]
    return _sparse(tree, hazard.reshape(len(counts), -1))


def _fit_choices(waits: np.ndarray) -> Arrays:
    waits = waits[waits[:, ROLE] != INTERRUPTED]
    tree, leaves = fit_tree(waits[:, :CHOICE], waits[:, CHOICE], SMALLEST_LEAF)
    counts = np.zeros((leaves.max(initial=0) + 1, 2 * LONG))
    np.add.at(counts, (leaves, waits[:, CHOICE]), 1)
    return _sparse(tree, counts / counts.sum(axis=1, keepdims=True).clip(1))


def _sparse(tree: np.ndarray, chances: np.ndarray) -> Arrays:
    cells = np.argwhere(chances).astype(np.int16)
    return {"tree": tree, "cells": cells, "chances": chances[chances != 0].astype(np.float32)}


def _habit(model: Arrays) -> kernel.Habit:
    chances = np.zeros((len(model["tree"]) // 2 + 1, 2 * LONG))
    chances[tuple(model["cells"].T)] = model["chances"]
    return kernel.Habit(np.array(model["tree"]), chances.cumsum(axis=1))
