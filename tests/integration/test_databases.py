"""Linked tables: reading their keys, and samples of any scale in which every constraint holds."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch_geometric.data import HeteroData
from torch_geometric.utils import is_undirected, to_undirected

import graphopt

SCHEMA = """
CREATE TABLE genre (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE "staff ""list""; DROP" (
    id INTEGER PRIMARY KEY, "full name" TEXT NOT NULL,
    boss INTEGER REFERENCES "staff ""list""; DROP");
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, first_name TEXT NOT NULL, email TEXT NOT NULL UNIQUE, address TEXT,
    tier TEXT CHECK (tier IN ('gold', 'plain', 'rare')),
    rep INTEGER REFERENCES "staff ""list""; DROP");
CREATE TABLE passport (customer_id INTEGER PRIMARY KEY REFERENCES customer, issued DATE);
CREATE TABLE book (isbn TEXT PRIMARY KEY, genre_id INTEGER NOT NULL REFERENCES genre, price REAL);
CREATE TABLE likes (
    customer_id INTEGER REFERENCES customer, isbn TEXT REFERENCES book, stars INTEGER NOT NULL,
    PRIMARY KEY (customer_id, isbn));
CREATE TABLE visit (
    customer_id INTEGER REFERENCES customer, number INTEGER, sent_to TEXT,
    PRIMARY KEY (customer_id, number));
CREATE TABLE note (
    id INTEGER PRIMARY KEY, customer_id INTEGER, number INTEGER, photo BLOB,
    FOREIGN KEY (customer_id, number) REFERENCES visit);
