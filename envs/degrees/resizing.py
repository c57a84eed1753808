"""Adapt a fitted process to another number of nodes or edges."""

from dataclasses import replace

import numpy as np

from graphopt.envs.degrees.process import UNKNOWN_AT_OTHER_SIZES, DegreeProcess
from graphopt.envs.kernel import features
from graphopt.envs.kernel.conditioning import MOST_GROUPS, Conditioning
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.layout import FULLY_CLUSTERED, NO_ORIGINAL
from graphopt.envs.kernel.partial_graph import STATISTICS, PartialGraph
from graphopt.envs.process import even_cuts

CYCLES = [STATISTICS.index(name) for name in ("triangles", "clustering", "four_cycles")]
ASSORTATIVITY = STATISTICS.index("assortativity")
STEEPEST_GROWTH = 0.6
# A count up to this many times that of chance is treated as chance, since one graph is noisy.
CHANCE_MARGIN = 1.25
CHANCE_EDGES = 40_000
BETWEEN_COPIES = 0.03
"""The share of a group's edges to other groups that is spread over all copies of those groups."""


def resize_process(
    process: DegreeProcess,
    n: int,
    m: int,
    rng: np.random.Generator,
    first_side: int = 0,
    copies: int = 1,
) -> tuple[DegreeProcess, np.ndarray]:
    """Return a process for n nodes and m edges, and the observed node that each is modelled on.

    Short cycles have two sources. Those that degrees and groups produce by chance become rarer as
    the groups grow. Those beyond chance keep their rate per edge. If the graph has at least twice
    the clustering of chance, most cycles count as the second kind, and the groups are scaled up.
    Otherwise the groups account for the clustering, so each is repeated `copies` times, and scaled
    up only by the remaining factor.
    """
    source = process.conditioning
    conditioning, template = resample(source, n, m, rng, first_side, copies)
    shrink = min(1.0, max(CHANCE_EDGES, source.m) * copies / m)  # Larger sizes are extrapolated.
    proxy = conditioning
    if shrink < copies:
        nodes, edges, first = (int(count * shrink / copies) for count in (n, m, first_side))
        proxy = resample(source, nodes, edges, rng, first)[0]
    before, after = (
        null_model_statistics(process, one, rng).mean(axis=0) for one in (source, proxy)
    )
    after[:, CYCLES] *= shrink

    observed, tiny = process.reference[-1, CYCLES], 1e-9
    beyond_chance = np.clip(1 - (CHANCE_MARGIN * before[-1, CYCLES] / (observed + tiny)) ** 3, 0, 1)
    is_by_groups = source.is_closed or 2 * before[-1, CYCLES[1]] > observed[1]
    if is_by_groups and copies < _copies(source, n):
        return resize_process(process, n, m, rng, first_side, _copies(source, n))
    thinning = (after[-1, CYCLES] + tiny) / (before[-1, CYCLES] + tiny)
    rate = beyond_chance + (1 - beyond_chance) * thinning
    # A clustering of 1 forces triangles, so only as many nodes keep it as the rate allows.
    loses_clique = (conditioning.clustering == 1) & (rng.random(n) > rate[1])
    conditioning = replace(
        conditioning, clustering=np.where(loses_clique, 0.0, conditioning.clustering)
    )
    experts = process.experts.copy()
    experts[..., CYCLES] *= rate
    experts[..., ASSORTATIVITY] += after[:, ASSORTATIVITY] - before[:, ASSORTATIVITY]

    # Among more nodes, nearby ones need a higher logit to be chosen as often.
    logit_weights = process.logit_weights.copy()
    triangles, _, squares = np.log1p(beyond_chance * (n / copies / source.n - 1))
    logit_weights[:, Feature.CLOSES_TRIANGLE] += triangles
    if beyond_chance[2] > beyond_chance[0]:
        logit_weights[:, Feature.WITHIN_THREE_HOPS] += squares - triangles
    goal = process.goal
    if goal:
        ratio = (experts[:, -1].mean(axis=0) + tiny) / (process.reference[-1] + tiny)
        moved = {STATISTICS[i]: goal.statistics[STATISTICS[i]] * ratio[i] for i in CYCLES}
        moved["assortativity"] = experts[:, -1, ASSORTATIVITY].mean()
        goal = replace(goal.with_statistics(moved, UNKNOWN_AT_OTHER_SIZES), original=NO_ORIGINAL)
    changed = replace(
        process,
        goal=goal,
        conditioning=conditioning,
        logit_weights=logit_weights,
        experts=experts,
        original=NO_ORIGINAL,
        embedded_features=process.embedded_features[template],
        unknown=UNKNOWN_AT_OTHER_SIZES,
    )
    return changed, template


