"""What uses a GPU learns there as on the CPU, and its run answers on a machine without one."""

import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs

import graphopt

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

GRAPH = nx.les_miserables_graph()
BRIEF = {"epochs": 2, "updates": 20, "encoder_updates": 0, "start_from": "none"}


def python(code, *words, **environment):
    command = [sys.executable, "-c", f"import graphopt, sys\n{code}", *map(str, words)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def without_gpu(answer, run):
    return python(f"print(graphopt.load(sys.argv[1]).{answer})", run, CUDA_VISIBLE_DEVICES="")


def allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.ray
def test_the_learner_repeats_on_a_gpu_and_leaves_its_generator(local_ray, tmp_path):
    state, before = torch.cuda.get_rng_state(), allocations()
    first, second = (graphopt.fit(GRAPH, tmp_path / run, gpus=1, **BRIEF) for run in "ab")
    assert allocations() > before and torch.equal(torch.cuda.get_rng_state(), state)
    np.testing.assert_equal(first.policy.arrays, second.policy.arrays)
    losses = [row["critic_loss"] for row in first.metrics]
    on_cpu = graphopt.fit(GRAPH, **BRIEF).metrics
    assert losses == pytest.approx([row["critic_loss"] for row in on_cpu], rel=0.5)
    assert without_gpu("generate()[0].number_of_edges()", tmp_path / "a") == "254"


def test_lds_labels_rows_on_a_gpu(tmp_path):
    rows, kinds = make_blobs(150, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    labels = np.where(np.arange(150) < 45, kinds, -1)
    model = graphopt.LDSClassifier(episodes=2).fit(rows, labels, output=tmp_path)
    assert model.report_["device"] == "cuda" and (model.transduction_ == kinds).mean() > 0.98
    assert without_gpu("predict([[0, 0], [8, 0], [0, 8]])", tmp_path) == "[0 1 2]"


def test_embed_and_vgae_score_on_a_gpu_as_on_the_cpu():
    graph, scores, used = nx.connected_watts_strogatz_graph(400, 10, 0.05, seed=0), {}, {}
    for device in ("cuda", "cpu"):
        before = allocations()
        metrics = graphopt.evaluate(graph, methods="embed", device=device, gpus=0).metrics
        scores[device], used[device] = metrics.loc[["embed", "VGAE"], "auc"], allocations() > before
    assert used == {"cuda": True, "cpu": False}
    assert list(scores["cuda"]) == pytest.approx(list(scores["cpu"]), abs=3)
    assert scores["cuda"].min() > 85


@pytest.mark.ray
def test_device_cpu_does_not_start_cuda():
    code = f"""
import networkx, torch
graph = networkx.les_miserables_graph()
graphopt.fit(graph, device="cpu", **{BRIEF}).predict(top=3, method="embed")
print(torch.cuda.is_initialized())
"""
    assert python(code) == "False"
