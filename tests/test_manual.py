import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("look_alikes", "770 nodes"),
        ("missing_links", "Valjean"),
        ("label_a_table", r"on (9\d|100)%"),
    ],
)
def test_examples_run(name, printed, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert re.search(printed, capsys.readouterr().out)


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "settings-page"))["page"]()
    assert (ROOT / "docs" / "settings.md").read_text() == page, "run scripts/settings-page"


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
