"""Runners, remote learners, faults and jobs: `python -m benchmarks.clusters [PART...]`.

Parts: runners, intake, resume, jobs. Run it through scripts/loopback-only. `resume`
and `intake` need `python -m benchmarks.speed fits large-fits` first.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import graphopt
from benchmarks.cells import DATA, run_cells
from benchmarks.formation_runs import SAMPLES, fitted, keep_ray, quality
from benchmarks.local_cluster import local_cluster
from benchmarks.speed import RUNS
from graphopt.runs.store import read_metrics

GRAPHOPT = [sys.executable, "-m", "graphopt"]
KILLED_AFTER = 2


def measure_runners():
    """Seconds for 8 PubMed episodes: the best round, as the first share the cores with start-up."""
    keep_ray()
    from graphopt.rllib_models.training.algorithm import GraphOpt

    model, seconds = fitted("pubmed", 0), {}
    for runners in (1, 2):
        settings = model.settings.model_copy(update={"runners": runners})
        algorithm = GraphOpt(model.process.task(settings=settings, frozen_reward=model.reward))
        rounds = []
        for number in range(20):
            began = time.monotonic()
            algorithm.sampler.collect(algorithm.sampler.start(model.policy.arrays, True, number))
            rounds.append(time.monotonic() - began)
        seconds[f"runners_{runners}"] = min(rounds)
        algorithm.stop()
    return seconds | {"speed_up": seconds["runners_1"] / seconds["runners_2"]}


def measure_intake():
    """The driver's CPU time in an epoch on github, as 64 runners would make it: 16 orders of one
    episode. One runner fills them all here, so the driver's waiting is counted too."""
    keep_ray()
    from graphopt.rllib_models.training.algorithm import METRICS, GraphOpt, shares

    model = graphopt.load(RUNS / "github-default")
    orders, each = shares(model.settings.model_copy(update={"runners": 64}))
    changes = {"runners": 1, "episodes": each, "judge_every": 0, "epochs": 2}
    algorithm = GraphOpt(model.process.task(settings=model.settings.model_copy(update=changes)))
    algorithm.behaviours = []
    algorithm.train()
    algorithm.sampler.shares, began = orders, time.process_time()
    row = algorithm.train()[METRICS]
    driver = (time.process_time() - began) / (orders * each)
    algorithm.stop()
    episode = row["sample_seconds"] / (orders * each)
    learning = (row["refit_seconds"] + row["update_seconds"]) / (orders * each)
    return {
        "episode_ms": 1000 * episode,
        "driver_ms": 1000 * driver,
        "learning_ms": 1000 * learning,
    }


def measure_resume():
    """Kill Cora's fit and all its processes, resume it, and set it beside the unbroken one."""
    run = RUNS / "killed"
    shutil.rmtree(run, ignore_errors=True)
    command = [*GRAPHOPT, "fit", DATA / "cora", "-o", run, "--no-report"]
    process = psutil.Popen(command)
    while len(read_metrics(run)) < KILLED_AFTER and process.poll() is None:
        time.sleep(0.2)
    for one in [process, *process.children(recursive=True)]:
        one.kill()
    killed_after = len(read_metrics(run))
    subprocess.run([*command, "--resume"], check=True)
    resumed, whole = graphopt.load(run), graphopt.load(RUNS / "cora-default")
    gaps = [np.abs(resumed.policy.arrays[k] - v).max() for k, v in whole.policy.arrays.items()]
    errors = quality(resumed.graph, resumed.generate(SAMPLES, anonymous=False))
    return {"killed_after": killed_after, "largest_weight_gap": max(gaps)} | {
        name: errors[name] for name in ("triangles", "clustering", "overlap")
    }


@contextmanager
def jobs_server():
    """A Ray head on loopback, with the Jobs server. Yield its URL."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["no_proxy"] = "127.0.0.1"
    with local_cluster() as nodes:
        head = nodes.add_node(num_cpus=2, include_dashboard=True, dashboard_host="127.0.0.1")
        yield f"http://{head.webui_url}"


def measure_job(graph):
    """A default fit as a job, and then a prediction from the fetched run, with the cluster gone."""
    run, began = RUNS / f"job-{graph}", time.monotonic()
    shutil.rmtree(run, ignore_errors=True)
    with jobs_server() as url:
        fit = ["fit", DATA / graph, "-o", run]
        subprocess.run([*GRAPHOPT, "submit", "--address", url, "--", *fit], check=True)
    seconds, model = time.monotonic() - began, graphopt.load(run)
    if isinstance(model, graphopt.KnowledgeModel):
        queries = pd.read_csv(DATA / graph / "test.tsv.gz", sep="\t", header=None, nrows=10)
        queries = [(head, relation, "?") for head, relation, _ in queries.to_numpy()]
        answers = model.complete(queries, top=10)
    else:
        answers = model.predict(top=100)
    megabytes = sum(path.stat().st_size for path in run.rglob("*")) / 1e6
    return {"seconds": seconds, "fetched_megabytes": megabytes, "answers": len(answers)}


PARTS = {
    "runners": (measure_runners, [{}]),
    "intake": (measure_intake, [{}]),
    "resume": (measure_resume, [{}]),
    "jobs": (measure_job, [{"graph": "pubmed"}, {"graph": "fb15k237"}]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(run_cells(f"clusters-{part}", *PARTS[part], workers=1).round(2).to_string(), "\n")
