import re
import runpy
from glob import glob
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("look_alikes", "770 nodes"),
        ("stand_in", "within_department"),
        ("missing_links", "Valjean"),
        ("label_a_table", r"on (9\d|100)%"),
    ],
)
def test_examples_run(name, printed, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert re.search(printed, capsys.readouterr().out)


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "reference"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text() == page, "run scripts/reference"


def test_the_tutorials_commands_run(cli, tmp_path, monkeypatch):
    """With the quick preset, so that no Ray starts."""
    monkeypatch.chdir(tmp_path)
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    exec(re.search(r"```python\n(.*?)```", tutorial, re.DOTALL)[1], {})
    commands = re.findall(r"^graphopt (.*)", tutorial, re.MULTILINE)
    assert len(commands) > 5
    for command in commands:
        words = [name for word in command.split() for name in glob(word) or [word]]  # noqa: PTH207
        quick = ["--preset", "quick", "--no-report"] * (words[0] in ("fit", "evaluate"))
        assert cli(*words, *quick).status == 0, command


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
