"""Samples with nothing given: `python -m benchmarks.growth [PART...] [NAME...]`.

Each control shares the choice network of the default fit. SEEDS=1 runs one seed.
"""

import os
import sys
import time
from dataclasses import replace

import numpy as np

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.formation_runs import SAMPLES, keep_ray, load_graph, show
from benchmarks.validity import VALID
from graphopt.envs.growth.moment_matching import matched
from graphopt.envs.growth.process import GrowthProcess
from graphopt.envs.pooled import PooledState, no_encoder
from graphopt.envs.process import final_distance, rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.irl_service.neighbourhoods import LEARNED_COORDINATES, OWN_COORDINATES, WIDTH
from graphopt.models.training import train_policy
from graphopt.rllib_models.policy import Policy

GRAPHS = ["pubmed", "polblogs", "yeast", "ca-GrQc", "cora", "citeseer", "power", "euroroad"]
COLLECTIONS = ["planar", "tree", "sbm", "enzymes"]
SCALED = ["cora", "polblogs", "email_eu", "collegemsg"]
MMDS = ["degree_mmd", "clustering_mmd", "orbit_mmd", "spectral_mmd"]
COLUMNS = ["edges", "triangles", "clustering", "largest_component", "max_degree", "path_length"]
COLUMNS += ["four_cycles", "structural_copying", "overlap", "tell_apart_auc", "minutes"]
COLUMNS += ["valid", "unique", "novel", "all_three", "mmd_ratio", "seconds_per_million_edges"]
GAINS = (0.1, 0.2, 0.4, 0.8)


def source(name, part="train"):
    paths = DATA / name / f"{part}.g6", DATA / name, DATA / "corpus" / "val" / f"{name}.tsv.gz"
    return next((path for path in paths if path.exists()), None) or load_graph(name)


def fitted(name, seed, **how):
    how = how or {"given": "nothing"}
    folder = WORK / "growth" / " ".join([name, *how.values(), str(seed)])
    if not (folder / "minutes").exists():
        keep_ray()
        began = time.monotonic()
        how |= {"use_features": False, "start_from": "none"}
        graphopt.fit(source(name), folder, seed=seed, overwrite=True, **how)
        (folder / "minutes").write_text(str((time.monotonic() - began) / 60))
    return graphopt.load(folder), float((folder / "minutes").read_text())


def trained(process, model, **changes):
    keep_ray()
    task = model.process.task(process=process, settings=model.settings.model_copy(update=changes))
    return process, Policy(train_policy(task).policy, None)


def without_gnn(model):
    """The state keeps the coordinates of a node's own inputs, as with `encoder_updates=0`."""
    process, whole = model.process.env, model.process.env.state
    learned = OWN_COORDINATES + np.arange(LEARNED_COORDINATES)
    parts = whole.whitening[:-WIDTH], whole.experts, whole.tolerance
    state = PooledState(no_encoder, *(np.delete(one, learned, axis=-1) for one in parts))
    unsteered = GrowthProcess.unsteered(process.clone, state, process.observed)
    return trained(matched(unsteered, np.random.default_rng(model.seed)), model)


def cloned(model):
    return replace(model.process.env, offsets=0 * model.process.env.offsets)


def feedback(process, model):
    """Each action opposes its gap, at the gain that ends nearest by SAC's own measure."""
    rng = np.random.default_rng([model.seed, 1])

    def miss(act):
        episodes = (rollout(process, act, rng) for _ in range(model.settings.episodes))
        return final_distance(process, np.array([one.observe() for one in episodes]))

    controllers = [lambda state, gain=gain: np.tanh(-gain * state[:-1]) for gain in GAINS]
    return process, min(controllers, key=miss)


CONTROLS = {
    "default": lambda model: (model.process.env, model.policy),
    "likelihood": lambda model: (cloned(model), None),
    "feedback": lambda model: feedback(cloned(model), model),
    "no SAC": lambda model: feedback(model.process.env, model),
    "fixed distance": lambda model: trained(model.process.env, model, reward="distance"),
    "no GNN": without_gnn,
}


def drawn(name, seed, variant, count):
    """Samples, and the minutes of the fit if they are the default's."""
    model, minutes = fitted(name, seed)
    (process, act), rng = CONTROLS[variant](model), np.random.default_rng(seed)
    episodes = (rollout(process, act, rng) for _ in range(count))
    samples = [Graph.numbered(one.n, one.edges) for one in episodes]
    return samples, {"minutes": minutes} if variant == "default" else {}


def errors(name, samples):
    """Overlap matches the nodes by their numbers."""
    table = compare_samples(read_graph(source(name)), [*map(read_graph, samples)], examine=True)
    return table["error"].fillna(table["mean"]).to_dict()


def measure_graph(graph, seed, variant):
    samples, timing = drawn(graph, seed, variant, SAMPLES)
    return errors(graph, samples) | timing


def measure_collection(graph, seed, variant):
    """The MMD ratio is the mean of the samples' over the training set's, against the test set."""
    samples, timing = drawn(graph, seed, variant, 200)
    result = graphopt.compare(source(graph), samples)["mean"].to_dict() | timing
    if graph in VALID:
        ours, floor = (
            graphopt.compare(source(graph, "test"), graphs)["mean"][MMDS]
            for graphs in (samples, source(graph))
        )
        valid = [one for one in samples if VALID[graph](one)]
        fresh = graphopt.compare(source(graph), valid)["mean"]
        result["mmd_ratio"] = (ours / floor)[floor > 1e-9].mean()
        result["valid"] = 100 * len(valid) / len(samples)
        result["all_three"] = result["valid"] * (fresh["unique"] + fresh["novel"] - 100) / 100
    return result


def measure_scale(graph, seed, variant):
    model, real = fitted(graph, seed, given=variant)[0], read_graph(source(graph))
    next(model.samples(1, seed, nodes=real.n + 1))  # This compiles the kernel.
    began = time.monotonic()
    (large,) = model.samples(1, seed, nodes=20 * real.n)
    seconds = (time.monotonic() - began) * 1e6 / large.m
    ours, theirs = (statistics(one)["clustering"] for one in (large, real))
    return {"clustering": 100 * abs(ours / theirs - 1), "seconds_per_million_edges": seconds}


def measure_paper(graph, seed, variant):
    model, minutes = fitted(graph, seed, preset="paper")
    if variant == "untrained":
        model.policy, minutes = None, np.nan
    return errors(graph, model.generate(20, anonymous=False)) | {"minutes": minutes}


PARTS = {
    "graphs": (GRAPHS, measure_graph, ("default", "likelihood", "feedback", "no SAC"), 3),
    "collections": (COLLECTIONS, measure_collection, ("default", "likelihood"), 1),
    "scale": (SCALED, measure_scale, ("nothing", "degrees"), 1),
    "paper": (["BA-100"], measure_paper, ("trained", "untrained"), 3),
    "ablations": (GRAPHS, measure_graph, ("fixed distance", "no GNN"), 3),
}

if __name__ == "__main__":
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        names, measure, variants, seeds = PARTS[part]
        names = [name for name in names if name in sys.argv] or names
        for variant in variants:
            cells = [
                {"graph": name, "seed": seed, "variant": variant}
                for seed in range(int(os.environ.get("SEEDS", seeds)))
                for name in names
            ]
            results = run_cells(f"growth-{part}", measure, cells)
            show(results, ["graph", "variant"], [name for name in COLUMNS if name in results])
