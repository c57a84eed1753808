"""The report on a fitted knowledge graph."""

from pathlib import Path

from graphopt.graph_data.metrics.triple_patterns import PATTERNS
from graphopt.models.knowledge import KnowledgeModel
from graphopt.reports.page import Page, Section, learning_curves


def page(folder: Path, model: KnowledgeModel | None = None) -> Page:
    model = model or KnowledgeModel.load(folder)
    table, summary = model.trial[1], model.summary()
    assert table is not None
    ours, control = table.loc[list(PATTERNS), ["error", "control_error"]].mean()
    sentences = [
        "The graph has {entities:,} entities, {relations:,} relations and {triples:,} "
        "triples.".format(**summary),
        "In one synthetic graph, a relation's rates of inverse edges and closed 2-paths are off "
        f"by {ours:.1f} points on average; with the real tails shuffled, by {control:.1f}. "
        f"It shares {table['mean']['overlap']:.1f}% of the real triples.",
        "The model was given: {given}. It had {epochs} epochs of SAC. To measure how well it "
        "completes triples, use graphopt evaluate.".format(**summary),
        table.attrs["note"],
    ]
    shown = table[["real", "mean", "error", "control", "control_error"]]
    shown = shown.rename(index=lambda name: name.replace("_", " "), columns={"mean": "generated"})
    title = f"Knowledge graph {folder.resolve().name}"
    return Page(title, Section("Result", sentences, shown), [learning_curves(model.metrics, [])])
