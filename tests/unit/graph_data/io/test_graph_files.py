"""Graph files keep the directions and weights that they declare, as each standard defines them."""

import json
import socket
from pathlib import Path

import igraph
import networkx as nx
import pytest
import rdflib

from graphopt import GraphOptWarning, InputError
from graphopt.graph_data.io.flags import PLAIN, Flags
from graphopt.graph_data.io.folders import write_graph
from graphopt.graph_data.io.formats import GRAPH_FORMATS
from graphopt.graph_data.io.reading import read_graph, read_input

INPUTS = Path(__file__).parent / "inputs"
ARCS = [("a", "b", 2), ("b", "a", 1e-05), ("c", "b", 1)]
MIXED = [("a", "b", 2), ("b", "c", 3), ("c", "b", 3)]


def rows(graph):
    return sorted(map(tuple, graph.frame().to_numpy().tolist()))


def digraph(arcs=ARCS, kind=nx.DiGraph):
    graph = kind()
    graph.add_weighted_edges_from(arcs)
    return graph


def of_igraph(graph):
    result = igraph.Graph.TupleList(graph.edges(data="weight"), graph.is_directed(), weights=True)
    result.vs["label"] = result.vs["id"] = result.vs["name"]
    result.vs["size"] = float("inf")
    return result


