"""The node attributes of anonymous samples."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphopt.envs.annotation.annotator import Annotator
from graphopt.graph_data.graph import Graph, id_array

N = 120
EDGES = np.array(nx.gnm_random_graph(N, 300, seed=0).edges)
ROW = np.arange(N)


def drawn(ids=ROW, **columns):
    table = pd.DataFrame(columns).astype(object)
    labels = table.pop("label").to_numpy() if "label" in table else None
    graph = replace(Graph.numbered(N, EDGES), ids=id_array(ids), attributes=table, labels=labels)
    return Annotator.fit(graph, True, True)(graph, np.random.default_rng(0)).node_columns()


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("x", ["boss0@corp.example", "boss1@corp.example", "boss2@corp.example"]),
        ("x", ["+44 20 7946 0958", "(555) 010-4477", "10.0.0.7"]),
        ("x", ["12 Baker Street", "7 Elm Ave", "Hauptstrasse 3"]),
        ("x", ["Alice Kowalczyk", "Tariq Smith", "Oyelaran, David"]),
        ("x", ["EMP001", "team of emp002", "sales"]),
        ("mentorName", ["Zhu Qiang", "Ngozi", "Thandiwe"]),
        ("reports_to", ["Zhu Qiang", "Ngozi", "Thandiwe"]),
    ],
)
def test_identifiers_are_replaced_and_rows_that_shared_one_still_do(header, values):
    ours = drawn([f"emp{k:03}" for k in ROW], **{header: np.array(values)[ROW % 3]})[header]
    assert set(ours).isdisjoint(values) and ours.value_counts().tolist() == [40] * 3


def test_a_name_from_another_column_is_replaced():
    names = [f"Xq{k}z Vw" for k in ROW]
    ours = drawn(x=names, y=[names[k % 4] for k in ROW])
    assert [*ours] == ["y"] and set(ours["y"]).isdisjoint(names)


@pytest.mark.parametrize("distinct", [8, 30, N])
@pytest.mark.parametrize("kind", [int, float, str])
def test_ids_that_are_numbers_are_replaced_by_numbers(distinct, kind):
    ids = 700_100 + 37 * ROW
    ours = drawn(ids, x=[kind(ids[k % distinct]) for k in ROW], team=ROW % 2)
    assert set(ours.get("x", [])) == (set() if distinct == N else set(range(distinct)))


@pytest.mark.parametrize(
    "values", [[7, 8, 23, 41, 66, 67], [2125550456, 4155550123], [60983, 77210, 77211, 85435]]
)
def test_scattered_row_numbers_and_telephone_numbers_are_replaced(values):
    ours = set(drawn(x=np.array(values)[ROW % len(values)])["x"])
    assert len(ours) == len(values) and ours.isdisjoint(values)
    assert min(values) < min(ours) and max(ours) < max(values)


def test_a_column_of_very_few_numbers_or_dates_is_left_out():
    few = {"died": ["2020-03-17", *[""] * (N - 1)], "bonus": [123456] * 3 + [""] * (N - 3)}
    assert [*drawn(team=ROW % 2, **few)] == ["team"]


def test_the_only_value_beside_zeros_or_blanks_is_not_written():
    ours = drawn(bonus=187450 * (ROW < 5), severance=[187450] * 15 + [""] * (N - 15))
    assert (
        [*ours] == ["bonus"] and sum(ours["bonus"] == 0) == N - 5 and ours["bonus"].max() < 150_000
    )


def test_a_name_inside_a_category_is_replaced():
    ours = drawn(x=[f"Xq{k}z Vw" for k in ROW], y=np.array(["none", "new", "ask Xq7z Vw"])[ROW % 3])
    assert set(ours["y"]) == {"none", "new", "y 0"}


def test_months_leading_zeros_and_floats_stay_as_they_are_written():
    months = (np.datetime64("2011-01") + ROW * 7 % 50).astype("datetime64[D]").astype(str)
    ours = drawn(month=months, code=[f"{91 * k:05}" for k in ROW], size=ROW * 3.0)
    assert ours["month"].str.endswith("-01").all() and ours["month"].nunique() > 30
    assert ours["code"].str.fullmatch(r"\d{5}").all() and set(map(type, ours["size"])) == {float}


def test_dates_may_lie_centuries_away():
    ours = drawn(end=["9999-12-31" if k % 3 else f"{1500 + k}-03-04" for k in ROW])["end"]
    assert (ours == "9999-12-31").sum() == pytest.approx(80, abs=3) and ours.min() < "1600"


def test_ordinary_categories_keep_their_names():
    real = {
        "city": ["Paris", "London", "New York", "Austin"],
        "band": ["18-25", "26 to 40", "30000-40000", "10 or more"],
        "department_name": ["Human Resources", "Sales", "R&D", "Legal"],
        "is_manager": ["yes", "no", "no", "no"],
        "floor": [1, 2, 3, 4],
        "label": ["101", "102", "205", "310"],
        "lead": [2, 3, 4, 5],
        "month": ["April", "May", "June", "July"],
        "size": ["0.5-1.5", "10.5-20.5", "20.5-30.5", "30.5-40.5"],
    }
    ours = drawn(**{name: np.array(values, object)[ROW % 4] for name, values in real.items()})
    assert {name: set(ours[name]) for name in real} == {k: set(v) for k, v in real.items()}


def test_a_rare_value_is_replaced_by_one_of_the_same_type():
    ours = drawn(
        year=[1950, *(2001 + ROW[1:] % 5)],
        flag=[True, *[False] * (N - 1)],
        team=["alone", *np.array(["red", "blue"])[ROW[1:] % 2]],
        pay=np.array([30_500, 41_200, 52_000, 1_234_567])[ROW % 4],
    )
    assert set(ours["year"]) == set(range(2001, 2006)) and set(ours["flag"]) == {False}
    assert set(ours["team"]) == {"red", "blue", "other"}
    assert 52_000 < ours["pay"].max() < 1_000_000


def test_an_order_between_columns_holds_in_every_drawn_row():
    rng = np.random.default_rng(0)
    start, born = (
        rng.integers(2000, 2020, N),
        np.datetime64("1990-01-01") + rng.integers(4000, size=N),
    )
    end = (start + rng.integers(3, size=N)).astype(object)
    end[start > 2016] = ""
    low = rng.integers(1, 9, N) / 2
    ours = drawn(
        start=start,
        end=end,
        born=born.astype(str),
        wed=(born + rng.integers(1, 300, N)).astype(str),
        low=low,
        middle=low + rng.integers(2, size=N) / 2,
        high=low + 1,
    )
    ended = ours[ours["end"] != ""]
    assert len(ended) > 80 and (ended["start"] <= ended["end"]).all()
    assert (pd.to_datetime(ours["born"]) < pd.to_datetime(ours["wed"])).all()
    assert ((ours["low"] <= ours["middle"]) & (ours["middle"] < ours["high"])).all()
    assert ours["born"].isin(born.astype(str)).mean() < 0.1
    assert not (ours["middle"] % 0.5).any()
    assert 120 < (pd.to_datetime(ours["wed"]) - pd.to_datetime(ours["born"])).dt.days.mean() < 200
