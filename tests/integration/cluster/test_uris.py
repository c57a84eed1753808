"""URIs in Python and on the command line, against an S3 server on loopback."""

import threading
import traceback
import uuid
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

import graphopt
from graphopt.common.uri_names import public
from graphopt.common.uris import download, open_uri
from graphopt.models.pretrained import builtin

SECRETS = ("KEYID", "hunter2")
QUICK = {"preset": "quick", "encoder_updates": 0}


class Bucket:
    """It denies every request for a key or a listing outside `allowed`, as a policy would."""

    def __init__(self):
        self.moto, self.allowed, self.port = DomainDispatcherApplication(create_backend_app), "", 0

    def __call__(self, environ, respond):
        request = Request(environ, shallow=True)
        key = request.path[1:].partition("/")[2] or request.args.get("prefix", "")
        is_allowed = key.startswith(self.allowed) or "delete" in request.args
        if not is_allowed:
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        denial = Response("<Error><Code>AccessDenied</Code></Error>", 403)
        return (self.moto if is_allowed else denial)(environ, respond)

    def uri(self, path, bucket="store"):
        options = f"endpoint_override=127.0.0.1:{self.port}&scheme=http&region=us-east-1"
        return f"s3://{':'.join(SECRETS)}@{bucket}/{path}?{options}"

    def put(self, path, text):
        system, remote = open_uri(self.uri(path))
        with system.open_output_stream(str(remote)) as file:
            file.write(text.encode())
        return self.uri(path)


class Silent(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        bucket = Bucket()
        running = make_server("127.0.0.1", 0, bucket, threaded=True, request_handler=Silent)
        bucket.port = running.port
        threading.Thread(target=running.serve_forever, daemon=True).start()
        open_uri(bucket.uri("") + "&allow_bucket_creation=true")[0].create_dir("store")
        yield bucket
        running.shutdown()


@pytest.fixture
def s3(server, tmp_path, monkeypatch):
    """Nothing may appear in the current folder."""
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    yield server
    server.allowed = ""
    assert not list(here.iterdir())


@pytest.fixture
def memory(s3):
    """A store that is quicker than the S3 server."""
    return f"fsspec+memory://store/{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def model():
    graph = nx.karate_club_graph()
    graph.add_nodes_from(range(34, 40))
    return graphopt.fit(graph, **QUICK)


def has_no_secret(*texts):
    return not any(secret in str(text) for secret in SECRETS for text in texts)


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("s3://KEY:SECRET@bucket/run?region=x", "s3://bucket/run"),
        ("s3://KEY:SEC/R+ET@bucket/run", "s3://bucket/run"),
        ("s3://KEY:SEC@R?ET@bucket/a@b.csv", "s3://bucket/a@b.csv"),
        ("hdfs://host:8020/ann@example.org/run", "hdfs://host:8020/ann@example.org/run"),
        ("s3://bucket/ann@example.org/run", "s3://bucket/ann@example.org/run"),
        (
            "abfs://box@me.dfs.core.windows.net/run?sig=SECRET",
            "abfs://box@me.dfs.core.windows.net/run",
        ),
    ],
)
def test_the_public_form_of_a_uri(uri, shown):
    assert public(uri) == shown


