"""The `why` column of `complete`: a few paths that lead to an answer, in the user's names."""

import numpy as np

from graphopt.envs.triples.paths import LONGEST, Rules, new_trail, walk
from graphopt.graph_data.triple_index import TripleIndex
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.link_models.triples.scorer import WALK_LIMIT

SHOWN = 3
NO_PATH = "no path that predicts this relation"


class Reasons:
    """Finds paths from a query's anchor to its answers that match the mined rules."""

    def __init__(self, graph: KnowledgeGraph, index: TripleIndex, rules: Rules) -> None:
        self.graph, self.index, self.rules = graph, index, rules
        self._trail = new_trail(graph.n, WALK_LIMIT)

    def __call__(self, anchor: int, role: int, answers: np.ndarray) -> list[str]:
        """Return a text for each answer, with one path for each of its most confident rules."""
        first, end = self.rules.first[role : role + 2]
        found: dict[int, list[str]] = {answer: [] for answer in answers.tolist()}
        for rule in first + np.argsort(-self.rules.confidence[first:end], stable=True):
            body = self.rules.body[rule]
            length, count = walk(self.index, anchor, body, self._trail)
            for answer in found.keys() & set(self._trail.frontier[length, :count].tolist()):
                if len(found[answer]) < SHOWN:
                    path = self._path([anchor], body[:length].tolist(), answer)
                    found[answer] += [self._format_path(path, body)] if path else []
        return ["; ".join(paths) or NO_PATH for paths in found.values()]

    def _path(self, start: list[int], roles: list[int], answer: int) -> list[int]:
        onward = self.index.answers(start[-1], roles[0])
        if len(roles) == 1:
            return [*start, answer]
        if len(roles) < LONGEST:
            onward = np.intersect1d(onward, self.index.answers(answer, roles[1] ^ 1))
        steps = (entity for entity in onward.tolist() if entity not in (*start, answer))
        paths = filter(None, (self._path([*start, step], roles[1:], answer) for step in steps))
        return next(paths, [])

    def _format_path(self, path: list[int], roles: np.ndarray) -> str:
        names, text = self.graph.entities, str(self.graph.entities[path[0]])
        for entity, role in zip(path[1:], roles, strict=False):
            relation = self.graph.relations[role // 2]
            text += f" <-{relation}- " if role % 2 else f" -{relation}-> "
            text += str(names[entity])
        return text
