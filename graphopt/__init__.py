"""Learn how a graph formed (`fit`), or label a table by learning its graph (`LDSClassifier`).

>>> import graphopt, networkx
>>> model = graphopt.fit(networkx.les_miserables_graph(), preset="quick")
>>> [graph.number_of_edges() for graph in model.generate(2)]
[254, 254]
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "DatabaseModel": "graphopt.models.database",
    "Evaluation": "graphopt.evaluation.result",
    "Explanation": "graphopt.processes.explanation",
    "GraphModel": "graphopt.models.graph",
    "GraphOptError": "graphopt.common.errors",
    "GraphOptWarning": "graphopt.common.errors",
    "InputError": "graphopt.common.errors",
    "KnowledgeModel": "graphopt.models.knowledge",
    "LDSClassifier": "graphopt.models.lds.classifier",
    "PretrainedModel": "graphopt.models.pretrained",
    "Verdict": "graphopt.models.verdict",
    "compare": "graphopt.api",
    "evaluate": "graphopt.evaluation.evaluating",
    "fit": "graphopt.api",
    "load": "graphopt.api",
    "make_env": "graphopt.api",
    "pretrain": "graphopt.api",
    "read": "graphopt.api",
    "report": "graphopt.reports.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphopt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
