"""The report on a fitted knowledge graph."""

from pathlib import Path

from graphopt.graph_data.metrics.triple_patterns import PATTERNS
from graphopt.models.knowledge import KnowledgeModel
from graphopt.reports.page import Page, Section, learning_curves


def page(folder: Path, model: KnowledgeModel | None = None) -> Page:
    """Build the report on `folder`."""
    model = model or KnowledgeModel.load(folder)
    table, summary = model.verdict_samples[1], model.summary()
    assert table is not None
    ours, control = table.loc[list(PATTERNS), ["error", "control_error"]].mean()
    sentences = [
        "The graph has {entities:,} entities, {relations:,} relations and {triples:,} "
        "triples.".format(**summary),
        "In one synthetic graph, the rates of relation patterns, such as inverse edges and closed "
        f"2-paths, have a mean error of {ours:.1f} percentage points. The control, which shuffles "
        f"the real tails, has {control:.1f}. The synthetic graph contains "
        f"{table['mean']['overlap']:.1f}% of the real triples.",
        "The model was given {given}. It was trained for {epochs} epochs of SAC. To measure how "
        "well it completes triples, use graphopt evaluate.".format(**summary),
        table.attrs["note"],
    ]
    shown = table[["real", "mean", "error", "control", "control_error"]]
    shown = shown.rename(index=lambda name: name.replace("_", " "), columns={"mean": "generated"})
    title = f"Knowledge graph {folder.resolve().name}"
    return Page(title, Section("Result", sentences, shown), [learning_curves(model.metrics, [])])
