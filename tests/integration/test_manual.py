"""Run the code blocks of the README, the tutorial and every guide, in order, as a reader would.

A `text` block shows what the block before it printed. Its first line must still be printed,
apart from the numbers, so that a changed message or column shows up here.
"""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import ray
import typer
import yaml

from graphopt.cli import build_app
from graphopt.cluster.sweep_space import parse_space
from graphopt.lds.settings import LDSSettings
from graphopt.models.database_fitting import read_tables

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/guides/*.md"))]
MAKE_DATA = runpy.run_path(str(ROOT / "examples/make_data.py"))["write_all"]

RAY_COMMANDS = {"pretrain", "sweep", "submit", "job"}
"""A block with one of these is only parsed. Other tests run them on a real Ray."""


def code_blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_in(block):
    """Return the words of each command in a shell block."""
    lines = re.split(r"\n|&&", block.replace("\\\n", " "))
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def parse(words):
    """Check the words after `graphopt` against the real command line, and run nothing."""
    command = typer.main.get_command(build_app())
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    values = command.make_context(command.name, list(words)).params
    if command.name == "submit":
        parse(values["words"])


def faster_options(words):
    """Return the options that keep a command from starting Ray, and that shorten it."""
    if words[0] == "lds":
        return ["--no-report", "--set", "trees=20", "--set", "episodes=1"]
    if words[0] not in ("fit", "evaluate"):
        return []
    short_cloning = ["--set", "cloning_updates=100"] if "nothing" in words else []
    return ["--preset", "quick", "--no-report", *short_cloning]


def lds_setting(name, value):
    return getattr(LDSSettings(**{name: value}), name)


def without_numbers(text):
    return " ".join(re.sub(r"\d[\d.,]*", "0", text).split())


@pytest.fixture
def run_command(cli, monkeypatch):
    """Run one command, and return what it printed."""

    def run(words):
        program = words[0]
        rest = [name for word in words[1:] for name in expand(word)]
        if program == "graphopt":
            outcome = cli(*rest, *faster_options(rest))
            assert outcome.status == 0, f"{shlex.join(words)}\n{outcome.err}"
            return outcome.out + outcome.err
        if program.startswith("scripts/"):  # These install graphopt or start this test.
            assert (ROOT / program).is_file()
        elif program == "python":
            monkeypatch.setattr(sys, "argv", rest)
            runpy.run_path(str(ROOT / rest[0]), run_name="__main__")
        elif program == "cd":
            monkeypatch.chdir(*rest)
        elif words != ["source", ".venv/bin/activate"]:
            return subprocess.check_output([program, *rest], text=True)
        return ""

    def expand(word):
        return sorted(map(str, Path().glob(word))) if "*" in word else [word]

    return run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, run_command, tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("An example started Ray."))
    monkeypatch.chdir(tmp_path)
    if page.parent.name == "guides":
        MAKE_DATA(tmp_path)
    assert code_blocks(page)
    printed = ""
    for language, block in code_blocks(page):
        if language == "sh":
            commands = commands_in(block)
            if any(words[0] == "graphopt" and words[1] in RAY_COMMANDS for words in commands):
                for program, *words in commands:
                    assert program == "graphopt"
                    parse(words)
            else:
                printed = "".join(map(run_command, commands))
        elif language == "text":
            assert without_numbers(block.splitlines()[0]) in without_numbers(printed), printed
        elif language == "python":
            exec(block, {})
        elif language == "yaml" and page.stem == "databases":
            inferred = read_tables("shop.sqlite", yaml.safe_load(block))
            assert inferred.tables["album"].links[0].table == "genre"
        else:
            assert language == "yaml", f"No test runs a block of {language or 'no language'}."
            parse_space(yaml.safe_load(block), lds_setting)


def test_parsing_refuses_an_unknown_option_even_after_submit():
    with pytest.raises(typer.TyperException, match="--runers"):
        parse(shlex.split("submit --address URL -- sweep fit novel.csv -o run --runers 2"))


def test_the_tutorial_and_the_guides_can_share_one_folder():
    """No example stops because another page has already written its output."""
    blocks = [block for page in PAGES[1:] for _, block in code_blocks(page)]
    outputs = re.findall(r" -o (\S+)", "".join(blocks))
    assert sorted(outputs) == sorted(set(outputs))


def test_the_demos_commands_parse():
    commands = re.findall(r"^show graphopt (.*)", (ROOT / "scripts/demo").read_text(), re.MULTILINE)
    assert commands
    for command in commands:
        parse(shlex.split(command))


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_outside_the_site_lead_somewhere(name):
    """MkDocs checks the links of every other page."""
    for target in re.findall(r"]\((?!http|#)([^)#]+)", (ROOT / name).read_text()):
        assert (ROOT / target).exists(), target
