"""Samples of event logs: `python -m benchmarks.logs [events] [ranker] [scale]`."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.commands import command, timed_command
from benchmarks.formation_runs import compare, generate
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.events import LogStatistics

FOLDER = WORK / "logs"
KINDS = {"collegemsg": "directed", "wiki_edits": "bipartite", "bitcoin_otc": "directed"}
KNOWN_SHARE, SOURCES, WEEK = 0.85, 300, 604_800


def fit(data, name, **flags):
    return graphopt.fit(data, FOLDER / name, preset="quick", overwrite=True, **flags)


def events(graph):
    """Measure two samples, two controls, a fit without times, and the audit."""
    flags, kind, rng = {KINDS[graph]: True}, f"--{KINDS[graph]}", np.random.default_rng(0)
    model = fit(DATA / graph, graph, time="time", **flags)
    samples, real = generate(model.path, count=2), model.graph
    result = compare(graph, samples, kind, "--time", "time")
    ours = read_graph(samples[0]["file"], Flags(time="time", **flags))
    times, measure = real.rows.time, LogStatistics(real)
    poisson = replace(ours.rows, time=rng.uniform(times[0], times[-1], len(ours.rows)))
    links = np.r_[: len(ours.links), rng.integers(len(ours.links), size=len(poisson))]
    poisson = replace(poisson, pairs=ours.links.pairs[links[: len(poisson)]])
    plain = compare(graph, generate(fit(DATA / graph, "plain", **flags).path, count=2), kind)
    return result | {
        "shuffled": measure(real.with_rows(replace(real.rows, time=rng.permutation(times)))),
        "poisson": measure(ours.with_rows(poisson)),
        "without_time": {name: plain[name] for name in ("mean_error", "overlap", "tell_apart_auc")},
        "audit": command("audit", model.path, "-n", 3),
    }


def ranker(graph):
    """Rank each sender's next partners in the real log, with rankers of it and of a sample."""
    flags = {KINDS[graph]: True, "time": "time"}
    whole = read_graph(DATA / graph, Flags(**flags))
    log, cut = whole.frame(), int(KNOWN_SHARE * len(whole.rows))
    known, future = log[:cut], log[cut:]
    future = future[future["source"].isin(known["source"]) & future["target"].isin(known["target"])]
    wanted = future.groupby("source")["target"].agg(set)
    wanted = wanted.sample(min(SOURCES, len(wanted)), random_state=0)
    real = fit(known, "known", **flags)
    copy = fit(real.generate()[0], "copy", **flags)
    repeats = len(whole.rows) > len(whole.links)

    def recall(model):
        lists = model.predict(top=20, node=[*wanted.index], graph=known, repeats=repeats)
        found = lists.groupby("source")["target"].agg(set)
        return 100 * np.mean([len(found.get(u, set()) & v) / len(v) for u, v in wanted.items()])

    return {"real": recall(real), "sample": recall(copy)}


def scale(copies):
    """Time both commands on collegemsg, repeated end to end, with an amount and a channel."""
    log, rng = pd.read_csv(DATA / "collegemsg/edges.tsv.gz", sep="\t"), np.random.default_rng(0)
    span = (np.ptp(log["time"]) // WEEK + 1) * WEEK
    log = pd.concat([log.assign(time=log["time"] + span * copy) for copy in range(copies)])
    log["amount"] = rng.lognormal(3, 1, len(log)).round(2)
    log["channel"] = pd.Categorical.from_codes(
        rng.integers(3, size=len(log)), ["web", "app", "atm"]
    )
    log.to_csv(path := FOLDER / "long.csv", index=False)
    run, options = FOLDER / "long", ("--directed", "--time", "time", "--preset", "quick")
    return {
        "events": len(log),
        "fit": timed_command("fit", path, *options, "-o", run, "--overwrite"),
        "generate": timed_command("generate", run, "-o", FOLDER / "samples", "--overwrite"),
    }


PARTS = {
    "events": (events, [{"graph": name} for name in KINDS]),
    "ranker": (ranker, [{"graph": name} for name in KINDS]),
    "scale": (scale, [{"copies": 17}, {"copies": 170}]),
}

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or PARTS:
        print(run_cells(f"logs-{part}", *PARTS[part], workers=1).to_json(orient="records"))
