"""Schemas as people write them: unique sets, loops of links, and tables that look harmless."""

import sqlite3
import uuid
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.envs.database.distinct import spread

SCHEMA = """
CREATE TABLE department (id INTEGER PRIMARY KEY, name TEXT, head TEXT);
CREATE TABLE real_estate (id INTEGER PRIMARY KEY, deed TEXT);
CREATE TABLE country (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE CHECK (length(token) = 36), email TEXT, unset UNIQUE,
    joined TEXT UNIQUE, department_id REFERENCES department, home REFERENCES real_estate,
    country_id REFERENCES country, main_address REFERENCES address);
CREATE UNIQUE INDEX by_email ON customer (lower(email));
CREATE TABLE branch (id INTEGER PRIMARY KEY, country_id UNIQUE REFERENCES country,
    keeper REFERENCES customer, opened INTEGER REFERENCES department);
CREATE TABLE address (
    id INTEGER PRIMARY KEY, customer_id REFERENCES customer,
    kind TEXT CHECK (kind IN ('home', 'work')), UNIQUE (customer_id, kind));
CREATE TABLE parcel (
    id INTEGER PRIMARY KEY, address_id INTEGER, buyer REFERENCES customer, site REFERENCES country);
CREATE TABLE bill (customer_id REFERENCES customer, month TEXT, PRIMARY KEY (customer_id, month));
CREATE TABLE shift (department_id REFERENCES department, day TEXT, UNIQUE (department_id, day));
CREATE TABLE follows (a REFERENCES customer, b REFERENCES customer, CHECK (a != b));
CREATE TABLE desk (department_id REFERENCES department, no INT, PRIMARY KEY (department_id, no));
CREATE TABLE lamp (department_id REFERENCES department, no INT,
    FOREIGN KEY (department_id, no) REFERENCES desk);
CREATE VIRTUAL TABLE words USING fts5(name);
CREATE TRIGGER feed AFTER INSERT ON country BEGIN INSERT INTO Words VALUES (new.name); END;
"""
HEADS = ["Thandiwe Oyelaran", "Xiaoming Zhu", "Okonkwo, C."]


