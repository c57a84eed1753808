import json
import re
import shutil
import uuid

import networkx as nx
import pytest
from pyarrow import fs

import graphopt
from graphopt.cluster import storage
from graphopt.common.uris import download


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
    assert "Cannot open nowhere://bucket/run" in fit("nowhere://bucket/run").err


def test_a_failed_upload_keeps_the_old_run_and_the_new(fit, bucket, monkeypatch):
    def fail_late(source, destination, **systems):
        if "destination_filesystem" in systems and source.endswith("run.json"):
            raise OSError("The connection was reset")
        copy(source, destination, **systems)

    fit(f"{bucket}/run")
    copy = fs.copy_files
    monkeypatch.setattr(fs, "copy_files", fail_late)
    outcome = fit(f"{bucket}/run", "--overwrite", "--seed", 1)
    kept = re.search(r"The result was saved locally in (.*)\.", outcome.err)[1]
    assert (outcome.status, seed_at(f"{bucket}/run"), graphopt.load(kept).seed) == (1, 0, 1)
    shutil.rmtree(kept)


def test_the_second_of_two_writers_gives_way(fit, bucket):
    fit(f"{bucket}/run")
    with (
        pytest.raises(graphopt.GraphOptError, match="another writer"),
        storage.mirrored(f"{bucket}/run") as local,
    ):
        fit(f"{bucket}/run", "--overwrite", "--seed", 11)
        (local / "run.json").write_text("late")
    assert seed_at(f"{bucket}/run") == 11


def test_an_input_can_be_a_uri_and_errors_call_it_that(fit, bucket, cli, tmp_path):
    fit(f"{bucket}/run")
    assert cli("generate", f"{bucket}/run", "-o", f"{bucket}/samples").status == 0
    sample = f"{bucket}/samples/graph-0.tsv"
    compared = json.loads(cli("compare", tmp_path / "club.txt", sample, "--json").out)
    assert compared[sample]["edges"] == graphopt.read(sample).m == 78
    assert graphopt.load(f"{bucket}/run").graph.m == 78
    assert f"{bucket}/none.tsv does not exist" in cli("compare", sample, f"{bucket}/none.tsv").err
    assert f"{bucket}/samples" in cli("explain", f"{bucket}/samples").err
    assert "would replace the input" in cli("fit", sample, "-o", f"{bucket}/samples").err


def test_a_checkpoint_reaches_the_uri_while_the_fit_goes_on(fit, bucket, monkeypatch):
    def look_and_write(model, folder):
        seen.extend(path.name for path in download(f"{bucket}/run").rglob("*.safetensors"))
        return write(model, folder)

    seen, write = [], graphopt.GraphModel.write
    monkeypatch.setattr(graphopt.GraphModel, "write", look_and_write)
    assert fit(f"{bucket}/run").status == 0
    assert len(seen) == 1
