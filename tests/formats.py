"""One graph, written in every format by the library or in the manner of the tool that uses it."""

import bz2
import gzip
import lzma
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import ToSparseTensor


@dataclass
class Sample:
    matrix: np.ndarray  # [v, u] is the weight of the edge v -> u
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def draw(cls, seed, size=12, weighted=False, symmetric=False):
        rng = np.random.default_rng(seed)
        matrix = (rng.random((size, size)) < 0.25) * 1.0
        matrix[0, 1] = 1
        if weighted:
            matrix *= rng.integers(5, 40, matrix.shape) / 4
        if symmetric:
            matrix = np.triu(matrix) + np.triu(matrix, 1).T
        y = rng.permutation(np.arange(size) % 3)
        return cls(matrix, rng.normal(size=(size, 3)).round(3), y)

    @property
    def weighted(self):
        return self.matrix.max() > 1

    @property
    def symmetric(self):
        return (self.matrix == self.matrix.T).all()

    @property
    def nodes(self):
        columns = dict(zip("abc", self.x.T, strict=True))
        return pd.DataFrame({"id": range(len(self.y)), **columns, "label": self.y})

    @property
    def edges(self):
        source, target = self.matrix.nonzero()
        weights = {"weight": self.matrix[source, target]} if self.weighted else {}
        return pd.DataFrame({"source": source, "target": target, **weights})

    @property
    def network(self):
        graph = nx.Graph() if self.symmetric else nx.DiGraph()
        for row in self.nodes.rename(columns={"label": "class"}).to_dict("records"):
            graph.add_node(row.pop("id"), **row)
        for row in self.edges.to_dict("records"):
            graph.add_edge(row.pop("source"), row.pop("target"), **row)
        return graph

    @property
    def data(self):
        weights = torch.tensor(self.edges.weight.to_numpy()) if self.weighted else None
        edges = torch.tensor(np.array(self.matrix.nonzero()))
        return Data(torch.tensor(self.x), edges, y=torch.tensor(self.y), edge_weight=weights)


def saved(frame, name, **options):
    frame.to_csv(name, **{"index": False} | options)
    return name


def plain(sample):
    return saved(sample.edges, "edges.csv"), saved(sample.nodes, "nodes.csv")


def beside_nodes(name, write):
    def form(sample):
        write(sample, name)
        return name, saved(sample.nodes, "nodes.csv")

    return form


def whole(name, write):
    def form(sample):
        write(sample, name)
        return (name,)

    return form


def compressed(suffix, compress):
    def form(sample):
        for name in plain(sample):
            Path(name + suffix).write_bytes(compress(Path(name).read_bytes()))
        return f"edges.csv{suffix}", f"nodes.csv{suffix}"

    return form


