"""NetworkX graphs, and the file formats that NetworkX reads, as tables."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from stillgraph.data.own.content import decoded, read_bytes
from stillgraph.data.own.frames import from_frame
from stillgraph.data.own.table import Table, Tables, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

# As `networkx.write_edgelist` writes an edge: its ends, and a dict of its attributes.
_EDGE_WITH_DICT = re.compile(r"(?m)\A(?:\s*+#.*\n)*+\s*+[^\s,;]++([ \t,;])[^\s,;]++\1\{.*\}\s*?$")


def from_networkx(graph: nx.Graph, source: str = "the NetworkX graph") -> Tables:
    rows = [{"id": str(node)} | _cells(own, "id") for node, own in graph.nodes(data=True)]
    nodes = pd.DataFrame(rows) if rows else pd.DataFrame({"id": []})
    if nested := [name for name in nodes if nodes[name].map(lambda v: isinstance(v, dict)).any()]:
        log.warning("%s: the nested attribute(s) %s are not used", source, listing(nested))
    return Tables(edge_table(graph, source), from_frame(nodes.drop(columns=nested), source))


def edge_table(graph: nx.Graph, source: str) -> Table:
    """An undirected edge gets a row for each direction, and one with no weight has weight 1."""
    links = [
        {"source": str(u), "target": str(v)} | _cells(own, "source", "target")
        for u, v, own in graph.edges(data=True)
    ]
    if not graph.is_directed():
        links += [
            link | {"source": link["target"], "target": link["source"]}
            for link in links
            if link["source"] != link["target"]
        ]
    edges = pd.DataFrame(links) if links else pd.DataFrame(columns=["source", "target"])
    if "weight" in edges:
        edges["weight"] = edges["weight"].fillna(1)
        if all(np.array_equal(weight, 1) for weight in edges["weight"]):
            edges = edges.drop(columns="weight")
    return from_frame(edges, source)


def from_graph_file(path: Path, kind: str, encoding: str) -> Tables:
    """`kind` is a key of `GRAPH_FORMATS`."""
    content, (name, read) = read_bytes(path), GRAPH_FORMATS[kind]
    declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", content)
    text = decoded(content, path, declared[1].decode() if declared else encoding)
    if "<!ENTITY" in text:
        raise StillgraphError(f"{path} defines XML entities, which are not read; export it again")
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise StillgraphError(f"{path} holds several or nested graphs; export one flat graph")
    with _explained(str(path), name):
        graph = read(re.sub(r"\A\s*<\?xml.*?\?>", "", text))  # the text is already decoded
    return from_networkx(graph, str(path))


def adjacency_rows(lines: list[str]) -> list[list[str]]:
    """Ids may hold spaces if some line has two tabs, commas or semicolons."""
    lines = [line for line in (line.partition("#")[0].strip() for line in lines) if line]
    marks = [mark for mark in "\t;," if any(line.count(mark) > 1 for line in lines)]
    between = re.compile(rf" *{marks[0]} *" if marks else r"[\s;,]+")
    rows = [[cell for cell in between.split(line) if cell] for line in lines]
    return [row for row in rows if row]


def parse_edge_list(text: str, source: str) -> nx.MultiDiGraph | None:
    """None unless the edges are followed by dicts of attributes."""
    if not (match := _EDGE_WITH_DICT.match(text[:100_000])):
        return None
    delimiter, lines = match[1], [line.strip() for line in text.splitlines()]
    for number, line in enumerate(lines, 1):  # NetworkX would skip such a line in silence
        if line and not line.startswith("#") and delimiter not in line:
            raise StillgraphError(
                f"{source}, line {number}: it names no edge; correct or remove it"
            )
    # NumPy's numbers are written as np.float64(0.5), which NetworkX cannot read back.
    lines = [re.sub(r"np\.\w+\(([^()]*)\)", r"\1", line) for line in lines if line[:1] not in "#"]
    with _explained(source, "NetworkX's edge list"):
        return nx.parse_edgelist(lines, None, delimiter, nx.MultiDiGraph)


def _graphml(text: str) -> nx.Graph:
    graph = nx.read_graphml(io.BytesIO(text.encode()))
    for _, own in graph.nodes(data=True):
        own |= graph.graph["node_default"] | own
    for *_, own in graph.edges(data=True):
        own |= graph.graph["edge_default"] | own
    return graph


def _gml(text: str) -> nx.Graph:
    """A node's `label` is its name, if every node has its own."""
    # Published files repeat edges without declaring that they may.
    graph = nx.parse_gml(
        re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None
    )
    names = {node: str(name) for node, name in graph.nodes(data="label") if name is not None}
    if len(set(names.values())) < len(graph):
        return graph
    for _, own in graph.nodes(data=True):
        del own["label"]
    return nx.relabel_nodes(graph, names)


def _gexf(text: str) -> nx.Graph:
    """A node's `label` is its id again, unless the writer had another."""
    graph = nx.read_gexf(io.BytesIO(text.encode()))
    for node, own in graph.nodes(data=True):
        if own.get("label", "") in (node, None):
            del own["label"]
    for *_, own in graph.edges(data=True):
        own.pop("id", None)  # every edge has one
    return graph


GRAPH_FORMATS: dict[str, tuple[str, Callable[[str], nx.Graph]]] = {
    ".graphml": ("GraphML", _graphml),
    ".xml": ("GraphML", _graphml),
    ".gml": ("GML", _gml),
    ".gexf": ("GEXF", _gexf),
}


@contextmanager
def _explained(source: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # NetworkX's parsers let errors of every kind through
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        cause = cause.strip().partition("\n")[0][:200]
        raise StillgraphError(
            f"{source} cannot be read as {name}: {cause}; export it again"
        ) from None


def _cells(attributes: dict[object, object], *reserved: str) -> dict[str, object]:
    return {
        f"{name} attribute" if name in reserved else str(name): _plain(value)
        for name, value in attributes.items()
    }


def _plain(value: object) -> object:
    """A tensor of one number as that number."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
