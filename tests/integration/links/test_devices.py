"""The `device` setting, on a machine that only claims to have a GPU or that has none."""

import json

import networkx as nx
import pandas as pd
import pytest
import torch

import graphopt
from graphopt.link_models.pairs import embedding, vgae
from graphopt.link_models.triples import embedding as complex_embedding
from graphopt.link_models.triples.trainer import Trainer
from graphopt.processes.settings import FitSettings

FACTS = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(60)]
SMALL = {"preset": "quick", "embedding_size": 4, "embedding_epochs": 1}


def claim_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


def test_cpu_keeps_embed_and_vgae_off_a_gpu_also_after_loading(monkeypatch, tmp_path):
    claim_gpus(monkeypatch, 1)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", None)  # A call would start CUDA.
    for module in (embedding, vgae):
        monkeypatch.setattr(module, "EPOCHS", 2)
    graph = nx.karate_club_graph()
    result = graphopt.evaluate(graph, methods="embed", device="cpu")
    assert {"embed", "VGAE"} <= set(result.metrics.index)
    graphopt.fit(graph, tmp_path / "run", preset="quick", device="cpu")
    assert len(graphopt.load(tmp_path / "run").predict(top=3, method="embed")) == 3
    assert not torch.cuda.is_initialized()


@pytest.mark.parametrize("data", [FACTS, nx.karate_club_graph()])
def test_a_missing_gpu_is_refused_before_anything_is_written(data, monkeypatch, tmp_path):
    claim_gpus(monkeypatch, 0)
    with pytest.raises(graphopt.InputError, match="no GPU 'cuda'"):
        graphopt.fit(data, tmp_path / "run", preset="quick", device="cuda")
    assert not list(tmp_path.iterdir())


def test_a_run_from_a_gpu_opens_and_resumes_without_one(monkeypatch, tmp_path):
    asked, run = [], tmp_path / "run"

    def on_cpu(entities, relations, penalty, device):
        asked.append(str(device))
        return Trainer(entities, relations, penalty, torch.device("cpu"))

    monkeypatch.setattr(complex_embedding, "Trainer", on_cpu)
    claim_gpus(monkeypatch, 2)
    for device in ("cpu", "auto"):
        graphopt.fit(FACTS, device=device, **SMALL)
    answers = graphopt.fit(FACTS, run, device="cuda:1", **SMALL).complete(("p0", "married_to", "?"))
    assert asked == ["cpu", "cuda", "cuda:1"]
    assert json.loads((run / "run.json").read_text())["settings"]["device"] == "cuda:1"

    claim_gpus(monkeypatch, 0)
    for model in (graphopt.load(run), graphopt.fit(FACTS, run, resume=True, **SMALL)):
        assert model.settings.device == "auto"
        pd.testing.assert_frame_equal(model.complete(("p0", "married_to", "?")), answers)


def test_the_learners_follow_the_device():
    assert [FitSettings(device=name).gpus for name in ("auto", "cpu", "cuda")] == [0, 0, 1]
    assert FitSettings(device="cuda", gpus=0.5).gpus == 0.5
    with pytest.raises(graphopt.InputError, match="device=cpu uses no GPU"):
        graphopt.fit(nx.karate_club_graph(), device="cpu", gpus=1)
    with pytest.raises(graphopt.InputError, match="choose from auto, cpu, cuda"):
        graphopt.fit(nx.karate_club_graph(), device="gpu")
