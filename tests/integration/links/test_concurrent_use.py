"""Several threads or processes that make a run's first query at once get what one thread gets."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pandas as pd
import pytest
import torch

import graphopt
from graphopt.link_models.pairs import embedding, ranker
from graphopt.runs.results import RUN

FACTS = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(60)]
NEW_FACTS = [(f"q{i}", "married_to", f"q{i ^ 1}") for i in range(1, 20)]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    graphopt.fit(nx.karate_club_graph(), folder / "graph", preset="quick")
    graphopt.fit(FACTS, folder / "triples", preset="quick", embedding_size=4, embedding_epochs=1)
    return folder


def ask(model, method):
    if method == "complete":
        return model.complete(("q0", "married_to", "?"), graph=NEW_FACTS)
    return model.predict(top=20, method=method)


def caches(run):
    return {path.name: path.read_bytes() for path in run.glob("extra-*")}


@pytest.mark.parametrize("method", ["ranker", "embed", "policy", "complete"])
def test_four_threads_get_and_store_what_one_does(fitted, method, tmp_path, monkeypatch):
    """Two of them share a model, and two open the run themselves."""
    monkeypatch.setattr(ranker, "MOST_FOLDS", 2)
    monkeypatch.setattr(embedding, "EPOCHS", 10)
    source = fitted / ("triples" if method == "complete" else "graph")
    alone, together = (shutil.copytree(source, tmp_path / name) for name in ("alone", "together"))
    expected = ask(graphopt.load(alone), method)
    shared, start = graphopt.load(together), threading.Barrier(5)

    def first_query(number):
        start.wait()
        return ask(shared if number < 2 else graphopt.load(together), method)

    with ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(first_query, number) for number in range(4)]
        start.wait()
        while not all(answer.done() for answer in answers):
            torch.rand(1)  # The program's own use of torch's generator changes nothing.
            threading.Event().wait(0.002)
    for answer in answers:
        pd.testing.assert_frame_equal(answer.result(), expected, check_exact=True)
    assert caches(together) == caches(alone)


def test_a_run_opens_while_another_process_stores_a_cache(fitted, tmp_path, monkeypatch):
    run = shutil.copytree(fitted / "graph", tmp_path / "run")
    writer, late, listed = graphopt.load(run), graphopt.load(run), type(RUN).listed
    first = {"vectors": torch.ones(34, 2).numpy()}

    def listed_before_the_write(self, folder):
        monkeypatch.undo()
        names = listed(self, folder)
        writer.train_once("link_embedding", lambda: first)
        return names

    monkeypatch.setattr(type(RUN), "listed", listed_before_the_write)
    graphopt.load(run)
    late.train_once("link_embedding", lambda: {"vectors": 2 * first["vectors"]})
    assert graphopt.load(run).extras["link_embedding"]["vectors"].max() == 1
