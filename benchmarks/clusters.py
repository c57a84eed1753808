"""Profile the env runners and the driver: `python -m benchmarks.clusters [PART...]`.

The parts are `runners` and `intake`. Run it through scripts/loopback-only.
"""

import sys
import time

import graphopt
from benchmarks.cells import run_cells
from benchmarks.commands import keep_ray
from benchmarks.formation_runs import fit


def measure_runners():
    """Seconds for 8 PubMed episodes: the best round, as the first share the cores with start-up."""
    keep_ray()
    from graphopt.rllib_models.training.algorithm import GraphOpt

    model, seconds = graphopt.load(fit("pubmed")), {}
    for runners in (1, 2):
        settings = model.settings.model_copy(update={"runners": runners})
        algorithm = GraphOpt(model.process.task(settings=settings, frozen_reward=model.reward))
        rounds = []
        for number in range(6):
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

    model = graphopt.load(fit("github"))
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


PARTS = {"runners": measure_runners, "intake": measure_intake}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(run_cells(f"clusters-{part}", PARTS[part], [{}], workers=1).round(2).to_string())
