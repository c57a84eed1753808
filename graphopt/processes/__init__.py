"""The formation processes that `fit` can use. To add one, subclass `ProcessModel` and list it."""

from graphopt.processes.base import ProcessModel
from graphopt.processes.degrees import Degrees
from graphopt.processes.growth import Growth
from graphopt.processes.private import Private
from graphopt.processes.single_edge import SingleEdge
from graphopt.processes.triples import Triples

PROCESSES: dict[str, type[ProcessModel]] = {
    "degrees": Degrees,
    "growth": Growth,
    "private": Private,
    "single_edge": SingleEdge,
    "triples": Triples,
}
"""The class for each value of the setting `process`."""