def rows():
    rng = np.random.default_rng(0)
    days = pd.date_range("2022-01-01", periods=300).strftime("%Y-%m-%d")
    tokens = [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(100)]
    return {
        "department": [*zip(range(3), ["Sales", "Legal", "Stores"], HEADS, strict=True)],
        "real_estate": [(k, f"Oyelaran Plot{chr(97 + k)}") for k in range(20)],
        "country": [(k, f"Land {k}") for k in range(10)],
        "customer": [
            (c, tokens[c], f"c{c}@x.example", None, days[3 * c], c % 3, c % 20, c % 10, 2 * c)
            for c in range(100)
        ],
        "branch": [(k, k, 7 * k, k % 3) for k in range(10)],
        "address": [(k, k // 2, ("home", "work")[k % 2]) for k in range(200)],
        "parcel": [
            (k, a, a // 2, k % 10) for k, a in enumerate(rng.integers(200, size=90).tolist())
        ],
        "bill": [(c, f"2023-{m + 1:02}-01") for c in range(100) for m in rng.permutation(12)[:4]],
        "shift": [(d, day) for d in range(3) for day in days[:40]],
        "follows": [*{tuple(rng.permutation(100)[:2].tolist()) for _ in range(400)}],
        "desk": [(k % 3, k // 3) for k in range(60)],
        "lamp": [(k % 3, k % 20) for k in range(90)],
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("firm") / "firm.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, table in rows().items():
            marks = ",".join("?" * len(table[0]))
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", table)
    with pytest.warns(graphopt.GraphOptWarning):
        return graphopt.fit(path, sweeps=2)


@pytest.fixture(scope="module", params=[0.5, 1, 2.5])
def sample(request, model, tmp_path_factory):
    """The scale, and a function that gives a query's first column."""
    (record,) = model.write_samples(tmp_path_factory.mktemp("copy"), scale=request.param)
    with closing(sqlite3.connect(record["file"])) as database:
        yield request.param, lambda query: [row[0] for row in database.execute(query)]


def test_unique_columns_keep_their_values_and_formats(sample):
    scale, ask = sample
    assert ask("PRAGMA foreign_key_check") == [] and ask("PRAGMA integrity_check") == ["ok"]
    assert set(ask("SELECT month FROM bill")) <= {f"2023-{m + 1:02}-01" for m in range(12)}
    assert len(set(ask("SELECT substr(joined, 1, 7) FROM customer"))) >= 9
    assert set(ask("SELECT unset FROM customer")) == {None}
    assert len(set(ask("SELECT day FROM shift"))) <= 40 * np.ceil(scale)


def test_only_the_labels_of_a_table_of_choices_are_kept(sample):
    _, ask = sample
    assert ask("SELECT name FROM department") == ["Sales", "Legal", "Stores"]
    assert set(ask("SELECT head FROM department")).isdisjoint(HEADS)
    assert not any("Oyelaran" in deed for deed in ask("SELECT deed FROM real_estate"))


def test_a_small_table_does_not_stop_the_others_from_growing(sample):
    scale, ask = sample
    assert ask("SELECT count(*) FROM customer") == [100 * scale]


def test_links_that_follow_from_others_still_do(sample):
    _, ask = sample
    own = "SELECT avg(customer_id = c.id) FROM customer c JOIN address a ON a.id = main_address"
    assert ask(own) == [1]
    sent = "SELECT sum(buyer = customer_id) FROM parcel JOIN address a ON a.id = address_id"
    assert ask(sent) == ask("SELECT count(*) FROM parcel")


def test_a_trigger_goes_with_the_virtual_table_that_it_feeds(sample):
    assert sample[1]("SELECT name FROM sqlite_master WHERE type = 'trigger'") == []


def test_the_reward_sees_the_other_relations_of_a_many_to_many_table():
    """Each basket holds three tracks of one album. No lookup table or category shows that."""
    rng, tracks = np.random.default_rng(0), np.arange(240)
    albums = rng.integers(40, size=100)
    lines = [(b, 6 * a + k) for b, a in enumerate(albums) for k in rng.permutation(6)[:3]]
    tables = {
        "album": pd.DataFrame({"id": range(40)}),
        "track": pd.DataFrame({"id": tracks, "album_id": tracks // 6}),
        "basket": pd.DataFrame({"id": range(100)}),
        "line": pd.DataFrame(lines, columns=["basket_id", "track_id"]),
    }

    def albums_per_basket(sweeps):
        (sample,) = graphopt.fit(tables, sweeps=sweeps).generate()
        joined = sample["line"].merge(sample["track"], left_on="track_id", right_on="id")
        return joined.groupby("basket_id")["album_id"].nunique().mean()

    assert albums_per_basket(100) < 2 < 2.5 < albums_per_basket(0)


def test_text_that_a_few_rows_share_and_one_persons_numbers_are_made_up():
    rows = np.arange(60)
    visits = {
        "id": rows,
        "clinic_id": 0,
        "note": ["Qwame Oyelaran relapsed"] * 4 + [f"remark on case {k}" for k in rows[4:]],
        "seen": ["Dr Okonkwo", "walk-in", "referred"] * 20,
        "host": ["2001:db8:0:1::7", "2001:db8:0:2::9"] * 30,
    }
    clinics = {"id": [0], "born": ["1971-03-17"], "salary": [183250]}
    model = graphopt.fit({"clinics": pd.DataFrame(clinics), "visits": pd.DataFrame(visits)})
    text = "".join(table.to_csv() for table in model.generate()[0].values())
    real = "Oyelaran", "Okonkwo", "2001:db8", "1971-03-17", "183250"
    assert [one for one in real if one in text] == [] and "walk-in" in text


def test_spread_integers_differ_in_each_group_and_stay_in_a_range_that_has_room():
    rng = np.random.default_rng(0)
    for _ in range(50):
        groups, places = rng.permutation(np.arange(60) % 12), rng.integers(8, size=60)
        moved = spread(places, groups)
        assert len({*zip(groups, moved, strict=True)}) == 60
        assert places.min() <= moved.min() and moved.max() <= places.max()
        assert (spread(moved, groups) == moved).all()


def test_a_schema_leaves_the_other_tables_to_inference(tmp_path):
    users, posts = np.arange(40), np.arange(80)
    tables = {
        "dbo.users.csv": {"code": [f"U{k}" for k in users]},
        "dbo.posts.csv": {"id": posts, "writer": [f"u{k % 40}" for k in posts]},
        "dbo.sales.csv": {"paid": posts * 1.37, "post_id": posts, "bank_user_id": posts + 900},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
    model = graphopt.fit(tmp_path, schema={"dbo.posts": {"links": {"writer": "dbo.users"}}})
    sales = model.database.tables["dbo.sales"]
    assert sales.key == () and [link.table for link in sales.links] == ["dbo.posts"]
    assert model.generate()[0]["dbo.sales"]["paid"].max() > 90