def test_every_result_is_saved_at_its_uri(model, memory, tmp_path):
    model.save(f"{memory}/graph")
    assert graphopt.GraphModel.load(f"{memory}/graph").graph.m == 78
    with pytest.raises(graphopt.InputError, match="/graph exists") as refusal:
        model.save(f"{memory}/graph")
    assert memory in str(refusal.value)
    with pytest.raises(graphopt.InputError, match="would replace the input"):
        graphopt.load(f"{memory}/graph").write_samples(f"{memory}/graph", overwrite=True)
    model.save((tmp_path / "a run").as_uri())
    assert graphopt.load(tmp_path / "a run").graph.m == 78

    start = builtin()
    graphopt.load(start.path).save(f"{memory}/start")
    assert graphopt.PretrainedModel.load(f"{memory}/start").graphs == start.graphs

    rows = np.r_[np.arange(10), 100 + np.arange(10)][:, None]
    labels = np.where(np.arange(20) % 10 < 6, np.arange(20) // 10, -1)
    classifier = graphopt.LDSClassifier(episodes=1, k=3, settings={"folds": 2})
    classifier.fit(rows, labels, output=f"{memory}/lds").save(f"{memory}/again")
    for name in ("lds", "again"):
        assert list(graphopt.LDSClassifier.load(f"{memory}/{name}").predict([[1], [105]])) == [0, 1]

    result = graphopt.evaluate(
        nx.karate_club_graph(), f"{memory}/scores", methods="policy", baselines=False, **QUICK
    )
    result.save(f"{memory}/copy")
    for name in ("scores", "copy"):
        assert graphopt.load(f"{memory}/{name}/run").graph.m == result.model.graph.m


def test_inputs_beside_the_data_can_be_uris(s3):
    edges = s3.put("in/edges.csv", "from,to\n" + "".join(f"{i},{i + 1}\n" for i in range(21)))
    nodes = s3.put("in/people.csv", "id\n" + "".join(f"{i}\n" for i in range(25)))
    config = s3.put("in/settings.yaml", "encoder_updates: 0\n")
    fitted = graphopt.fit(edges, preset="quick", node_table=nodes, config=config)
    assert (fitted.graph.n, fitted.settings.encoder_updates) == (25, 0)
    pairs = s3.put("in/pairs.csv", "source,target\n0,2\n1,5\n")
    assert len(fitted.predict(pairs, method="policy")) == 2
    config = s3.put("in/lds.yaml", "k: 7\n")
    assert graphopt.LDSClassifier(config=config).resolved_settings().k == 7
    with pytest.raises(graphopt.InputError, match="would replace the input"):
        graphopt.fit(edges, s3.uri("in"), overwrite=True)


def test_a_sample_is_read_with_its_nodes(model, s3, cli):
    records = model.write_samples(s3.uri("samples"))
    assert records[0]["file"] == "s3://store/samples/graph-0.tsv"
    sample = s3.uri("samples/graph-0.tsv")
    assert graphopt.fit(sample, **QUICK).graph.n == 40
    table = graphopt.compare(sample, [sample])
    assert table.at["nodes", "s3://store/samples/graph-0.tsv"] == 40
    outcome = cli("compare", sample, sample, "--json")
    assert outcome.status == 0 and has_no_secret(outcome)


def test_a_report_is_written_at_the_uri(model, memory, cli, monkeypatch):
    monkeypatch.setattr("graphopt.reports.writing.page_of", lambda *_: pd.Series({"html": str}))
    model.save(f"{memory}/a")
    model.save(f"{memory}/b")
    assert graphopt.report(f"{memory}/a") == f"{memory}/a/report.html"
    assert cli("report", f"{memory}/b").out == f"{memory}/b/report.html\n"
    assert all((download(f"{memory}/{run}") / "report.html").exists() for run in "ab")


@pytest.mark.parametrize(("run", "allowed"), [("team/run", "team/"), ("own/run", "own/run/")])
def test_rights_to_a_prefix_are_enough(model, s3, run, allowed):
    s3.allowed = allowed
    model.save(s3.uri(run))
    assert graphopt.load(s3.uri(run)).graph.m == 78
    with pytest.raises(graphopt.InputError, match="exists"):
        model.save(s3.uri(run))
    with pytest.raises(graphopt.InputError, match="Cannot open the output s3://store/other"):
        model.save(s3.uri("other"))


def test_a_file_is_written_with_rights_to_a_prefix(model, s3, cli, tmp_path):
    model.save(tmp_path / "run")
    s3.allowed, links = "lists/", s3.uri("lists/links.tsv")
    command = ("predict", tmp_path / "run", "--top", 3, "--method", "policy", "-o", links)
    assert cli(*command).status == 0
    assert len(download(links).read_text().splitlines()) == 4
    assert "--overwrite" in cli(*command).err


def test_no_secret_is_shown_or_stored(s3, cli):
    edges = s3.put("club.txt", "\n".join(nx.generate_edgelist(nx.karate_club_graph(), data=False)))
    quick = ("--preset", "quick", "--set", "encoder_updates=0", "--no-report")
    done = cli("fit", edges, "-o", s3.uri("club"), *quick)
    assert "Wrote s3://store/club" in done.out and has_no_secret(done)
    files = (path for path in download(s3.uri("club")).rglob("*") if path.is_file())
    assert has_no_secret(*map(Path.read_bytes, files))

    unusable = ("s3://KEYID:hunter2/x@store/e.csv", "nowhere://host/e.csv?token=hunter2")
    for uri in (s3.uri("none.csv"), s3.put("bad.csv", "a,b\n1,\n"), *unusable):
        outcome = cli("fit", uri, "-o", s3.uri("new"), *quick)
        assert outcome.status == 1 and public(uri) in outcome.err and has_no_secret(outcome)
        with pytest.raises(graphopt.InputError) as error:
            graphopt.fit(uri)
        assert has_no_secret(*traceback.format_exception(error.value))
    assert "no bucket absent" in cli("fit", edges, "-o", s3.uri("run", "absent")).err
    for words in (("fit", edges, edges, "-o", "run"), ("fit", edges, "-o", s3.uri("club"))):
        outcome = cli(*words)
        assert outcome.status and has_no_secret(outcome)


def test_a_uri_in_a_path_is_refused(model, s3):
    with pytest.raises(graphopt.InputError, match="as a string") as error:
        model.save(Path(s3.uri("run")))
    assert has_no_secret(error.value)
