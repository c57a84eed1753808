"""Check the intervals of `explain`: `python -m benchmarks.effects [coverage] [statnet] [time]`.

`coverage` fits graphs that were drawn with known coefficients. `statnet` needs `Rscript` on the
path, with the package ergm (conda-forge's r-ergm). Its three school networks come with that
package. `time` runs the command on email_eu.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.cells import DATA, WORK, Cell, run_cells
from benchmarks.commands import command
from graphopt.envs.effects.chain import TermChain
from graphopt.envs.effects.estimation import estimate
from graphopt.envs.effects.terms import read_terms
from graphopt.graph_data.io.reading import read_graph

FOLDER = WORK / "effects"
NODES, EDGES, GRAPHS_PER_CELL = 100, 300, 20
TRUTH = {"shared_partners": 0.5, "same(team)": 1.0, "same(floor)": 0.0, "difference(age)": 0.0}
SCHOOLS = ("faux.mesa.high", "faux.desert.high", "faux.dixon.high")
# The effective sample size of 150 is the one at which `explain` stops.
ERGM = """
suppressMessages(library(ergm))
name <- commandArgs(TRUE)[1]; folder <- commandArgs(TRUE)[2]
data(list = name); net <- get(name)
column <- function(x) net %v% Find(function(n) tolower(n) == x, list.vertex.attributes(net))
nodes <- data.frame(node = seq_len(network.size(net)), grade = column("grade"), sex = column("sex"))
net %v% "g" <- nodes$grade; net %v% "s" <- nodes$sex
write.csv(nodes, file.path(folder, "nodes.csv"), row.names = FALSE)
edges <- setNames(as.data.frame(as.edgelist(net)[, 1:2]), c("source", "target"))
write.csv(edges, file.path(folder, "edges.csv"), row.names = FALSE)
model <- net ~ gwesp(0.5, fixed = TRUE) + nodematch("g") + nodematch("s")
if (is.directed(net)) model <- statnet.common::nonsimp_update.formula(model, . ~ . + mutual)
control <- control.ergm(seed = 1, MCMLE.effectiveSize = 150)
setTimeLimit(cpu = as.numeric(commandArgs(TRUE)[3]))
began <- proc.time()[[1]]
fit <- try(ergm(model, constraints = ~degrees, control = control, eval.loglik = FALSE))
setTimeLimit()
list <- function(x) paste0("[", paste(x, collapse = ","), "]")
ok <- !inherits(fit, "try-error")
cat(sprintf('{"directed": %d, "seconds": %f, "coefficients": %s, "errors": %s}',
    is.directed(net), proc.time()[[1]] - began,
    list(if (ok) coef(fit)), list(if (ok) sqrt(diag(vcov(fit))))))
"""
ERGM_SECONDS = 900


def coverage(first: int) -> Cell:
    """Count the intervals that hold the truth. Odd graphs are directed, with no reciprocity."""
    covered: dict[str, list[bool]] = {}
    for seed in range(first, first + GRAPHS_PER_CELL):
        rng, truth = np.random.default_rng(seed), TRUTH | ({"reciprocity": 0} if seed % 2 else {})
        columns = {"team": rng.integers(4, size=NODES), "floor": rng.integers(3, size=NODES)}
        attributes = pd.DataFrame(columns | {"age": rng.normal(40, 10, NODES)}, dtype=object)
        graph = read_graph(nx.gnm_random_graph(NODES, EDGES, seed, directed=bool(seed % 2)))
        graph = replace(graph, attributes=attributes)
        terms, coefficients = read_terms(graph, truth), np.array([*truth.values()], float)
        chain = TermChain(graph, terms, rng)
        chain.run(coefficients, 1, 1000 * EDGES)
        fit = estimate(chain.sample(), terms, seed)
        # A term that gets no interval counts as a miss.
        for name, is_covered in zip(
            truth, abs(fit.coefficients - coefficients) <= fit.margins, strict=True
        ):
            covered.setdefault(name, []).append(is_covered)
    return {name: 100 * np.mean(hits) for name, hits in covered.items()}


def statnet(graph: str) -> Cell:
    """Fit the same model with `ergm` and with `explain`, and compare CPU seconds."""
    folder = FOLDER / graph
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "ergm.json").exists():  # This takes minutes, and no change here affects it.
        (folder / "fit.R").write_text(ERGM)
        words = ["Rscript", folder / "fit.R", graph, folder, str(ERGM_SECONDS)]
        printed = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
        (folder / "ergm.json").write_text(printed[printed.index("{") :])
    theirs = json.loads((folder / "ergm.json").read_text())
    terms = ["shared_partners", "same(grade)", "same(sex)", *["reciprocity"] * theirs["directed"]]
    options = ["--node-table", folder / "nodes.csv", *["--directed"] * theirs["directed"]]
    command(
        "fit",
        folder / "edges.csv",
        *options,
        "--preset",
        "quick",
        "--no-report",
        "-o",
        folder / "run",
        "--overwrite",
    )
    words = "explain", folder / "run", *(f"--term={term}" for term in terms)
    command(*words, "--effort", 0.01)  # This loads the libraries, as R has before it is timed.
    began = time.process_time()
    ours = command(*words)
    seconds = time.process_time() - began
    return {"ergm": theirs, "seconds": seconds, "draws": ours["effective_draws"]} | {
        name: [row[name] for row in ours["effects"]] for name in ("coefficient", "low", "high")
    }


def timed(directed: bool) -> Cell:
    """Time `explain` on email_eu, with its departments."""
    run, flag = FOLDER / "email", "--directed" if directed else "--undirected"
    command(
        "fit",
        DATA / "email_eu",
        flag,
        "--preset",
        "quick",
        "--set",
        "sweeps=0",
        "--no-report",
        "-o",
        run,
        "--overwrite",
    )
    began, clock = time.process_time(), time.monotonic()
    found = command("explain", run)
    seconds = {"seconds": time.monotonic() - clock, "cpu seconds": time.process_time() - began}
    return seconds | {"draws": found["effective_draws"], "effects": found["effects"]}


PARTS = {
    "coverage": (coverage, [{"first": first} for first in range(0, 200, GRAPHS_PER_CELL)]),
    "statnet": (statnet, [{"graph": name} for name in SCHOOLS]),
    "time": (timed, [{"directed": False}, {"directed": True}]),
}

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or PARTS:
        results = run_cells(f"effects-{part}", *PARTS[part], workers=1)
        print(
            results.mean().round(1)
            if part == "coverage"
            else results.to_json(orient="records", indent=1)
        )
