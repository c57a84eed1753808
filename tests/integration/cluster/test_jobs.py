"""A head with the Jobs server, and further nodes, on loopback."""

import json
import math
import os
import re
import shlex
import sys
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest

import graphopt
from benchmarks.local_cluster import free_port, local_cluster
from graphopt import jobs as client
from graphopt.cli import build_app
from graphopt.cli.words import parse_training
from graphopt.cluster import archives, resources
from graphopt.cluster.jobs import Jobs
from graphopt.cluster.resources import Request
from graphopt.cluster.session import ray_session
from graphopt.graph_data.io.reading import read_input
from graphopt.models.fitting import FitRequest, fit_model

pytestmark = pytest.mark.ray

BRIEF = ["--no-report", "--set", "updates=5", "--set", "encoder_updates=0"]


@pytest.fixture(scope="module")
def cluster():
    port = free_port()
    with local_cluster() as nodes, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("no_proxy", "127.0.0.1")
        nodes.add_node(
            num_cpus=0,
            dashboard_agent_listen_port=0,
            include_dashboard=True,
            dashboard_host="127.0.0.1",
            dashboard_port=port,
        )
        nodes.url = f"http://127.0.0.1:{port}"
        yield nodes


@pytest.fixture
def add_node(cluster):
    """Add nodes for one test, so that each test finds the head alone."""
    yield cluster.add_node
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node, allow_graceful=False)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A user's folder, with a module that would hide ours if it were sent along."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.py").write_text("raise SystemExit('the whole folder was sent')")
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / 'Zoë\'s "club" $HOME.txt', data=False)
    return next(tmp_path.glob("*.txt")).name


def test_a_job_labels_a_table_and_its_run_comes_back(cluster, cli, desk):
    rows = [f"{row % 2 * 9 + row / 10},{'ab'[row % 2] if row < 12 else ''}" for row in range(30)]
    Path("my rows.csv").write_text("\n".join(["size,label", *rows]))
    command = ["lds", "my rows.csv", "-o", "my run", "--no-report", "--set", "folds=2"]
    command += ["--set", "episodes=1", "--set", "inner_steps=40", "--set", "trees=10"]
    outcome = cli("submit", "--address", cluster.url, "--", *command)
    assert outcome.status == 0, outcome.out
    assert "".join(graphopt.load("my run").transduction_) == "ab" * 15


def test_a_job_fits_a_graph_with_its_objective_and_its_run_comes_back(cluster, cli, desk):
    command = ["fit", desk, "-o", "my run", "--set", "epochs=2", "--set", "sweeps=8", *BRIEF]
    Path("sent.py").write_text("def ring(graph):\n    return len({*graph[0]} & {*graph[1]})")
    outcome = cli("submit", "--address", cluster.url, "--", *command, "--objective", "sent:ring")
    assert outcome.status == 0, outcome.out
    assert "epoch 2/2" in outcome.out
    model = graphopt.load("my run")
    assert [math.isfinite(row["reward_loss"]) for row in model.metrics] == [True, True]
    assert model.generate(objective="sent:ring")[0].number_of_edges() == 78


@pytest.mark.drill
def test_a_job_is_stopped_fetched_and_resumed(cluster, cli, desk, monkeypatch):
    monkeypatch.setattr(archives, "PART_BYTES", 2**16)  # The checkpoint goes back in several.
    server = ("--address", cluster.url)
    command = ["fit", desk, "-o", "my run", "--set", "epochs=60", *BRIEF]
    name = cli("submit", *server, "--no-wait", "--", *command).out.strip()
    deadline = time.monotonic() + 600
    while "epoch 6/60" not in cli("job", "logs", name, *server).out:
        assert cli("job", "status", name, *server).out.strip() in ("PENDING", "RUNNING")
        assert time.monotonic() < deadline
        time.sleep(0.3)
    assert cli("job", "stop", name, *server).out.strip() == "STOPPED"
    assert cli("job", "fetch", name, *server).status == 0
    assert not Path("my run/run.json").exists()

    resumed = cli("submit", *server, "--", *command, "--resume")
    assert resumed.status == 0, resumed.out
    assert "Resuming from epoch" in resumed.out
    model = graphopt.load("my run")
    assert [row["epoch"] for row in model.metrics] == list(range(1, 61))
    assert len(model.predict(top=3, method="policy")) == 3