def zipped(sample):
    with zipfile.ZipFile("edges.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plain(sample)[0])
    return "edges.zip", "nodes.csv"


def parquet(sample):
    sample.edges.to_parquet("edges.parquet")
    sample.nodes.set_index("id").to_parquet("nodes.parquet")
    return "edges.parquet", "nodes.parquet"


def parquet_folder(sample):
    shutil.rmtree("parts", ignore_errors=True)
    sample.edges.to_parquet("parts", partition_cols=["source"], index=False)
    Path("parts/_SUCCESS").touch()
    return "parts", saved(sample.nodes, "nodes.csv")


def json_lines(sample):
    for name, frame in (("edges.jsonl", sample.edges), ("nodes.json", sample.nodes)):
        frame.to_json(name, orient="records", lines=True)
    return "edges.jsonl", "nodes.json"


def workbook(sample):
    with pd.ExcelWriter("graph.xlsx") as book:
        sample.nodes.to_excel(book, sheet_name="Trees", index=False, startrow=2, startcol=1)
        sample.edges.to_excel(book, sheet_name="Edges", index=False)
    return "graph.xlsx", "graph.xlsx"


def csr_npz(sample, name):
    arrays = {"labels": sample.y}
    for prefix, matrix in (("adj", sample.matrix), ("attr", sample.x)):
        parts = ("data", "indices", "indptr", "shape")
        arrays |= {f"{prefix}_{part}": getattr(sp.csr_array(matrix), part) for part in parts}
    np.savez(name, **arrays)


def plain_npz(sample, name):
    np.savez_compressed(name, **{key: value.numpy() for key, value in sample.data})


def gephi(sample):
    edges = sample.edges.assign(Type="Directed")
    if sample.symmetric:
        edges = edges[edges.source <= edges.target].assign(Type="Undirected")
    edges = edges.assign(Id=range(len(edges)), timeset="").rename(columns=str.capitalize)
    nodes = sample.nodes.assign(timeset="").rename(columns={"id": "Id", "label": "Class"})
    return saved(edges, "edges.csv"), saved(nodes, "nodes.csv")


def neo4j(sample):
    names = {"source": ":START_ID(Tree)", "target": ":END_ID(Tree)", "weight": "weight:float"}
    edges = sample.edges.rename(columns=names).assign(**{":TYPE": "NEAR"})
    edges.insert(1, "since:int", 3)
    nodes = sample.nodes.set_axis(
        ["tree:ID(Tree)", "a:float", "b:float", "c:float", ":LABEL"], axis=1
    )
    return saved(edges, "rels.csv"), saved(nodes, "nodes.csv")


def r_table(sample):
    """As write.table saves it: spaces, quoted names, and no header above the row names."""
    for name, frame in (("edges.txt", sample.edges), ("nodes.txt", sample.nodes)):
        lines = [" ".join(f'"{column}"' for column in frame)]
        rows = enumerate(frame.astype(object).to_numpy(), 1)
        lines += [" ".join([f'"{number}"', *map(str, row)]) for number, row in rows]
        Path(name).write_text("\n".join(lines))
    return "edges.txt", "nodes.txt"


def headerless(sample):
    options = {"header": False, "sep": "\t"}
    return saved(sample.edges, "g.cites", **options), saved(sample.nodes, "g.content", **options)


def commented(sample, name):
    rows = sample.edges.to_csv(index=False, header=False, sep=" ")
    Path(name).write_text(f"% asym weighted\n% {len(sample.edges)} 12 12\n{rows}")


def with_vectors(write):
    def form(sample):
        nodes = sample.nodes[["id", "label"]].assign(embedding=list(map(write, sample.x)))
        return saved(sample.edges, "edges.csv"), saved(nodes, "nodes.csv")

    return form


def two_tables(sample):
    features, labels = sample.nodes.drop(columns="label"), sample.nodes[["id", "label"]][::-1]
    return saved(sample.edges, "edges.csv"), [saved(features, "x.csv"), saved(labels, "y.csv")]


def labels_first(sample):
    tables = {"y.txt": sample.nodes[["id", "label"]], "x.txt": sample.nodes.drop(columns="label")}
    nodes = [saved(table, name, header=False) for name, table in tables.items()]
    return saved(sample.edges, "edges.csv"), nodes


def edge_ids(sample, name):
    edges = sample.edges.rename(columns={"source": "payer", "target": "payee"})
    edges.to_csv(name, index_label="edge_id")


def named_matrix(sample, name):
    order = np.arange(len(sample.y))[::-1]
    pd.DataFrame(sample.matrix).iloc[order, order].to_csv(name)


def matrix_market(sample, name):
    symmetry = "symmetric" if sample.symmetric else "general"
    field = "real" if sample.weighted else "pattern"
    scipy.io.mmwrite(name, sp.coo_array(sample.matrix), field=field, symmetry=symmetry)


FILES = {
    "CSV": plain,
    "gzip": compressed(".gz", gzip.compress),
    "bzip2": compressed(".bz2", bz2.compress),
    "xz": compressed(".xz", lzma.compress),
    "zip": zipped,
    "Parquet": parquet,
    "JSON Lines": json_lines,
    "xlsx": workbook,
    "GraphML": whole("g.graphml", lambda s, name: nx.write_graphml(s.network, name)),
    "gzipped GraphML": whole("g.graphml.gz", lambda s, name: nx.write_graphml(s.network, name)),
    "GML": whole("g.gml", lambda s, name: nx.write_gml(s.network, name)),
    "GEXF": whole("g.gexf", lambda s, name: nx.write_gexf(s.network, name)),
    "NPZ": whole("g.npz", plain_npz),
    "CSR NPZ": whole("g.npz", csr_npz),
    "Matrix Market": beside_nodes("g.mtx", matrix_market),
    "edge list": beside_nodes(
        "g.edgelist", lambda s, name: nx.write_edgelist(s.network.to_directed(), name)
    ),
    "adjacency list": beside_nodes(
        "g.adjlist", lambda s, name: nx.write_adjlist(s.network.to_directed(), name)
    ),
    "dense matrix": beside_nodes("a.txt", lambda s, name: np.savetxt(name, s.matrix)),
    "named matrix": beside_nodes("a.csv", named_matrix),
    "NPY matrix": beside_nodes("a.npy", lambda s, name: np.save(name, s.matrix)),
    "SciPy NPZ": beside_nodes("a.npz", lambda s, name: sp.save_npz(name, sp.csr_array(s.matrix))),
    "ids as floats": beside_nodes("e.txt", lambda s, name: np.savetxt(name, s.edges.to_numpy())),
    "edge ids first": beside_nodes("edges.csv", edge_ids),
    "% comments": beside_nodes("out.trees", commented),
    "Gephi": gephi,
    "Neo4j": neo4j,
    "R": r_table,
    "no headers": headerless,
    "lists in cells": with_vectors(lambda row: str(row.tolist())),
    "arrays in cells": with_vectors(str),
    "tensors in cells": with_vectors(lambda row: str(torch.tensor(row))),
    "NumPy's numbers in cells": with_vectors(lambda row: str(list(row))),
    "two node tables": two_tables,
    "two node tables with no headers": labels_first,
}
OBJECTS = {
    "a folder of Parquet files": parquet_folder,
    "frames": lambda s: (s.edges, s.nodes),
    "a frame's index": lambda s: (s.edges, s.nodes.set_index("id")),
    "an index that is a column too": lambda s: (s.edges, s.nodes.set_index("id", drop=False)),
    "a default index": lambda s: (s.edges, s.nodes.drop(columns="id")),
    "NetworkX": lambda s: (s.network,),
    "Data": lambda s: (s.data,),
    "adj_t": lambda s: (ToSparseTensor()(s.data),),
    "SciPy": lambda s: (sp.csr_array(s.matrix), s.nodes),
}
