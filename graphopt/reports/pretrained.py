"""The report on a pretrained model."""

from pathlib import Path

from graphopt.models.pretrained import PretrainedModel
from graphopt.printing import readable
from graphopt.reports.page import Page, Section, learning_curves

CURVES = (
    "These errors are measured during training, with exploration noise, on each epoch's own "
    "graphs and targets."
)


def page(folder: Path) -> Page:
    """Build the report on `folder`."""
    model = PretrainedModel.load(folder)
    summary = model.summary()
    errors = ", ".join(f"{name} {readable(error)}" for name, error in summary["errors"].items())
    sentences = [
        "One policy was trained on {graphs} graphs, given {given}, for {epochs} epochs. The "
        "policy from epoch {best_epoch} was kept.".format(**summary),
        f"Its mean errors on the graphs used to select it are: {errors.replace('_', ' ')}. Errors "
        "are in % of the real value, but are absolute differences for assortativity.",
        f"This command made it: {model.command}",
    ]
    sections = [
        learning_curves(model.metrics, [CURVES]),
        Section("Graphs", [", ".join(model.graphs)]),
    ]
    return Page(f"Pretrained model {folder.resolve().name}", Section("Result", sentences), sections)
