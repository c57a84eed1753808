"""Event logs: a sample has every row, with its time and its columns."""

import json
import tempfile
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphopt
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.events import motif_counts

FLAGS = {"directed": True, "time": "paid"}
QUICK = {"preset": "quick", "sweeps": 4}
CURRENCIES = ["EUR", "USD", "GBP", "CHF"]


def payments():
    """Threads of payments in office hours. Each column depends on something else."""
    rng, rows = np.random.default_rng(0), []
    for u, v in nx.powerlaw_cluster_graph(150, 3, 0.4, seed=0).edges:
        usual = rng.lognormal(4, 1)
        for _ in range(rng.geometric(0.35)):
            day = pd.Timestamp("2024-01-01") + pd.Timedelta(
                days=7 * rng.integers(30) + rng.integers(5)
            )
            paid, ends = day + pd.Timedelta(seconds=rng.integers(9 * 3600, 16 * 3600)), (u, v)
            for _ in range(rng.geometric(0.5)):
                kind = rng.choice(["card", "wire"])
                amount = usual * rng.lognormal(0, 0.1) * (20 if kind == "wire" else 1)
                due = (paid + pd.Timedelta(days=rng.integers(14, 31))).strftime("%d/%m/%Y")
                cells = kind, f"${amount:,.2f}", CURRENCIES[ends[0] % 4], due, f"{amount / 50:.2f}"
                rows.append((f"acct{ends[0]}", f"acct{ends[1]}", paid, *cells))
                ends = ends[::-1] if rng.random() < 0.6 else ends
                paid += pd.Timedelta(seconds=rng.integers(20, 300))
    names = ["payer", "payee", "paid", "kind", "amount", "currency", "due", "fee"]
    log = pd.DataFrame(rows, columns=names).sort_values("paid", ignore_index=True)
    return log.assign(memo=[f"for invoice {row} of the month" for row in log.index])


@pytest.fixture(scope="module")
def real():
    return payments()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, real):
    folder = tmp_path_factory.mktemp("log")
    real.to_csv(folder / "log.csv", index=False)
    with pytest.warns(graphopt.GraphOptWarning, match="free text in the column 'memo'"):
        graphopt.fit(folder / "log.csv", folder / "run", **FLAGS, **QUICK)
    graphopt.load(folder / "run").write_samples(folder / "copy")
    return folder


@pytest.fixture(scope="module")
def sample(folder):
    return pd.read_csv(folder / "copy/graph-0.tsv", sep="\t", dtype=str, parse_dates=["time"])


def dollars(cells):
    return cells.str.replace("[$,]", "", regex=True).astype(float)


def test_a_sample_has_every_row_with_the_real_gaps_replies_and_rhythm(folder, real, sample):
    assert len(sample) == len(real) and sample["time"].is_monotonic_increasing
    table = graphopt.compare(folder / "log.csv", folder / "copy/graph-0.tsv", **FLAGS)
    errors = table["error"]
    assert table.at["share_of_replies", "real"] > 0.35 and errors["share_of_replies"] < 0.06
    assert errors[["ks_events_per_pair", "ks_column_amount", "ks_column_due"]].max() < 0.06
    assert errors["ks_gaps"] < 0.08 and errors["tv_three_event_motifs"] < 0.15
    assert sample["time"].dt.hour.between(9, 16).mean() > 0.97
    assert (sample["time"].dt.day_of_week < 5).mean() > 0.97


def test_compare_sees_what_shuffled_times_lose(folder, real):
    shuffled = real.assign(paid=real["paid"].sample(frac=1, random_state=0).to_numpy())
    errors = graphopt.compare(real, shuffled, **FLAGS)["error"]
    assert errors["ks_gaps"] > 0.2 and errors["tv_three_event_motifs"] > 0.3
    assert errors["ks_events_per_pair"] == errors["tv_hour_of_day"] == 0


