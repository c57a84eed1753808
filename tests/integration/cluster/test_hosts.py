"""A head, three workers and a client, each with its own network stack and disk."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import graphopt
from graphopt.jobs import MOST_BYTES

pytestmark = pytest.mark.ray
drill = pytest.mark.drill

SCRIPT = Path(__file__).parents[3] / "scripts" / "hosts"
SERVER = ("--address", "http://head:8265")
BRIEF = ["--no-report", "--set", "updates=5", "--set", "encoder_updates=0"]
WORKERS = ("worker1", "worker2", "worker3")


class Hosts:
    def __init__(self, folder):
        self.folder, self.desk = folder, folder / "client" / "work"

    def do(self, action, *words):
        command = [SCRIPT, action, self.folder, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def graphopt(self, *words, host="client"):
        return self.do("run", host, "graphopt", *words)

    def begin(self, *command, options=()):
        return self.graphopt("submit", *SERVER, "--no-wait", *options, "--", *command).strip()

    def epochs_logged(self, job, at_least):
        deadline = time.monotonic() + 300
        while True:
            log = self.graphopt("job", "logs", job, *SERVER)
            last = max(map(int, re.findall(r"^epoch (\d+)", log, re.MULTILINE)), default=0)
            if last >= at_least:
                return last
            assert "Error" not in log and time.monotonic() < deadline, log
            time.sleep(1)

    def fetched(self, job, run):
        self.graphopt("job", "logs", job, "--follow", *SERVER)
        self.graphopt("job", "fetch", job, *SERVER)
        return graphopt.load(self.desk / run)

    def with_runner(self):
        found = (host for host in WORKERS if "SingleAgentEnvRunner" in self.processes(host))
        return next(found)

    def processes(self, host):
        own = "[ $(readlink $p/ns/net) = $(readlink /proc/self/ns/net) ]"
        script = f"for p in /proc/[0-9]*; do {own} && cat $p/cmdline; done 2>/dev/null; true"
        return self.do("run", host, "sh", "-c", script)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    probe = ["unshare", "--net", "--mount", "--uts", "ip", "link", "add", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("network namespaces are not allowed here: they need Linux, root and iproute2")
    hosts = Hosts(tmp_path_factory.mktemp("hosts") / "all")
    try:
        hosts.do("up")
        nx.write_edgelist(nx.les_miserables_graph(), hosts.desk / "edges.txt", data=False)
        rows, kinds = make_blobs(90, n_features=4, random_state=0)
        labels = [f"kind {kind}" if number < 45 else "" for number, kind in enumerate(kinds)]
        table = pd.DataFrame(rows, columns=[*"abcd"]).assign(label=labels)
        table.to_csv(hosts.desk / "rows.csv", index=False)
        hosts.truth = np.array([f"kind {kind}" for kind in kinds])
        yield hosts
    finally:
        hosts.do("down")


def fit(output, epochs, *more):
    return ["fit", "edges.txt", "-o", output, "--set", f"epochs={epochs}", *BRIEF, *more]


@pytest.mark.drill
def test_the_output_of_a_driver_on_a_worker_outlives_that_worker(hosts):
    command = ["lds", "rows.csv", "--label", "label", "-o", "labelled", "--no-report"]
    job = hosts.begin(*command, "--set", "episodes=1", options=("--driver-gpus", 1))
    hosts.graphopt("job", "logs", job, "--follow", *SERVER)
    assert (hosts.folder / "worker3" / "home" / "graphopt-jobs" / job / "run.json").exists()
    hosts.do("kill", "worker3")
    hosts.graphopt("job", "fetch", job, *SERVER)
    hosts.do("start", "worker3")
    predicted = pd.read_csv(hosts.desk / "labelled" / "predictions.tsv", sep="\t")
    assert (predicted["label"] == hosts.truth).mean() > 0.9


@drill
def test_both_sweeps_come_back_and_lds_uses_a_gpu_node_without_cpus(hosts):
    quick = ["--trials", 3, "--no-report", "--set"]
    lds = ["sweep", "lds", "rows.csv", "--label", "label", "-o", "lds", "--gpus", 1]
    hosts.graphopt("submit", *SERVER, "--", *lds, *quick, "episodes=1")
    hosts.graphopt("submit", *SERVER, "--", "sweep", *fit("fits", 2), "--trials", 3)
    for sweep in ("lds", "fits"):
        trials = pd.read_csv(hosts.desk / sweep / "trials.tsv", sep="\t")
        assert len(trials) == 3 and "failed" not in set(trials["status"])
        assert graphopt.load(hosts.desk / sweep / "best") is not None


@drill
def test_data_past_rays_upload_limit_is_carried_and_other_data_is_read_by_uri(hosts):
    (folder := hosts.desk / "heavy").mkdir()
    graph = nx.karate_club_graph()
    nx.to_pandas_edgelist(graph).iloc[:, :2].to_csv(folder / "edges.csv", index=False)
    pd.DataFrame({"node": list(graph)}).to_csv(folder / "nodes.csv", index=False)
    features = np.random.default_rng(0).random((34, 10**6), np.float32)
    np.savez(folder / "features.npz", features)
    assert 110 * 2**20 < features.nbytes < MOST_BYTES
    quick = ["--preset", "quick", "--set", "use_features=false", *BRIEF]
    hosts.graphopt("submit", *SERVER, "--", "fit", "heavy", "-o", "carried", *quick)
    np.testing.assert_equal(graphopt.load(hosts.desk / "carried").graph.features, features)

    hosts.graphopt("generate", "carried", "--nodes", 40, "-o", "s3://bucket/samples")
    command = ["fit", "s3://bucket/samples/graph-0.tsv", "-o", "by uri", *quick]
    hosts.graphopt("submit", *SERVER, "--", *command)
    assert graphopt.load(hosts.desk / "by uri").graph.m == round(40 * 78 / 34)


@drill
def test_a_fit_ends_the_same_if_a_worker_is_killed_or_cut_off(hosts):
    if not shutil.which("nft"):
        pytest.skip("nftables is not installed")
    runners = ("--runners", 2, "--set", "updates=100")
    whole = hosts.fetched(hosts.begin(*fit("whole", 40, *runners)), "whole")

    job = hosts.begin(*fit("killed", 40, *runners))
    assert hosts.epochs_logged(job, 2) < 30
    hosts.do("kill", victim := hosts.with_runner())
    killed = hosts.fetched(job, "killed")
    hosts.do("start", victim)

    job = hosts.begin(*fit("cut", 40, *runners))
    assert hosts.epochs_logged(job, 2) < 30
    hosts.do("cut", victim := hosts.with_runner())
    time.sleep(60)
    hosts.do("mend", victim)
    cut = hosts.fetched(job, "cut")
    hosts.do("kill", victim)
    hosts.do("start", victim)
    for model in (killed, cut):
        print("The longest epoch took", max(row["seconds"] for row in model.metrics))
        np.testing.assert_equal(model.policy.arrays, whole.policy.arrays)


@drill
def test_samples_from_the_cluster_equal_those_from_one_machine(hosts):
    hosts.graphopt(*fit("s3://bucket/quick", 0))
    command = ["generate", "s3://bucket/quick", "-n", 100, "-o", "samples"]
    hosts.graphopt(*command)
    hosts.graphopt(*command, "--address", "head:6379", host="head")
    for name in (f"samples/graph-{number}.tsv" for number in range(100)):
        assert (hosts.folder / "head/work" / name).read_text() == (hosts.desk / name).read_text()


@drill
def test_a_fit_resumes_from_its_uri_after_the_drivers_host_is_lost(hosts):
    command = fit("s3://bucket/run", 120, "--resume", "--set", "updates=100")
    job = hosts.begin(*command)
    done = hosts.epochs_logged(job, 70)
    for host in ("head", *WORKERS):  # Ray's workers do not outlive their head.
        hosts.do("kill", host)
    for host in ("head", *WORKERS):
        hosts.do("start", host)
    log = hosts.graphopt("submit", *SERVER, "--", *command)
    first = int(re.search(r"Resuming from epoch (\d+)", log)[1])
    assert "Wrote s3://bucket/run" in log
    script = "import graphopt, json; print(json.dumps(graphopt.load('s3://bucket/run').metrics))"
    rows = json.loads(hosts.do("run", "client", "python", "-c", script))
    assert [row["epoch"] for row in rows] == list(range(1, 121)) and 1 < first < 120
    lost = sum(row["seconds"] for row in rows[first:done])
    print(f"{lost:.0f} s were lost")
    assert lost < 60
