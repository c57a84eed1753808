"""The report on a pretrained model."""

from pathlib import Path

from graphopt.models.pretrained import PretrainedModel
from graphopt.printing import readable
from graphopt.reports.page import Page, Section, learning_curves

CURVES = "The errors are those of the exploring policy, on the graphs and targets of that epoch."


def page(folder: Path) -> Page:
    model = PretrainedModel.load(folder)
    summary = model.summary()
    errors = ", ".join(f"{name} {readable(error)}" for name, error in summary["errors"].items())
    sentences = [
        "One policy was trained on {graphs} graphs, given {given}, for {epochs} epochs. That of "
        "epoch {best_epoch} was kept.".format(**summary),
        f"Its mean errors, on the graphs that it was chosen on: {errors.replace('_', ' ')}. They "
        "are in % of the real value; for assortativity, the plain difference.",
        f"It was made by: {model.command}",
    ]
    sections = [
        learning_curves(model.metrics, [CURVES]),
        Section("Graphs", [", ".join(model.graphs)]),
    ]
    return Page(f"Pretrained model {folder.resolve().name}", Section("Result", sentences), sections)
