"""A user's objective, and a run as a Gymnasium env."""

import json
import pickle
import runpy
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import graphopt
from graphopt.common.modules import own_files
from graphopt.envs.revision.objective import UserObjective

EXAMPLES = Path(__file__).parents[2] / "examples"
robustness = runpy.run_path(str(EXAMPLES / "robustness.py"))["robustness"]
GRAPH = nx.convert_node_labels_to_integers(nx.Graph(nx.les_miserables_graph().edges))
QUICK = {"preset": "quick", "sweeps": 16}
BRIEF = ["--no-report", *(f"--set={one}" for one in ("epochs=3", "updates=2", "sweeps=4"))]
MODULE = """
import os
calls = 0

def span(graph):
    return sum(abs(u - v) for u, v in graph.edges)

def other(graph):
    return 0

def breaks(graph):
    if os.path.exists({flag!r}):
        raise KeyError("worn out")
    return span(graph)

def later(graph):
    global calls
    calls += 1
    return 0 if calls == 1 else float("nan")
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A user's folder, with a graph and a module of objectives."""
    monkeypatch.chdir(tmp_path)
    nx.write_edgelist(GRAPH, "edges.txt", data=False)
    Path("scores.py").write_text(MODULE.format(flag=str(tmp_path / "broken")))
    yield
    sys.modules.pop("scores", None)


@pytest.fixture(scope="module")
def plain():
    return graphopt.fit(GRAPH, **QUICK)


def test_the_example_raises_its_objective(plain, capsys):
    runpy.run_path(str(EXAMPLES / "robustness.py"), run_name="__main__")
    real, *samples = (float(line.split()[1]) for line in capsys.readouterr().out.splitlines())
    assert min(samples) > 1.1 * max(real, *map(robustness, plain.generate(3)))


def test_the_calls_are_bounded_and_their_units_do_not_matter():
    calls = []

    def scaled(graph):
        calls.append(1)
        return 1024 * robustness(graph)

    small, large = (
        graphopt.fit(GRAPH, objective=one, **QUICK).generate(anonymous=False)[0]
        for one in (robustness, scaled)
    )
    assert nx.utils.edges_equal(small.edges, large.edges)
    assert dict(large.degree) == dict(GRAPH.degree)
    assert 100 < len(calls) <= 1 + 10 * QUICK["sweeps"]


def test_it_acts_at_other_sizes_and_with_targets(plain):
    model = graphopt.fit(GRAPH, objective=robustness, **QUICK)
    for options in ({"nodes": 100}, {"target": {"clustering": "x0.8"}}):
        ours, theirs = (one.generate(**options)[0] for one in (model, plain))
        assert robustness(ours) > robustness(theirs)


def test_it_acts_given_nothing_and_an_export_needs_it_again(tmp_path):
    options = {"given": "nothing", "cloning_updates": 20, **QUICK}
    model = graphopt.fit(GRAPH, objective=robustness, **options)
    model.export(tmp_path)
    export = graphopt.load(tmp_path)
    with pytest.raises(graphopt.InputError, match="name it again"):
        export.generate()
    model.objective = None
    assert robustness(export.generate(objective=robustness)[0]) > robustness(model.generate()[0])


def test_a_run_stores_the_name_and_never_imports_it(desk, cli):
    fit = ["fit", "edges.txt", "-o", "run", "--preset", "quick", "--set", "sweeps=8"]
    assert "objective: scores:span" in cli(*fit, "--objective", "scores:span").out
    assert "scores:span has a mean of" in Path("run/report.html").read_text()
    assert json.loads(Path("run/run.json").read_text())["objective"] == "scores:span"
    span = sys.modules.pop("scores").span

    model = graphopt.load("run")
    model.predict(top=1, method="policy")
    assert "no samples" in cli("report", "run").err  # The report includes `explain`.
    for words in (["generate", "run", "-o", "samples"], ["audit", "run"]):
        assert "--objective scores:span" in cli(*words).err
        assert "not scores:other" in cli(*words, "--objective", "scores:other").err
    for use in (model.verdict, lambda: graphopt.make_env("run")):
        with pytest.raises(graphopt.InputError, match="name it again"):
            use()
    assert "scores" not in sys.modules and not Path("samples").exists()

    printed = cli("generate", "run", "-o", "samples", "--objective", "scores:span").out
    assert printed.split("\n")[0].split()[-3:] == ["objective", "overlap", "%"]
    (record,) = model.write_samples("more", objective=span)
    assert record["objective"] == span(model.generate(objective=span)[0])
    assert cli("audit", "run", "-n", 1, "--objective", "scores:span").status == 0
    assert "edges" in model.verdict(objective="scores:span").kept

    for again in ([], ["--objective", "scores:other"]):
        assert "begun with --objective scores:span" in cli(*fit, "--resume", *again).err
    assert cli(*fit, "--resume", "--no-report", "--objective", "scores:span").status == 0


def test_a_run_without_one_takes_none_later(plain, tmp_path):
    with pytest.raises(graphopt.InputError, match="without an objective"):
        plain.generate(objective=robustness)
    graphopt.fit(GRAPH, tmp_path, **QUICK)
    with pytest.raises(graphopt.InputError, match="begun with no objective"):
        graphopt.fit(GRAPH, tmp_path, resume=True, objective=robustness, **QUICK)


