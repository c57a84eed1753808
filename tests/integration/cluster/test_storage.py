import re
import shutil
import uuid

import networkx as nx
import pytest
from pyarrow import fs

import graphopt
from graphopt.cluster import storage


@pytest.fixture
def fit(cli, tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "club.txt", data=False)
    quick = "--preset", "quick", "--set", "encoder_updates=0", "--no-report"
    return lambda uri, *more: cli("fit", tmp_path / "club.txt", "-o", uri, *quick, *more)


@pytest.fixture
def bucket():
    return f"fsspec+memory://store/{uuid.uuid4().hex}"


def seed_at(uri):
    with storage.mirrored(uri) as local:
        return graphopt.load(local).seed


def test_an_output_can_be_a_uri(fit, bucket, cli, tmp_path):
    for uri in (f"{bucket}/run", (tmp_path / "run").as_uri()):
        assert fit(uri).status == 0
        with storage.mirrored(uri) as local:
            (local / "mine.safetensors").write_text("the user's")
        assert "--overwrite" in fit(uri).err
        assert fit(uri, "--overwrite", "--seed", 1).status == 0
        with storage.mirrored(uri) as local:
            assert graphopt.load(local).seed == 1 and (local / "mine.safetensors").exists()
    links = f"{bucket}/links.tsv"
    assert (
        cli("predict", tmp_path / "run", "--top", 3, "--method", "policy", "-o", links).status == 0
    )
    with storage.mirrored(links) as local:
        assert len(local.read_text().splitlines()) == 4
    assert "Cannot open the output" in fit("nowhere://bucket/run").err


def test_a_failed_upload_keeps_the_old_run_and_the_new(fit, bucket, monkeypatch):
    def fail_late(source, destination, **systems):
        if "destination_filesystem" in systems and source.endswith("run.json"):
            raise OSError("The connection was reset")
        copy(source, destination, **systems)

    fit(f"{bucket}/run")
    copy = fs.copy_files
    monkeypatch.setattr(fs, "copy_files", fail_late)
    outcome = fit(f"{bucket}/run", "--overwrite", "--seed", 1)
    kept = re.search(r"The result is safe in (.*)\.", outcome.err)[1]
    assert (outcome.status, seed_at(f"{bucket}/run"), graphopt.load(kept).seed) == (1, 0, 1)
    shutil.rmtree(kept)


def test_the_second_of_two_writers_gives_way(fit, bucket):
    fit(f"{bucket}/run")
    with (
        pytest.raises(graphopt.GraphOptError, match="another writer"),
        storage.mirrored(f"{bucket}/run") as local,
    ):
        (local / "run.json").write_text("late")
        fit(f"{bucket}/run", "--overwrite", "--seed", 11)
    assert seed_at(f"{bucket}/run") == 11