WRITERS = {
    "networkx.graphml": nx.write_graphml,
    "networkx.xml": nx.write_graphml,
    "networkx.gml": nx.write_gml,
    "networkx.gexf": nx.write_gexf,
    "networkx.net": nx.write_pajek,
    "networkx.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "networkx.cyjs": lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))),
    "igraph.gml": lambda graph, path: of_igraph(graph).write_gml(str(path)),
    "igraph.net": lambda graph, path: of_igraph(graph).write_pajek(str(path)),
} | {
    f"sample.{kind}": lambda graph, path: write_graph(read_graph(graph), path)
    for kind in GRAPH_FORMATS
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_directions_and_weights_are_kept_unless_dropped(name, tmp_path):
    WRITERS[name](digraph(), path := tmp_path / name)
    assert rows(read_graph(path)) == ARCS
    assert rows(read_graph(path, Flags(weight=False))) == [arc[:2] for arc in ARCS]
    assert rows(read_graph(path, Flags(directed=False))) == [("a", "b", 2.00001), ("b", "c", 1)]
    plain = read_graph(path, PLAIN)
    assert plain.rows is None
    assert (plain.dropped["edge directions"], plain.dropped["edge weights"]) == (3, 3)

    WRITERS[name](digraph(MIXED[:2], nx.Graph), path)
    assert not read_graph(path).is_directed
    assert rows(read_graph(path)) == MIXED[:2]
    WRITERS[name](digraph([("a", "b", 1.0), ("b", "c", 1.0)], nx.Graph), path)
    assert read_graph(path).rows is None


def gexf(edges, graph="", attributes=""):
    nodes = "".join(f'<node id="{name}" label="{name}"/>' for name in "abc")
    body = f"<graph {graph}>{attributes}<nodes>{nodes}</nodes><edges>{edges}</edges></graph>"
    return f'<gexf xmlns="http://gexf.net/1.3" version="1.3">{body}</gexf>'


def graphml(edges, keys='<key id="w" for="edge" attr.name="Weight" attr.type="double"/>'):
    nodes = '<node id="a"/><node id="b"/><node id="c"><data key="w">7</data></node>'
    return f'<graphml>{keys}<graph edgedefault="undirected">{nodes}{edges}</graph></graphml>'


AB, BC = '<edge source="a" target="b"', '<edge source="b" target="c"'
VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
MIXED_FILES = {
    "arcs first.net": VERTICES + "*Arcs\n1 2 2\n*Edges\n2 3 3\n",
    "edges first.net": VERTICES + "*edges\r\n3 2 3\r\n*arcs\r\n1 2 2",
    "relations.net": VERTICES + '*Arcs :1 "likes"\n1 2 2 c Blue\n*Edges :2 "knows"\n2 3 3\n',
    "graphology.json": '{"options": {"type": "mixed"}, "edges": [{"source": "a", "target": "b", '
    '"attributes": {"weight": 2}}, {"source": "b", "target": "c", "undirected": true, '
    '"attributes": {"weight": 3}}]}',
    "matrix.net": VERTICES + "*Matrix\n0 2 0\n0 0 3\n0 3 0\n",
    "each edge.gexf": gexf(f'{AB} type="directed" weight="2"/>{BC} weight="3"/>'),
    "mutual.gexf": gexf(
        f'{AB} weight="2"/>{BC} type="mutual" weight="3"/>', 'defaultedgetype="directed"'
    ),
    "each edge.graphml": graphml(
        f'{AB} directed="true"><data key="w">2</data></edge>{BC}><data key="w">3</data></edge>'
    ),
}


@pytest.mark.parametrize("name", MIXED_FILES)
def test_an_edge_among_arcs_goes_both_ways(name, tmp_path):
    (path := tmp_path / name).write_text(MIXED_FILES[name])
    assert rows(read_graph(path)) == rows(read_graph(path, Flags(directed=True))) == MIXED
    if name != "matrix.net":
        assert rows(read_graph(path, Flags(directed=False))) == MIXED[:2]


DEFAULT = '<key id="w" for="{}" attr.name="weight" attr.type="int"><default>1</default></key>'
UNDIRECTED_FILES = {
    "gephi.gexf": gexf(f'{AB} weight="2.0"/>{BC}/>'),
    "attribute.gexf": gexf(
        f'{AB}><attvalues><attvalue for="0" value="2"/></attvalues></edge>{BC}/>',
        attributes='<attributes class="edge"><attribute id="0" title="weight" type="bigdecimal">'
        "<default>1</default></attribute></attributes>",
    ),
    "edge.graphml": graphml(f'{AB}><data key="w">2</data></edge>{BC}/>', DEFAULT.format("edge")),
    "all.graphml": graphml(f'{AB}><data key="w">2</data></edge>{BC}/>', DEFAULT.format("all")),
    "graph attributes.gexf": gexf(
        f'{AB} weight="2"><attvalues><attvalue for="0" value="z"/></attvalues></edge>{BC}/>',
        attributes='<attributes class="graph"/><attributes class="edge">'
        '<attribute id="0" title="key" type="string"/></attributes>',
    ),
    "no arcs.net": VERTICES + "*Arcs\n*Edges\n1 2 2\n2 3\n",
    "matrix.net": VERTICES + "*Matrix\n0 2 0\n2 0 1\n0 1 0\n",
    "d3.json": '[{"source": "a", "target": "b", "value": 2}, {"source": "b", "target": "c", '
    '"value": 1}]',
    "cytoscape.cyjs": json.dumps(
        {
            "elements": [{"data": {"id": i, "SUID": i, "name": n}} for i, n in enumerate("abc")]
            + [{"data": {"source": i, "target": i + 1, "weight": 2 - i}} for i in (0, 1)]
        }
    ),
}


@pytest.mark.filterwarnings("error::graphopt.GraphOptWarning")
@pytest.mark.parametrize("name", UNDIRECTED_FILES)
def test_default_weights_and_other_dialects(name, tmp_path):
    (path := tmp_path / name).write_text(UNDIRECTED_FILES[name])
    for graph in (read_graph(path), read_graph(path, Flags(weight="weight"))):
        assert not graph.is_directed
        assert rows(graph) == [("a", "b", 2), ("b", "c", 1)]


def test_graphml_node_defaults_and_groups(tmp_path):
    group = f'<node id="g"><graph edgedefault="undirected"><node id="d"/>{BC}/></graph></node>'
    empty = '<key id="e" for="edge" attr.name="size" attr.type="int"><default/></key>'
    (path := tmp_path / "g.graphml").write_text(graphml(group, DEFAULT.format("node") + empty))
    graph = read_graph(path, Flags(node_table=path))
    assert dict(zip(graph.ids, graph.attributes["weight"], strict=True)) == {
        "a": 1,
        "b": 1,
        "c": 7,
        "g": 1,
        "d": 1,
    }
    assert rows(graph) == [("b", "c")]


def test_yeds_labels_and_the_sides_of_a_gexf_file(tmp_path):
    node = '<node id="d"><data key="d"><Shape><NodeLabel>x</NodeLabel></Shape></data></node>'
    (path := tmp_path / "g.graphml").write_text(graphml(node))
    assert read_graph(path).labels.tolist() == ["", "", "", "x"]
    nx.write_gexf(nx.complete_bipartite_graph(2, 3), path := tmp_path / "g.gexf")
    assert read_graph(path, Flags(bipartite=True)).side.tolist() == [0, 0, 1, 1, 1]


def test_a_missing_weight_is_one_and_text_weights_are_dropped():
    with pytest.warns(GraphOptWarning, match="1 of 2 edges .* given a weight of 1"):
        graph = read_graph(nx.Graph([("a", "b", {"weight": 2}), ("b", "c")]))
    assert rows(graph) == [("a", "b", 2), ("b", "c", 1)]
    graph = read_graph(digraph([("a", "b", "heavy")], nx.Graph))
    assert (graph.is_weighted, sum(graph.dropped.values())) == (False, 1)
    assert rows(read_graph(digraph([("a", "b", 2), ("a", "b", 3)], nx.MultiGraph))) == [
        ("a", "b", 5)
    ]


def test_a_symmetric_digraph_keeps_its_weights_when_directions_are_dropped():
    both_ways = digraph(MIXED[1:])
    assert rows(read_graph(both_ways, Flags(directed=False))) == [("b", "c", 3)]
    assert rows(read_graph(both_ways, Flags(directed=False, weight="count"))) == [("b", "c", 2)]


def test_cytoscape_json():
    assert read_graph(INPUTS / "cytoscape.cyjs").sizes() == {"nodes": 12, "edges": 24}


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))