CREATE TABLE unused (id INTEGER PRIMARY KEY, genre_id INTEGER REFERENCES genre);
CREATE INDEX by_price ON book (price);
CREATE VIEW cheap AS SELECT * FROM book WHERE price < 10;
"""
STAFF = '"staff ""list""; DROP"'
NAMES = ["Zhu", "Ngozi", "Thandiwe", "Oyelaran", "James", "Mary"]


def shop_rows():
    """Customers stay with one of four genres, and a genre sets the price."""
    rng = np.random.default_rng(0)
    likes = {
        (c, 4 * int(rng.integers(30)) + (c % 4 if rng.random() < 0.9 else int(rng.integers(4))))
        for c in range(150)
        for _ in range(rng.integers(2, 9))
    }
    visits = [(c, k + 1, f"{c} Qux Road") for c in range(150) for k in range(rng.integers(1, 4))]
    return {
        "genre": [*enumerate(["Crime", "Poetry", "Travel", "Cookery"])],
        STAFF: [(k, f"{NAMES[k % 6]} Xq{k}z", (k - 1) // 3 if k else None) for k in range(13)],
        "customer": [
            (c, NAMES[c % 6], f"c{c}@shop.example", f"{c} Qux Road", tier, 4 + c % 9 if c else None)
            for c, tier in enumerate(["rare", *["gold", "plain", "plain"] * 50][:150])
        ],
        "passport": [(c, f"2020-{1 + c % 12:02}-{1 + c % 28:02}") for c in range(0, 150, 2)],
        "book": [(f"B-{b}", b % 4, round(5 * (b % 4 + 1) + rng.random(), 2)) for b in range(120)],
        "likes": [(c, f"B-{b}", int(rng.integers(1, 6))) for c, b in sorted(likes)],
        "visit": visits,
        "note": [(k, *visits[k * 3][:2], b"\0secret") for k in range(60)],
    }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "my shop?.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, rows in shop_rows().items():
            database.executemany(
                f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows
            )
    return path


@pytest.fixture(scope="module")
def run(shop):
    before = shop.read_bytes()
    path = graphopt.fit(shop, shop.parent / "run", sweeps=20).path
    assert shop.read_bytes() == before
    return path


def ask(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


@pytest.fixture(scope="module")
def sample(run):
    return graphopt.load(run).write_samples(run.parent / "copy")[0]["file"]


@pytest.mark.parametrize("scale", [0.4, 1, 2.5])
def test_every_constraint_holds_at_any_scale(cli, shop, run, tmp_path, scale):
    result = cli("generate", run, "--scale", scale, "-o", tmp_path)
    path = tmp_path / "graph-0.sqlite"
    assert result.status == 0 and ("keep their size: genre" in result.err) == (scale != 1)
    assert ask(path, "PRAGMA foreign_key_check") == []
    assert ask(path, "PRAGMA integrity_check") == [("ok",)]
    schema = "SELECT sql FROM sqlite_master ORDER BY name"
    assert ask(path, schema) == ask(shop, schema)
    for name, rows in shop_rows().items():
        expected = len(rows) * (1 if name == "genre" else scale)
        assert ask(path, f"SELECT count(*) FROM {name}")[0][0] == pytest.approx(expected, 0.15, 1)
    boss = dict(ask(path, f"SELECT id, boss FROM {STAFF}"))
    for _ in range(3):
        boss = {one: boss.get(above) for one, above in boss.items()}
    assert set(boss.values()) == {None}


def test_names_are_made_up_and_lookup_tables_and_copies_are_kept(shop, sample):
    for query in (
        "SELECT first_name FROM customer UNION SELECT address FROM customer",
        f'SELECT "full name" FROM {STAFF} UNION SELECT email FROM customer',
    ):
        assert set(ask(sample, query)).isdisjoint(ask(shop, query))
    assert ask(sample, "SELECT count(*) FROM customer WHERE email NOT LIKE '%_@_%.%'") == [(0,)]
    assert ask(sample, "SELECT * FROM genre") == ask(shop, "SELECT * FROM genre")
    joined = "FROM visit JOIN customer ON customer_id = id WHERE sent_to != address"
    assert ask(sample, f"SELECT count(*) {joined}") == [(0,)]


def test_patterns_across_tables_survive(shop, sample):
    query = "SELECT DISTINCT customer_id, genre_id FROM likes JOIN book USING (isbn)"
    assert len(ask(sample, query)) == pytest.approx(len(ask(shop, query)), rel=0.12)
    assert ask(sample, "SELECT avg(abs(price - 5 * genre_id - 5.5)) FROM book")[0][0] < 1
    errors = graphopt.compare(shop, sample)["error"]
    assert errors.filter(like="ks_degrees").max() < 0.02
    assert errors["pairs genre_id - book - likes.customer_id"] < 12


def test_compare_sees_links_that_are_wired_by_themselves(shop):
    with closing(sqlite3.connect(shop)) as database:
        tables = {
            name: pd.read_sql(f"SELECT * FROM {name}", database) for name in ("genre", "book")
        }
        tables["likes"] = pd.read_sql("SELECT customer_id, isbn FROM likes", database)
    tables["customer"] = pd.DataFrame({"id": range(150)})
    other = tables | {"book": tables["book"].assign(genre_id=np.arange(120) // 30)}
    assert (
        graphopt.compare(tables, other)["error"]["pairs genre_id - book - likes.customer_id"] > 50
    )


def test_a_seed_repeats_after_loading_and_the_report_covers_every_part(run, shop):
    first = graphopt.fit(shop, sweeps=20).generate(seed=1)[0]
    again, other = (graphopt.load(run).generate(seed=seed)[0] for seed in (1, 2))
    assert all(first[name].equals(again[name]) for name in first)
    assert not first["likes"].equals(other["likes"]) and first["book"]["price"].dtype == float
    page = graphopt.report(run).read_text()
    assert all(title in page for title in ("Tables", "Relations", "Two-step paths", "Columns"))


@pytest.mark.ray
def test_a_cluster_makes_the_same_pieces(run, local_ray):
    import ray

    model, address = graphopt.load(run), ray.get_runtime_context().gcs_address
    here, there = (model.generate(scale=2, address=one)[0] for one in (None, address))
    assert all(here[name].equals(there[name]) for name in here)


def test_predict_ranks_the_links_of_a_relation(cli, run, tmp_path):
    words = "predict", run, "--top", 20, "-o", tmp_path / "links.tsv"
    assert "likes" in cli(*words, "--relation", "nothing").err
    assert cli(*words, "--relation", "Likes").status == 0
    links = pd.read_csv(tmp_path / "links.tsv", sep="\t")
    assert (links["source"] % 4 == links["target"].str[2:].astype(int) % 4).mean() > 0.8


def test_neo4j_files_refer_only_to_nodes_that_they_have(cli, run, tmp_path):
    assert cli("generate", run, "--scale", 1.5, "--format", "neo4j", "-o", tmp_path).status == 0
    files = {path.name: pd.read_csv(path) for path in (tmp_path / "graph-0").iterdir()}
    ids = {t.columns[0][3:]: t.iloc[:, 0] for name, t in files.items() if ".nodes." in name}
    assert all(one.is_unique for one in ids.values()) and "price:double" in files["book.nodes.csv"]
    likes = files["likes.relationships.csv"]
    assert [*likes] == [":START_ID(customer)", ":END_ID(book)", "stars:long", ":TYPE"]
    for table in (table for name, table in files.items() if ".relationships." in name):
        assert all(table[end].isin(ids[end[end.index("(") :]]).all() for end in table.columns[:2])


def test_a_graph_takes_neo4j_and_scale_too(tmp_path):
    edges = pd.DataFrame({"source": np.arange(40), "target": (np.arange(40) + 1) % 40})
    graphopt.fit(edges, preset="quick", sweeps=0).write_samples(tmp_path, format="neo4j", scale=2)
    assert len(pd.read_csv(tmp_path / "graph-0/Node.nodes.csv")) == 80
    assert ":START_ID(Node)" in pd.read_csv(tmp_path / "graph-0/EDGE.relationships.csv")


@pytest.fixture
def papers(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "papers"
    folder.mkdir()
    wrote = {(p, 3 * int(rng.integers(20)) + p % 3) for p in range(90) for _ in range(3)}
    words = {(p, int(rng.integers(80))) for p in range(90) for _ in range(4)}
    tables = {
        "authors.csv": pd.DataFrame({"author": range(60), "area": ["x", "y", "z"] * 20}),
        "papers.tsv": pd.DataFrame({"id": range(90), "venue": ["A", "B", "C"] * 30}),
        "wrote.csv": pd.DataFrame(sorted(wrote), columns=["Paper ID", "author"]),
        "paper_term.csv": pd.DataFrame(sorted(words), columns=["paper_id", "term"]),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, sep="\t" if "tsv" in name else ";", index=False)
    return folder


def test_a_folder_gets_inferred_keys_and_gives_a_folder(cli, papers, tmp_path):
    fitted = cli("fit", papers, "-o", tmp_path / "run", "--no-report", "--set", "sweeps=8")
    schema = yaml.safe_load(
        fitted.err[: fitted.err.index("Wrote")] if "Wrote" in fitted.err else fitted.err
    )
    assert schema["wrote"]["links"] == {"Paper ID": "papers", "author": "authors"}
    assert schema["paper_term"]["links"] == {"paper_id": "papers", "term": "term"}
    (tmp_path / "schema.yaml").write_text(yaml.safe_dump(schema))
    cli("generate", tmp_path / "run", "--scale", 2, "-o", tmp_path / "out")
    copy = tmp_path / "out/graph-0"
    assert {path.name for path in copy.iterdir()} == {path.name for path in papers.iterdir()}
    table = json.loads(
        cli("compare", papers, copy, "--schema", tmp_path / "schema.yaml", "--json").out
    )
    assert table["error"]["rows wrote"] < 2 and table["error"]["tv_column authors.area"] == 0
    wrote, authors = (pd.read_csv(copy / name) for name in ("wrote.csv", "authors.csv"))
    venues = pd.read_csv(copy / "papers.tsv", sep="\t").rename(columns={"id": "Paper ID"})
    joined = wrote.merge(authors).merge(venues)
    assert (joined["area"].map({"x": "A", "y": "B", "z": "C"}) == joined["venue"]).mean() > 0.9


@pytest.mark.parametrize(
    ("file", "more", "message"),
    [
        ("wrote.csv", "7;999\n", r"'wrote.csv', line \d+: author is '999'.*Add that row"),
        ("authors.csv", "5;x\n", "'authors.csv', line 62: the key author repeats the value '5'"),
        ("prizes.csv", "id,judge_id\n1,4\n2,7\n", "'prizes.csv', line 2: judge_id could refer to"),
    ],
)
def test_a_broken_or_ambiguous_key_names_the_table_row_and_remedy(papers, file, more, message):
    with (papers / file).open("a") as stream:
        stream.write(more)
    with pytest.raises(graphopt.InputError, match=message):
        graphopt.fit(papers)


def test_hetero_data_gives_hetero_data():
    rng, data = np.random.default_rng(0), HeteroData()
    data["user"].x, data["user"].y = torch.randn(50, 2), torch.arange(50) % 2
    data["item"].num_nodes = 400
    buys = torch.tensor(np.unique(rng.integers([50, 400], size=(300, 2)), axis=0).T)
    follows = np.unique(rng.integers(50, size=(120, 2)), axis=0)
    data["user", "buys", "item"].edge_index = buys
    data["item", "rev_buys", "user"].edge_index = buys.flip(0)
    data["user", "follows", "user"].edge_index = torch.tensor(follows.T)
    data["user", "knows", "user"].edge_index = to_undirected(torch.tensor(follows.T))
    (sample,) = graphopt.fit(data, sweeps=2).generate(scale=2)
    assert sample.validate() and sample.metadata() == data.metadata()
    assert sample["user"].x.shape == (100, 2) and sample["user"].y.dtype == torch.int64
    assert sample["buys"].edge_index.flip(0).equal(sample["rev_buys"].edge_index)
    assert sample["follows"].num_edges == pytest.approx(2 * len(follows), rel=0.1)
    assert is_undirected(sample["knows"].edge_index)
