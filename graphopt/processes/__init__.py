"""The formation processes, as `fit` and its models know them. A new one is a class and a line."""

from graphopt.processes.base import ProcessModel
from graphopt.processes.degrees import Degrees
from graphopt.processes.growth import Growth
from graphopt.processes.single_edge import SingleEdge
from graphopt.processes.triples import Triples

PROCESSES: dict[str, type[ProcessModel]] = {
    "taste": Degrees,
    "growth": Growth,
    "single_edge": SingleEdge,
    "triples": Triples,
}
"""By the value of the setting `process`."""