@pytest.mark.parametrize(
    ("name", "syntax"),
    [("a.ttl", "turtle"), ("a.txt", "turtle"), ("a.n3", "n3"), ("a.nt", "nt"), ("a.owl", "xml")],
)
def test_rdf(name, syntax, tmp_path, no_network):
    facts = rdflib.Graph().parse(INPUTS / "turtle.ttl")
    facts.serialize(tmp_path / name, syntax, encoding="utf-8")
    graph = read_input(tmp_path / name).graph
    assert (graph.n, graph.m) == (12, 36)
    assert rows(graph) == sorted(tuple(map(str, fact)) for fact in facts)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.nq", "<u:a> <u:p> <u:b> <u:g> .\n"),
        ("a.trig", "<u:g> { <u:a> <u:p> <u:b> . }"),
        ("a.n3", "<u:a> <u:p> <u:b> . {?x <u:p> ?y} => {?y <u:p> ?x} ."),
    ],
)
def test_named_graphs_and_rules_are_not_entities(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert rows(read_input(tmp_path / name).graph) == [("u:a", "u:p", "u:b")]


def test_turtle_gives_the_same_names_each_time(tmp_path):
    (tmp_path / "a.ttl").write_text('<a> <knows> [ <likes> <b> ; <age> 3, "x"@en ] .')
    graph = read_input(tmp_path / "a.ttl").graph
    assert rows(graph) == [("_:b0", "likes", "b"), ("a", "knows", "_:b0")]
    assert graph.dropped == {"triples whose object is a literal": 2}


def test_an_external_xml_entity_is_not_opened(tmp_path):
    (tmp_path / "more.txt").write_text('<x:p rdf:resource="urn:x:outside"/>')
    (tmp_path / "a.rdf").write_text(
        f'<!DOCTYPE r [<!ENTITY more SYSTEM "{(tmp_path / "more.txt").as_uri()}">]>'
        f'<rdf:RDF xmlns:rdf="{rdflib.RDF}" xmlns:x="urn:x:"><rdf:Description rdf:about="urn:x:a">'
        '<x:p rdf:resource="urn:x:b"/>&more;</rdf:Description></rdf:RDF>'
    )
    assert rows(read_input(tmp_path / "a.rdf").graph) == [("urn:x:a", "urn:x:p", "urn:x:b")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonld", '{"@context": "urn:x:context"}', "JSON-LD is not supported"),
        ("a.json", '{"@context": "urn:x:context"}', "JSON-LD is not supported"),
        ("a.ttl", "@prefix x: <urn:x:> .\nx:a x:b y:c .", "not valid RDF.*line 2"),
        ("a.ttl", "@prefix x: <urn:x:> .\nx:a x:b", "not valid"),
        ("a.rdf", "<rdf:RDF>", "not valid RDF"),
        ("a.dot", "digraph G {\n a -> b;\n}", "DOT is not supported"),
        ("a.xgmml", '<?xml version="1.0"?>\n<graph/>', "XML is not supported"),
        ("a.graphml", "<graphml><graph/><graph/></graphml>", "holds 2 graphs"),
        ("a.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ("a.gexf", "<gexf><graph><nodes><node/></nodes></graph></gexf>", "'id' is missing"),
    ],
)
def test_what_cannot_be_read_is_named(name, text, message, tmp_path, no_network):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_input(tmp_path / name)