def test_columns_keep_their_names_and_formats(sample):
    assert [*sample] == ["source", "target", "time", "kind", "amount", "currency", "due", "fee"]
    assert sample["amount"].str.fullmatch(r"\$\d{1,3}(,\d{3})*\.\d\d").all()
    assert sample["fee"].str.fullmatch(r"\d+\.\d\d").all()
    delay = pd.to_datetime(sample["due"], format="%d/%m/%Y") - sample["time"].dt.floor("D")
    assert delay.dt.days.between(14, 30).all()


def test_columns_keep_their_links_to_each_other_the_ends_and_the_last_event(sample):
    amount = np.log(dollars(sample["amount"]))
    by_kind = amount.groupby(sample["kind"]).mean()
    assert by_kind["wire"] - by_kind["card"] == pytest.approx(np.log(20), abs=0.5)
    assert amount.corr(np.log(sample["fee"].astype(float)), method="spearman") > 0.95
    last = sample.groupby("source")["currency"].shift()
    assert (last == sample["currency"])[last.notna()].mean() > 0.95
    usual = amount - sample["kind"].map(by_kind)
    assert usual.corr(usual.groupby([sample["source"], sample["target"]]).shift()) > 0.4


def test_real_times_and_amounts_recur_only_by_chance(real, sample):
    assert sample["time"].isin(real["paid"]).mean() < 0.01
    assert dollars(sample["amount"]).max() < dollars(real["amount"]).max()
    large = sample["amount"][dollars(sample["amount"]) > 1000]
    assert large.isin(real["amount"]).mean() < 0.02


def test_a_value_that_only_one_node_has_is_not_copied(real):
    device = np.where(real["payer"] == "acct0", "Zq's laptop", "shared till")
    log = real[["payer", "payee", "paid"]].assign(device=device)
    drawn = graphopt.fit(log, **FLAGS, **QUICK).generate()[0]
    assert "shared till" in set(drawn["device"]) and "Zq's laptop" not in set(drawn["device"])


def test_awkward_columns_are_kept_in_their_form_or_hidden(real):
    log, rng = real[["payer", "payee", "paid"]][:800].copy(), np.random.default_rng(0)
    sender, seconds = log["payer"].str[4:].astype(int) % 40, rng.integers(4000, size=len(log))
    log = log[log["payer"].str[4:].astype(int) < 40].assign(
        weight=1,
        sim=sender.map(lambda k: f"8944{k**3:016}"),
        pan=sender.map(lambda k: f"****{1000 + 37 * k}"),
        length=pd.Series([f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]),
        change=pd.Series([f"{x:+.2f}" if x < 9 else "NA" for x in rng.normal(0, 9, len(log))]),
        day=log["paid"].map(lambda one: f"{one.month}/{one.day}/{one.year}"),
        seen=log["paid"].dt.strftime("%Y-%m-%dT%H:%M:%S.250+02:00"),
        stamp=log["paid"] + pd.Timedelta(hours=1),
    )
    log = log.assign(txn=10_000 + np.arange(len(log)))
    with tempfile.TemporaryDirectory() as folder:
        model = graphopt.fit(log, **FLAGS, **QUICK)
        drawn = pd.read_csv(
            model.write_samples(folder)[0]["file"], sep="\t", dtype=str, na_filter=False
        )
    assert len(drawn) == len(log) and "txn" not in drawn and set(drawn["weight"]) == {"1"}
    assert all(set(drawn[name]).isdisjoint(log[name]) for name in ("sim", "pan"))
    forms = {
        "length": r"\d:\d\d:\d\d",
        "change": r"[-+]\d+\.\d\d|NA",
        "seen": r".*:\d\d\.\d{3}\+02:00",
    }
    for name, form in (forms | {"day": r"[1-9]/[1-9]\d?/2024"}).items():
        assert drawn[name].str.fullmatch(form).all(), name
    frame = model.generate()[0]
    assert (frame["stamp"] - pd.to_datetime(frame["time"]) == pd.Timedelta(hours=1)).all()


