"""The verdict: which statistics a model's samples keep, which they lose, and what to try."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

import pandas as pd

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.notices import KEPT_BY
from graphopt.graph_data.metrics.statistics import DIFFERENCES
from graphopt.graph_data.metrics.triple_patterns import PATTERNS
from graphopt.printing import readable
from graphopt.processes.base import ProcessModel

USUAL_LIMIT = 10
LIMITS = {
    **dict.fromkeys(("four_cycles", "path_length", "triads_", "max_degree"), 15),
    **dict.fromkeys(("active_nodes", "triangles_at_", "clustering_at_"), 15),
    "within_": 5,
    "assortativity_": 0.03,
    "assortativity": 0.05,
    "reciprocity": 0.02,
    "ks_": 0.05,
    "tv_": 0.1,
    "share_of_": 0.03,
    "events": 2,
    "weight_correlation": 0.1,
}
"""The largest error at which a statistic counts as kept, keyed by the prefix of its name."""
COUNTS, LEAST_SHARE = ("triangles", "four_cycles", "triads_"), 0.005
MMD_RATIO, HIGH_OVERLAP, LONGEST_LIST = 3, 50, 600


@dataclass(frozen=True)
class Verdict:
    """Which statistics a model's samples keep and lose. Printing it gives a few sentences.

    Examples:
        >>> import graphopt, networkx
        >>> verdict = graphopt.fit(networkx.karate_club_graph(), preset="quick").verdict()
        >>> "edges" in verdict.kept
        True
    """

    kept: list[str]
    """The statistics whose error is within tolerance."""
    lost: dict[str, dict[str, float]]
    """For each other statistic, its `real` value, and the samples' `mean` and mean `error`."""
    overlap: float | None
    """The mean % of the observed edges that a sample has. It is None when given nothing."""
    advice: list[str]
    """Sentences that suggest options to try."""

    def to_dict(self) -> dict[str, Any]:
        """Convert the verdict to plain values.

        Returns:
            A dictionary of `kept`, `lost`, `overlap` and `advice`.

        Examples:
            >>> import graphopt, networkx
            >>> model = graphopt.fit(networkx.karate_club_graph(), preset="quick")
            >>> list(model.verdict().to_dict())
            ['kept', 'lost', 'overlap', 'advice']
        """
        return asdict(self)

    def sentences(self) -> list[str]:
        """Return the verdict as it is printed."""
        lost = [
            f"{_display_name(name)} ({_figures(name, **one)})" for name, one in self.lost.items()
        ]
        named = sum(end <= LONGEST_LIST for end in accumulate(map(len, self.kept)))
        kept = ", ".join(map(_display_name, self.kept[:named])) or "none"
        more = f", and {len(self.kept) - named} more" * (len(self.kept) > named)
        return [
            f"Samples keep these statistics: {kept}{more}.",
            f"They lose these: {', '.join(lost)}." if lost else "They lose none of those measured.",
            self.overlap_sentence(),
            *self.advice,
        ]

    def overlap_sentence(self) -> str:
        """Return the sentence on edge overlap."""
        if self.overlap is None:
            return "Edge overlap is undefined, since sample nodes do not correspond to real nodes."
        return f"Edge overlap: a sample has {readable(self.overlap)}% of the observed edges."

    def __str__(self) -> str:
        fill = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False).fill
        return "\n".join(map(fill, self.sentences()))


def verdict_of(process: ProcessModel, table: pd.DataFrame | None) -> Verdict:
    """Build the verdict from the samples' `compare` table, which is None if they have no edges."""
    if table is None:
        lost = {"edges": {"real": process.graph.m, "mean": 0.0, "error": 100.0}}
        return Verdict([], lost, 0.0, ["Try --preset default."])
    kept, lost = judged(table)
    overlap = table["mean"].get("overlap") if process.needs_graph else None
    return Verdict(kept, lost, overlap, [*_advice(process, [*lost], overlap or 0)])


def judged(table: pd.DataFrame) -> tuple[list[str], dict[str, dict[str, float]]]:
    """Return the statistics of a `compare` table that are kept, and the figures of the others."""
    rows = table[table["real"].notna()].drop("graphs", errors="ignore")[["real", "mean", "error"]]
    is_kept = {str(name): _is_kept(str(name), *row) for name, row in rows.iterrows()}
    lost = {name: rows.loc[name].to_dict() for name in is_kept if not is_kept[name]}
    return [name for name in is_kept if is_kept[name]], lost


def _is_kept(name: str, real: float, mean: float, error: float) -> bool:
    """Test the error against its limit. A count near zero may also differ by its sampling noise."""
    if "mmd" in name.lower():
        return bool(mean <= MMD_RATIO * real + 1e-3)
    limit = next((most for start, most in LIMITS.items() if name.startswith(start)), USUAL_LIMIT)
    slack = max(3, math.sqrt(real)) if name.startswith(COUNTS) else 0.0
    slack = LEAST_SHARE if name.startswith(("clustering", "within_")) else slack
    return bool(error <= limit or abs(mean - real) < slack)


def _advice(process: ProcessModel, lost: list[str], overlap: float) -> Iterator[str]:
    """Yield suggestions. The benchmarks show that each suggested option helps."""
    graph, settings = process.graph, process.settings
    is_one_graph = isinstance(graph, Graph) and graph.member is None
    if lost and is_one_graph:
        is_mixing_lost = any(name.startswith(("within_", "assortativity_")) for name in lost)
        is_shape_lost = not {"components", "path_length"}.isdisjoint(lost)
        options = {
            "--set use_attributes=true": is_mixing_lost and not settings.use_attributes,
            "--set keep_shape=true": is_shape_lost
            and process.can_take_targets
            and not settings.keep_shape,
            "--given degrees": not process.needs_graph,
            "--preset default": not process.revises
            and not (settings.epochs and process.can_be_pretrained),
            f"--set sweeps={max(4 * settings.sweeps, 100)}": process.revises,
        }
        if tries := [option for option, helps in options.items() if helps]:
            yield f"To keep more, try {' or '.join(tries)}."
    if not (is_one_graph and isinstance(graph, Graph)):
        return
    if overlap > HIGH_OVERLAP and process.can_take_targets:
        yield "For less overlap, try --set max_overlap=PERCENT."
    for what in (what for what in graph.dropped if what in KEPT_BY):
        yield f"The input's {what} were dropped. To keep them, add {KEPT_BY[what]}."
    if not (graph.is_directed or graph.is_bipartite):
        yield (
            "The graph was read as undirected, with one kind of node. If that is wrong, add "
            "--directed or --bipartite."
        )


def _figures(name: str, real: float, mean: float, error: float) -> str:
    """Format a lost statistic. The error is shown because samples may miss in both directions."""
    if name.startswith(("ks_", "tv_")):
        return f"distance {readable(mean)}, where up to {LIMITS[name[:3]]} counts as kept"
    unit = " points" if name in PATTERNS else "" if name.startswith(DIFFERENCES) else "%"
    miss = f", mean error {readable(error)}{unit}" * math.isfinite(error)
    return f"{readable(mean)} in samples, {readable(real)} observed{miss}"


def _display_name(name: str) -> str:
    return name.removesuffix("_kept").replace("_", " ")