def _copies(source: Conditioning, n: int) -> int:
    """Return how many times to repeat each group. Without communities, that is once."""
    if len(np.unique(source.group[source.target_size == source.target_size.max()])) == 1:
        return 1
    return max(1, min(n // source.n, MOST_GROUPS // len(source.links)))


def null_model_statistics(
    process: DegreeProcess, conditioning: Conditioning, rng: np.random.Generator
) -> np.ndarray:
    """Run a few episodes with all logits zero. Return shape (episodes, steps + 1, statistics)."""
    episodes = []
    for _ in range(int(np.clip(CHANCE_EDGES // conditioning.m, 1, 16))):
        partial, rows = PartialGraph(conditioning, rng, draws=2), []
        partial.arrays.node[:, FULLY_CLUSTERED] = 0
        for until in even_cuts(conditioning.m, process.steps):
            partial.grow(np.zeros(features.COUNT), until)
            rows.append(partial.statistics())
        episodes.append(rows)
    return np.array(episodes)


def resample(
    source: Conditioning,
    n: int,
    m: int,
    rng: np.random.Generator,
    first_side: int = 0,
    copies: int = 1,
) -> tuple[Conditioning, np.ndarray]:
    """Draw a conditioning of n nodes, evenly over the source's degree ranks on each side.

    Also return the source node that each new node is modelled on.
    """
    ranked = source.by_degree(rng)
    sides = [(ranked, n, 2 * m)]
    if source.first_side:
        is_first = ranked < source.first_side
        sides = [(ranked[is_first], first_side, m), (ranked[~is_first], n - first_side, m)]
    drawn = [_draw_nodes(source, *side, copies, n - side[1] or n - 1, rng) for side in sides]
    template, degree, order = map(np.concatenate, zip(*drawn, strict=True))
    target_size, group = source.target_size[template], source.group[template]
    # The largest component grows with the graph, and the others grow in number.
    target_size = np.where(
        target_size == source.target_size.max(),
        np.sum(target_size == source.target_size.max()),
        target_size,
    )
    group = group + len(source.links) * (order % copies)
    between = source.links - np.diag(source.links.diagonal())
    elsewhere = BETWEEN_COPIES * (1 / copies - np.eye(copies))
    links = np.kron(np.eye(copies), source.links) + np.kron(elsewhere, between)
    gain = np.sqrt(np.bincount(group, degree, len(links)) / np.maximum(links.sum(axis=1), 1))
    links = links * np.outer(gain, gain)
    periods = source.periods
    if periods is not None:
        shares = periods[template] + 1e-9
        periods = rng.multinomial(degree, shares / shares.sum(axis=1, keepdims=True))
    changed = replace(source, degree=degree, target_size=target_size, group=group, links=links)
    return replace(
        changed,
        clustering=source.clustering[template],
        first_side=first_side,
        colour=None,
        periods=periods,
        encoded_attributes=None
        if source.encoded_attributes is None
        else source.encoded_attributes[template],
    ), template


def _draw_nodes(
    source: Conditioning,
    ranked: np.ndarray,
    n: int,
    stubs: int,
    copies: int,
    most: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each new node's source node, degree and rank. Hubs grow with the size of one copy."""
    rank, observed = np.arange(n) * len(ranked) // n, source.degree[ranked]
    degree = observed[rank].astype(float)
    hubs = _hub_degrees(observed, n // copies).repeat(copies)[:n]
    degree[: len(hubs)] = hubs
    degree *= (stubs / n) / (observed.sum() / len(ranked))
    order = rng.permutation(n)
    return ranked[rank][order], whole_degrees(degree, stubs, most, rng)[order], order


def _hub_degrees(descending: np.ndarray, n: int) -> np.ndarray:
    """Extrapolate the largest degrees to n nodes, assuming that degree is a power law in rank.

    The exponent is fitted below the very top, which a finite graph flattens. A new hub could be
    modelled on the observed hub of the same rank or of the same quantile. Under preferential
    attachment the first gives too heavy a tail and the second too light, so their geometric mean is
    used.
    """
    logs, ratio = np.log(descending[descending > 0]), n / len(descending)
    root = np.sqrt(len(logs))
    fitted = np.arange(int(root / 2), int(min(3 * root, len(logs))))
    slope = np.polyfit(np.log(fitted + 1), logs[fitted], 1)[0] if len(fitted) > 1 else 0
    power, tail = np.clip(-slope, 0, STEEPEST_GROWTH), min(int(2 * root), len(logs))
    observed = np.log(np.arange(tail) + 1)

    def log_degree(log_rank: np.ndarray) -> np.ndarray:
        beyond = log_rank - np.clip(log_rank, 0, observed[-1])
        return np.interp(log_rank, observed, logs[:tail]) - power * beyond

    log_rank, growth = np.log(np.arange(int(tail * ratio)) + 1), np.log(ratio)
    return np.exp((log_degree(log_rank) + power * growth + log_degree(log_rank - growth)) / 2)


def whole_degrees(
    degree: np.ndarray, stubs: int, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Round degrees to integers that sum to `stubs`. Hubs are adjusted no more than others."""
    least = (degree > 0) * (stubs >= len(degree))
    scaled = np.floor(degree + rng.random(len(degree)))
    whole = np.clip(scaled, least, most).astype(np.int64)
    while missing := stubs - whole.sum():
        movable = whole < most if missing > 0 else whole > least
        linked = movable & (degree > 0)
        free = np.flatnonzero(linked if linked.any() else movable)
        chosen = rng.choice(free, min(abs(missing), len(free)), replace=False)
        whole[chosen] += np.sign(missing)
    return whole
