"""The report on a private run. Like the run, it is made from the noisy measurements alone."""

import pandas as pd

from graphopt.graph_data.metrics.statistics import statistics
from graphopt.models.graph import GraphModel
from graphopt.processes.private import MEASURED
from graphopt.reports.page import Page, Section

GUARANTEE = (
    "This run is differentially private for one edge, with epsilon {epsilon:g}. Its folder and any "
    "number of its samples may be handed over. The guarantee does not cover the list of nodes or a "
    "node's whole set of ties, and each further fit of the same data spends its epsilon again."
)


def spending(privacy: dict) -> pd.DataFrame:
    """Return what a private fit spent on each measurement."""
    return pd.DataFrame({"epsilon": privacy["spent"], "measured": MEASURED})


def private_page(title: str, model: GraphModel, privacy: dict) -> Page:
    """Show the budget, and one sample beside the measurements."""
    (sample,) = model.samples(1, seed=0)
    measured = {name: privacy[f"noisy_{name}"] for name in ("edges", "triangles")}
    table = pd.DataFrame({"sample": statistics(sample) if sample.m else {}, "noisy": measured})
    sentence = "Samples cannot be compared with the real graph here, since that would reveal it."
    result = Section("Result", [GUARANTEE.format(**privacy)], spending(privacy))
    return Page(title, result, [Section("A sample", [sentence], table)])