@pytest.mark.parametrize("value", [np.nan, -np.inf, None, "1", [1], 1j, 10**400])
def test_only_a_finite_number_is_a_score(value):
    with pytest.raises(graphopt.GraphOptError, match=r"objective .*<lambda> returned"):
        graphopt.fit(GRAPH, objective=lambda graph: value, **QUICK)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scores", "MODULE:FUNCTION"),
        ("absent:span", "No module named 'absent'"),
        ("scores:absent", "no attribute 'absent'"),
        ("scores:calls", "not a function"),
        ("scores:later", "scores:later returned nan"),
    ],
)
def test_a_bad_objective_is_one_clear_error(desk, cli, name, message):
    outcome = cli("fit", "edges.txt", "-o", "run", "--preset", "quick", "--objective", name)
    assert outcome.status == 1 and message in outcome.err


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (GRAPH, {"sweeps": 0}),
        (GRAPH, {"preset": "paper"}),
        ([GRAPH, GRAPH], {"given": "nothing"}),
        ([(f"e{u}", f"r{u % 2}", f"e{v}") for u, v in GRAPH.edges], {}),
    ],
)
def test_it_is_refused_where_nothing_is_revised(data, options):
    with pytest.raises(graphopt.InputError, match="--objective acts while"):
        graphopt.fit(data, objective=robustness, **options)


def test_threads_call_it_one_at_a_time():
    busy = threading.Lock()

    def alone(graph):
        assert busy.acquire(blocking=False)
        time.sleep(0.01)
        busy.release()
        return 1

    original = UserObjective.of(alone)
    objective = pickle.loads(pickle.dumps(original))  # Within a process, even a lock survives.
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(objective, [2] * 4, [np.array([[0, 1]])] * 4)) == 4


def test_it_reaches_a_worker_that_lacks_its_module(desk):
    sent = pickle.dumps(UserObjective.of("scores:span"))
    Path("scores.py").unlink()
    code = (
        "import numpy, pickle, sys; print(pickle.load(sys.stdin.buffer)(4, numpy.array([[0, 3]])))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).strip() == b"3.0"


def test_a_job_takes_only_the_users_own_module(desk):
    Path("mine").mkdir()
    for name in ("__init__", "scores", "private"):
        Path(f"mine/{name}.py").touch()
    assert [*own_files("mine.scores:span")] == ["mine/__init__.py", "mine/scores.py"]
    assert own_files("networkx:transitivity") == {}


@pytest.mark.ray
def test_a_failure_in_training_leaves_the_last_checkpoint(desk, cli, local_ray, monkeypatch):
    fit = ["fit", "edges.txt", "-o", "run", "--objective", "scores:breaks", *BRIEF]
    with monkeypatch.context() as patch:
        patch.setattr(
            "graphopt.runs.checkpoints.checkpoint_written",
            lambda: Path("run/checkpoint/state.safetensors").exists() and Path("broken").touch(),
        )
        failed = cli(*fit)
    assert "Error: The objective scores:breaks raised KeyError: 'worn out'" in failed.err
    assert "Traceback" not in failed.err and not Path("run/run.json").exists()
    Path("broken").unlink()
    resumed = cli(*fit, "--resume")
    assert resumed.status == 0 and "Resuming from epoch 1" in resumed.err


@pytest.mark.ray
def test_a_failure_on_a_remote_runner_is_the_same_error(desk, cli, local_ray):
    fit = ["fit", "edges.txt", "-o", "run", "--objective", "scores:later", "--runners", 1]
    failed = cli(*fit, *BRIEF)
    assert "Error: The objective scores:later returned nan" in failed.err
    assert not Path("run/run.json").exists()


def episode(env, action):
    env.reset(seed=0)
    steps = [env.step(np.full(env.action_space.shape, action)) for _ in range(env.process.steps)]
    return sum(step[1] for step in steps), steps[-1][-1]


def test_the_env_passes_the_checker_and_rewards_likeness(plain, tmp_path):
    plain.save(tmp_path)
    check_env(env := graphopt.make_env(tmp_path))
    assert episode(env, 0)[0] == episode(graphopt.make_env(plain), 0)[0] > episode(env, -1)[0]
    with pytest.raises(graphopt.InputError, match="from `fit`"):
        graphopt.make_env(GRAPH)


def test_the_env_adds_the_objective_to_its_last_reward(plain):
    env = graphopt.make_env(graphopt.fit(GRAPH, objective=robustness, **QUICK))
    total, info = episode(env, 0)
    assert total == pytest.approx(episode(graphopt.make_env(plain), 0)[0] + info["objective"])


@pytest.mark.parametrize("kind", ["graph", "knowledge"])
def test_a_stored_run_gives_an_env(kind):
    check_env(graphopt.make_env(Path(__file__).parent / "stored/format-3" / kind))


@pytest.mark.ray
def test_the_ppo_example_trains(plain, tmp_path, local_ray, monkeypatch):
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path))
    plain.save(tmp_path / "run")
    (first,) = runpy.run_path(str(EXAMPLES / "ppo.py"))["train"](str(tmp_path / "run"), 1)
    assert -np.inf < first < 0