def test_order_equal_times_and_time_zones_do_not_change_the_sample(real, tmp_path):
    log = real[:900].assign(paid=real["paid"].dt.floor("h")).drop(columns="memo")
    mixed = log.sample(frac=1, random_state=0)
    zones = np.resize(["UTC", "Asia/Tokyo", "America/Lima"], len(log))
    stamps = zip(mixed["paid"], zones, strict=True)
    mixed["paid"] = [one.tz_localize("UTC").tz_convert(zone).isoformat() for one, zone in stamps]
    texts = []
    for name, frame in {"clean": log, "mixed": mixed}.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        graphopt.fit(tmp_path / f"{name}.csv", **FLAGS, **QUICK).write_samples(tmp_path / name)
        texts.append((tmp_path / name / "graph-0.tsv").read_text())
    assert texts[0] == texts[1]


def test_a_time_that_cannot_be_read_names_its_line(cli, real, tmp_path):
    log = real.astype(str)
    log.loc[40, "paid"] = "soon"
    log.to_csv(tmp_path / "log.csv", index=False)
    result = cli("fit", tmp_path / "log.csv", "--time", "paid", "-o", tmp_path / "run")
    assert result.status == 1 and "log.csv, line 42" in result.err and "'soon'" in result.err


def test_weight_count_still_gives_one_row_for_each_pair(real):
    drawn = graphopt.fit(real, weight="count", **FLAGS, **QUICK).generate()[0]
    assert [*drawn] == ["source", "target", "weight", "time"]
    assert not drawn.duplicated(["source", "target"]).any()


def test_other_sizes_formats_and_objects(folder, real, tmp_path):
    model = graphopt.load(folder / "run")
    larger = model.generate(nodes=300)[0]
    assert isinstance(larger, nx.MultiDiGraph)
    assert larger.number_of_edges() == pytest.approx(2 * len(real), rel=0.02)
    assert all(isinstance(fee, float) for *_, fee in larger.edges(data="fee"))
    for kind in ("parquet", "graphml"):
        (record,) = model.write_samples(tmp_path / kind, format=kind)
        table = graphopt.compare(folder / "log.csv", record["file"], **FLAGS)
        assert table.at["events", "mean"] == record["events"] == len(real)
        assert table.at["ks_column_fee", "mean"] < 0.06


def test_an_export_draws_logs_and_holds_no_id(real, tmp_path):
    log = real.drop(columns="memo")
    model = graphopt.fit(log, given="nothing", cloning_updates=20, time="paid", **QUICK)
    model.export(tmp_path / "export")
    assert not any(b"acct" in path.read_bytes() for path in (tmp_path / "export").iterdir())
    drawn = graphopt.load(tmp_path / "export").generate()[0]
    assert drawn["amount"].equals(model.generate()[0]["amount"])
    assert len(drawn) == pytest.approx(len(real), rel=0.02)


def test_the_report_and_the_audit_cover_events(cli, folder):
    page = graphopt.report(folder / "run").read_text()
    assert all(text in page for text in ("Events", "ks gaps", "ks column amount"))
    found = json.loads(cli("audit", folder / "run", "-n", 2, "--json").out)
    busiest = [found[name]["busiest_reidentified"] for name in ("samples", "degrees_alone")]
    assert busiest[0] <= busiest[1] + 5


def test_motifs_are_those_that_a_search_of_all_triples_finds():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(5, 2, replace=False) for _ in range(60)])
    times, expected = np.sort(rng.random(60)), np.zeros((6, 6))
    for rows in map(list, combinations(range(60), 3)):
        if np.ptp(times[rows]) <= 0.2 and len(nodes := {*pairs[rows].flat}) <= 3:
            u, v = pairs[rows[0]]
            w = min(nodes - {u, v}, default=-1)
            kinds = [(u, v), (v, u), (u, w), (w, u), (v, w), (w, v)]
            expected[*(kinds.index(tuple(pairs[row])) for row in rows[1:])] += 1
    log = Graph.numbered(5, pairs).with_rows(EdgeRows(pairs, True, time=times))
    assert np.array_equal(motif_counts(log, 0.2)[1], expected.ravel()) and expected.all()