def test_a_uri_is_sent_as_typed_and_a_file_as_a_path():
    data, output = "s3://KEY:SECRET@bucket/rows.csv?region=x", "file:///shared/sweep"
    words = ["sweep", "lds", data, f"-o{output}", "--space=s3://bucket/a.yaml", "--edges", "e.csv"]
    command = parse_training(build_app(), words)
    files = ["--edges", Path("e.csv"), "--space", "s3://bucket/a.yaml"]
    assert (command.words, command.output) == (["sweep", "lds", data, *files], output)


def test_builtin_is_no_file_to_send():
    words = ["fit", "edges.txt", "-o", "run", "--start-from"]
    assert "builtin" in parse_training(build_app(), [*words, "builtin"]).words
    assert Path("earlier") in parse_training(build_app(), [*words, "earlier"]).words


@pytest.mark.drill
def test_a_plain_ray_job_joins_the_cluster_and_returns_its_failure(cluster, add_node, cli, desk):
    from ray.job_submission import JobSubmissionClient

    add_node(num_cpus=2)
    Path(desk).rename("club.txt")
    command = f"graphopt fit {Path('club.txt').resolve()} -o {Path('run').resolve()} --runners 3"
    name = JobSubmissionClient(cluster.url).submit_job(entrypoint=f"{command} {' '.join(BRIEF)}")
    followed = cli("job", "logs", name, "--follow", "--address", cluster.url)
    assert followed.status == 1
    assert "need 3 CPUs, and the cluster has 2. It did not scale up" in followed.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("generate run -o out", "one of these commands"),
        ("fit missing.tsv -o run", "missing.tsv does not exist"),
        ("fit cluster.py", "with -o"),
        ("sweep fit cluster.py -o cluster.py", "would replace the input"),
    ],
)
def test_a_bad_command_is_refused_before_it_is_sent(cluster, cli, desk, words, message):
    outcome = cli("submit", "--address", cluster.url, "--", *words.split())
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_too_much_data_is_refused_with_the_way_round(cluster, cli, desk):
    os.truncate(desk, 501 * 2**20)
    assert "give its URI" in cli("submit", "--address", cluster.url, "--", "fit", desk, "-orun").err


def test_a_wrong_token_or_id_is_a_message(cluster, cli, monkeypatch):
    from ray._raylet import AuthenticationTokenLoader

    assert "does not exist" in cli("job", "status", "nothing", "--address", cluster.url).err
    with monkeypatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "0" * 64)
        AuthenticationTokenLoader.instance().reset_cache()
        outcome = cli("job", "status", "nothing", "--address", cluster.url)
    AuthenticationTokenLoader.instance().reset_cache()
    assert "RAY_AUTH_TOKEN" in outcome.err


@pytest.mark.drill
def test_a_run_outlives_the_node_of_a_runner(cluster, add_node, tmp_path):
    add_node(num_cpus=2)
    spare = [add_node(num_cpus=4)]
    settings = {"runners": 3, "epochs": 4, "updates": 5, "encoder_updates": 0}

    def remove_node(row):
        if row["epoch"] == 2 and spare:
            cluster.remove_node(spare.pop(), allow_graceful=False)

    request = FitRequest(tmp_path, overrides=settings | {"reward": "distance"})
    request = replace(request, address=cluster.address, on_epoch=remove_node)
    fit_model(read_input(nx.karate_club_graph()), request)
    lines = (tmp_path / "metrics.jsonl").read_text().splitlines()
    assert not spare
    assert [json.loads(line)["epoch"] for line in lines] == [1, 2, 3, 4]


