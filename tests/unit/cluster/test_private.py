"""Starting the private Ray, with a script in the place of its head."""

import os

import pytest

from graphopt import GraphOptError
from graphopt.cluster import private

HEAD = """
import pathlib, sys, time
tries = pathlib.Path(__file__).with_name("tries")
tries.write_text(tries.read_text() + "x")
if tries.read_text() == "x":
    time.sleep(60)
if len(tries.read_text()) < {works_at}:
    sys.exit("The current node timed out during startup.")
pathlib.Path(sys.argv[2]).write_text("127.0.0.1:1234")
sys.stdin.read()
"""


@pytest.fixture
def head(tmp_path, monkeypatch):
    (tmp_path / "tries").touch()
    monkeypatch.setattr(private, "HEAD", tmp_path / "head.py")
    monkeypatch.setattr(private, "START_SECONDS", 1.5)
    return tmp_path / "head.py"


def test_a_start_that_hangs_or_fails_is_tried_again(head):
    head.write_text(HEAD.format(works_at=3))
    with private.private_ray(1) as reach:
        assert reach().endswith(":1234")


def test_a_ray_that_never_starts_is_explained(head):
    head.write_text(HEAD.format(works_at=9))
    with pytest.raises(GraphOptError, match=r"3 tries.*timed out"), private.private_ray(1) as reach:
        reach()


def test_the_token_is_the_one_that_ray_would_find_or_else_a_new_secret(tmp_path, monkeypatch):
    find = private.process_token.__wrapped__
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    first = find()
    assert len(first) == 64 and os.environ.pop("RAY_AUTH_TOKEN") == first
    assert find() == os.environ.pop("RAY_AUTH_TOKEN") != first and not any(tmp_path.iterdir())

    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray/auth_token").write_text("at home\n")
    (tmp_path / "named").write_text("in a file")
    assert find() == "at home"
    os.environ["RAY_AUTH_TOKEN_PATH"] = str(tmp_path / "named")
    assert find() == "in a file" and "RAY_AUTH_TOKEN" not in os.environ
    os.environ["RAY_AUTH_TOKEN"] = "in a variable"
    assert find() == "in a variable"
