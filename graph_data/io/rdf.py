"""Read RDF files as tables of triples. rdflib parses them, and is never given a URL to fetch."""

import logging
from pathlib import Path
from typing import Any
from xml.sax import SAXException

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.io.tables import Table

BASE = "file:///graphopt/"
"""Relative IRIs are resolved against this prefix, which is then removed again."""


def read_rdf(path: Path, content: bytes, syntax: str) -> Table:
    """Parse RDF, leaving out triples whose object is a literal and so not an entity."""
    import rdflib
    from rdflib.plugins.parsers.ntriples import W3CNTriplesParser
    from rdflib.plugins.stores.memory import Memory

    class InOrder(Memory):
        """Collects the triples in the file's order, which rdflib's own stores do not keep."""

        def add(self, triple: Any, context: Any = None, quoted: bool = False) -> None:
            if not (quoted or any(isinstance(term, rdflib.Graph) for term in triple)):  # N3 rules
                found.append((line, *triple))

        def triple(self, *terms: Any) -> None:
            self.add(terms)

    found: list[tuple[Any, ...]] = []
    blanks: dict[str, Any] = {}
    line = 1
    # rdflib logs a traceback for each literal that does not fit its type, and none is used here.
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    try:
        if syntax == "nt":
            parser = W3CNTriplesParser(InOrder(), blanks)  # type: ignore[arg-type]
            for line, text in enumerate(content.decode("utf-8-sig").split("\n"), 1):  # noqa: B007
                parser.parsestring(text + "\n")
        else:
            data = content if syntax == "xml" else content.decode("utf-8-sig")
            rdflib.Graph(InOrder()).parse(data=data, format=syntax, publicID=BASE)
    except (rdflib.exceptions.Error, SyntaxError, SAXException, AssertionError) as error:
        cause = f"line {line} is not a triple" if syntax == "nt" else " ".join(str(error).split())
        raise InputError(f"this is not valid RDF: {cause}. Correct the file.") from None
    names = {node: f"_:{name}" for name, node in blanks.items()}

    def name(term: Any) -> str:
        if isinstance(term, rdflib.URIRef):
            return str(term).removeprefix(BASE)
        return names.setdefault(term, f"_:b{len(names)}")

    linked = [row for row in found if not isinstance(row[-1], rdflib.Literal)]
    if not linked:
        raise InputError(
            "no triple joins two entities (literals are left out), so there is no graph."
        )
    cells = np.array([[*map(name, row[1:])] for row in linked], object)
    table = Table(path, ["head", "relation", "tail"], cells, np.array([row[0] for row in linked]))
    return table.with_dropped({"triples whose object is a literal": len(found) - len(linked)})