@pytest.mark.drill
def test_a_job_pretrains_on_a_folder_of_graphs(cluster, add_node, cli, desk):
    add_node(num_cpus=2)
    Path("graphs/folder").mkdir(parents=True)
    Path(desk).rename("graphs/club.txt")
    nx.write_edgelist(nx.wheel_graph(20), "graphs/folder/edges.tsv", data=False)
    command = ["pretrain", "graphs", "-o", "run", "--set", "epochs=1", *BRIEF]
    outcome = cli("submit", "--address", cluster.url, "--", *command)
    assert outcome.status == 0, outcome.out
    assert graphopt.load("run").graphs == ["club", "folder"]


IN_A_JOB = """
import os
from graphopt.cluster import resources
from graphopt.cluster.session import job_session

resources.GROWTH_SECONDS = 0
with job_session():
    print(f"visible={os.environ.get('CUDA_VISIBLE_DEVICES')!r}")
    print(f"halves={resources.count_slots({'GPU': 0.5})}")
    resources.Request(learners=2, gpus=1).check_cluster()
"""


def test_gpus_are_counted_by_node_and_a_command_keeps_to_its_own(cluster, add_node, monkeypatch):
    import ray
    from ray.job_submission import JobSubmissionClient

    for _ in range(2):
        add_node(num_cpus=1, num_gpus=1, dashboard_agent_listen_port=0)
    server, command = JobSubmissionClient(cluster.url), shlex.join(["python", "-c", IN_A_JOB])
    code = {"env_vars": {"PYTHONPATH": str(Path(graphopt.__file__).parents[1])}}
    names = [
        server.submit_job(entrypoint=command, entrypoint_num_gpus=gpus, runtime_env=code)
        for gpus in (0.5, None)
    ]
    monkeypatch.setattr(resources, "GROWTH_SECONDS", 0)
    with ray_session(cluster.address, request=Request(runners=2, learners=2, gpus=0.6)):
        with pytest.raises(graphopt.InputError, match="add GPU nodes"):
            Request(learners=3, gpus=0.6).check_cluster()
        with pytest.raises(graphopt.InputError, match="--learners 1"):
            Request(gpus=1).check_cluster()
        # A command line may hold a secret, so Ray is not told it.
        entrypoints = {job["JobID"]: job["Entrypoint"] for job in ray._private.state.jobs()}
        assert entrypoints[ray.get_runtime_context().get_job_id()] == "graphopt"

    jobs = Jobs(cluster.url)
    assert [jobs.wait(name).status for name in names] == ["FAILED", "SUCCEEDED"]
    holding, plain = map(jobs.logs, names)
    assert "visible='0'\nhalves=3" in holding and "leave --driver-gpus out" in holding
    assert "visible=''\nhalves=4" in plain


def test_a_job_neither_shows_nor_keeps_a_secret(cluster, cli, desk):
    output = "nowhere://KEY:hunter2@host/run?token=hunter2"
    outcome = cli("submit", "--address", cluster.url, "--", "fit", desk, "-o", output)
    assert "Cannot open nowhere://host/run" in outcome.out
    name = re.search(r"Submitted (\S+)", outcome.err)[1]
    fetched = cli("job", "fetch", name, "--address", cluster.url)
    assert "writes to nowhere://host/run," in fetched.err
    assert "hunter2" not in f"{outcome} {fetched} {Jobs(cluster.url).info(name)}"
    assert not list(Path(cluster.head_node.get_session_dir_path()).rglob("graphopt_part_*/part"))


def test_a_sample_is_sent_with_its_nodes(tmp_path):
    for name in ("graph-1.tsv", "graph-10.tsv", "nodes-1.tsv", "nodes-10.tsv", "notes.txt"):
        (tmp_path / name).touch()
    sent = client._input_files(tmp_path / "graph-1.tsv", "input-1/graph-1.tsv")
    assert sorted(sent) == ["input-1/graph-1.tsv", "input-1/nodes-1.tsv"]
