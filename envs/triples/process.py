"""The formation of a knowledge graph as episodes of fixed length, for SAC and inverse RL."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphopt.envs.process import standardise
from graphopt.envs.triples import kernel
from graphopt.envs.triples.candidates import FREE, Candidates, EntityCommunities, all_stubs
from graphopt.envs.triples.features import EMBEDDING, FEATURE_COUNT, FEATURES, PATHS
from graphopt.envs.triples.paths import Rules, new_trail
from graphopt.graph_data.metrics.triple_patterns import PATTERNS, pattern_rates, rate_errors
from graphopt.graph_data.triple_index import TripleIndex, index_triples

WALK_LIMIT = 48
EXAMINED = 30_000  # about this many triples are examined to estimate a state's pattern rates
TRACKED = [EMBEDDING, PATHS, PATHS + 1, PATHS + 2]  # features whose running mean is in the state
TOLERANCE = np.repeat([0.03, 0.3], [len(PATTERNS), len(TRACKED)])  # shares of the expert's value
ACTION_SCALES = np.array([0.3, 0.3] + [1.0] * (FEATURE_COUNT - 2))


@dataclass(frozen=True, eq=False)
class TripleProcess:
    """The `Process` for triples. An action is a bounded correction to every role's weights."""

    triples: np.ndarray  # the observed graph, which gives the budgets
    rules: Rules
    communities: EntityCommunities
    role_weights: np.ndarray  # [roles, features]
    step_weights: np.ndarray  # [steps, features], added to every role's
    experts: np.ndarray  # [count, steps + 1, statistics] of the observed graph as it is replayed

    state_names = (*PATTERNS, *(FEATURES[feature] for feature in TRACKED), "time")
    state_size = len(state_names)
    action_size = FEATURE_COUNT

    def __setstate__(self, state: dict[str, object]) -> None:
        """Copy Ray's read-only arrays, for which numba would compile everything again."""
        vars(self).update(deepcopy(state))

    @property
    def steps(self) -> int:
        return len(self.step_weights)

    @cached_property
    def real(self) -> TripleIndex:
        """The index of the observed triples."""
        return index_triples(self.triples, len(self.communities.of))

    @cached_property
    def real_rates(self) -> np.ndarray:
        """Each relation's pattern rates in the observed graph."""
        return self.rates(self.triples)

    def rates(self, triples: np.ndarray, stride: int = 1) -> np.ndarray:
        """Return each relation's pattern rates in some triples, examining one in `stride`."""
        return pattern_rates(triples, len(self.communities.of), len(self.role_weights) // 2, stride)

    def episode(self, rng: np.random.Generator) -> "TripleEpisode":
        return TripleEpisode(self, rng)

    def expert_states(self) -> np.ndarray:
        return self.state(self.experts, np.arange(self.steps + 1))

    def state(self, statistics: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        """Convert statistics at a step to a state."""
        usual = self.experts[:, step].mean(axis=0)
        tolerance = 0.01 + TOLERANCE * np.abs(usual) + self.experts[:, step].std(axis=0)
        return standardise(statistics, usual, tolerance, step / self.steps)


class TripleEpisode:
    """One graph, from no triples to as many as the observed graph has."""

    def __init__(self, process: TripleProcess, rng: np.random.Generator) -> None:
        self.process, self.rng, self.step = process, rng, 0
        self.forming = _empty_graph(process.real, len(process.role_weights), rng)

    def observe(self) -> np.ndarray:
        return self.process.state(self.statistics(), self.step)

    def statistics(self) -> np.ndarray:
        """Return the pattern rates, averaged over relations, and the picks' mean features."""
        triples = self._triples_so_far()
        rates = self.process.rates(triples, stride=1 + len(triples) // EXAMINED)
        return np.append(
            rates.mean(axis=0), self.forming.feature_sums[TRACKED] / max(len(triples), 1)
        )

    def advance(self, action: np.ndarray) -> None:
        process = self.process
        logit_weights = (
            process.role_weights + process.step_weights[self.step] + ACTION_SCALES * action
        )
        kernel.form(
            self.forming, process.rules, process.communities, logit_weights, self._goal(), self.rng
        )
        self.step += 1

    def replay(self, record: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Take the next step as the observed graph does. See `kernel.replay`."""
        process, goal = self.process, self._goal()
        self.step += 1
        return kernel.replay(
            self.forming, process.rules, process.communities, process.real, record, goal, self.rng
        )

    def errors(self) -> dict[str, float]:
        return rate_errors(self.process.rates(self.finished), self.process.real_rates)

    @cached_property
    def finished(self) -> np.ndarray:
        """The triples after the last step.

        If a head still has budget because no tail with budget could take it, it draws among the
        relation's other tails.
        """
        index, triples = self.forming.indexed, self.process.triples
        unused = index.start[1:] - index.end
        parts = [self._triples_so_far()]
        stuck = np.flatnonzero((unused > 0) & (index.role % 2 == 0))
        for role in np.unique(index.role[stuck]):
            tails, uses = np.unique(triples[triples[:, 1] == role // 2, 2], return_counts=True)
            for group in stuck[index.role[stuck] == role]:
                head = index.owner[group]
                free = ~np.isin(tails, np.append(index.answers(head, role), head))
                chances = uses[free] / uses[free].sum()
                drawn = self.rng.choice(tails[free], unused[group], replace=False, p=chances)
                parts.append(np.stack(np.broadcast_arrays(head, role // 2, drawn), axis=1))
        return np.concatenate(parts)

    def _triples_so_far(self) -> np.ndarray:
        return self.forming.triples[: self.forming.counters[kernel.MADE]]

    def _goal(self) -> int:
        return len(self.process.triples) * (self.step + 1) // self.process.steps


def _empty_graph(
    real: TripleIndex, role_count: int, rng: np.random.Generator
) -> kernel.PartialKnowledgeGraph:
    """Allocate an empty graph. Entities act by falling degree, and use large budgets first."""
    degrees = real.degrees()
    count = len(degrees)
    order = np.lexsort((-np.diff(real.start), -(degrees + rng.random(count))[real.owner]))
    found = Candidates(
        entity=np.zeros(count, np.int32),
        group=np.zeros(count, np.int32),
        weight=np.zeros(count, np.float32),
        features=np.zeros((count, FEATURE_COUNT), np.float32),
        row=np.full(count, FREE, np.int32),
        marks=np.zeros(count, np.int64),
    )
    return kernel.PartialKnowledgeGraph(
        indexed=real.empty_copy(),
        stubs=all_stubs(real, role_count),
        trail=new_trail(count, WALK_LIMIT),
        found=found,
        order=order,
        counters=np.array([0, 0, 0, -1]),
        triples=np.zeros((len(real.partner) // 2, 3), np.int64),
        feature_sums=np.zeros(FEATURE_COUNT),
    )
