import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillgraph import GraphESN, NodeClassifier, StillgraphError, read_graph
from stillgraph.data.own import content as files
from stillgraph.data.own import table

NODES = """\
id,size,colour,topic
007,1.5,red,café
NA,2.25,green,tea
7,-3.75,red,
Zoë,4,blue,tea
"""
EDGES = "source,target,weight\n007,NA,0.5\nNA,7,2\nZoë,007,1.25\n"


def read(nodes=NODES, edges=EDGES, **options):
    for name, content in (("nodes.csv", nodes), ("edges.csv", edges)):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_graph("edges.csv", "nodes.csv", **{"label": "topic"} | options)


def content(data):
    arrays = [data.x, data.edge_index, data.edge_weight, data.y]
    return [data.node_id, data.classes, *(None if a is None else a.tolist() for a in arrays)]


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def test_a_clean_pair_of_files():
    data, size = read(), np.array([1.5, 2.25, -3.75, 4])
    assert (data.node_id, data.classes) == (["007", "NA", "7", "Zoë"], ["café", "tea"])
    assert data.y.tolist() == [0, 1, -1, 1]
    np.testing.assert_allclose(data.x[:, 0], (size - size.mean()) / size.std(), rtol=1e-6)
    assert data.x[:, 1:].tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert data.edge_index.tolist() == [[0, 1, 3], [1, 2, 0]]
    assert data.edge_weight.tolist() == [0.5, 2, 1.25]


FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', text),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "double colons": lambda text: text.replace(",", "::"),
    "double bars": lambda text: text.replace(",", "||"),
    "carets": lambda text: text.replace(",", "^"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
    "title": lambda text: f"My graph, as of May\n\n{text}",
    "padded title": lambda text: f"Graph,,,\n,,,\n{text}",
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "header case": header(
        lambda line: " " + line.upper().replace(",", " , ").replace("ID", "Node ID")
    ),
    "comments": lambda text: '#made by "me\n' + text.replace("\n", "\n# a, b, c\n"),
    "commented header": lambda text: f"# {text}",
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces": lambda text: text.replace(",", " , "),
    "trailing commas": each_line(lambda line: f"{line},,"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(form):
    assert content(read(FORMS[form](NODES), FORMS[form](EDGES))) == content(read())


@pytest.mark.parametrize(
    "edges",
    [
        "007 NA 0.5\nNA   7\t2\n Zoë 007 1.25 \n",
        "# Nodes: 4 Edges: 3\n007\tNA\t0.5\nNA\t7\t2\nZoë\t007\t1.25\n",
        "Who cites whom in May\n007,NA,0.5\nNA,7,2\nZoë,007,1.25\n",
        "007;NA;0,5\nNA;7;2\nZoë;007;1,25\n",
        "007,NA,0.5\nNA,7,2\nZoe\u0308,007,1.25\n",
        "citing,cited,weight\n007,NA,0.5\nNA,7,2\nZoë,007,1.25\n",
        ",Weight,To,From\n0,0.5,NA,007\n1,2,7,NA\n2,1.25,007,Zoë\n",
    ],
)
def test_edge_lists(edges):
    assert content(read(edges=edges)) == content(read())


def test_parquet_and_data_frames():
    expected = content(read())
    options = {"keep_default_na": False, "na_values": [""], "dtype": {"id": str, "source": str}}
    edges, nodes = (pd.read_csv(f"{name}.csv", **options) for name in ("edges", "nodes"))
    edges.to_parquet("edges.parquet")
    nodes.set_index("id").to_parquet("nodes.parquet")
    assert content(read_graph("edges.parquet", "nodes.parquet", label="topic")) == expected
    assert content(read_graph(edges, nodes, label="topic")) == expected
    Path("nodes.parquet").write_bytes(Path("nodes.parquet").read_bytes()[:-9])
    with pytest.raises(StillgraphError, match=r"nodes\.parquet is damaged"):
        read_graph("edges.parquet", "nodes.parquet")


NAMES = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters='\n",;'),
    min_size=1,
    max_size=6,
)


@given(
    ids=st.lists(NAMES.map(str.strip).filter(bool), min_size=2, max_size=8, unique=True),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    draw=st.data(),
)
def test_what_the_csv_module_writes_comes_back(ids, delimiter, encoding, draw):
    rows = st.integers(0, len(ids) - 1)
    edges = draw.draw(st.sets(st.tuples(rows, rows)))
    values = np.array([draw.draw(st.floats(-1e6, 1e6, width=32)) for _ in ids])
    tables = {
        "nodes.csv": [("id", "v"), *zip(ids, values.tolist(), strict=True)],
        "edges.csv": [("source", "target"), *((ids[u], ids[v]) for u, v in edges)],
    }
    quoting = csv.QUOTE_ALL if any(name.startswith("#") for name in ids) else csv.QUOTE_MINIMAL
    for name, lines in tables.items():
        with Path(name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(lines)
    data = read_graph("edges.csv", "nodes.csv")
    (column,) = data.encoding.columns
    assert data.node_id == ids
    assert set(map(tuple, data.edge_index.T.tolist())) == edges
    restored = data.x[:, 0].double().numpy() * column.scale + column.shift
    np.testing.assert_allclose(restored, values, atol=1e-6 * np.abs(values).max() + 1e-30)


@given(
    st.booleans(),
    st.integers(0, 50),
    st.integers(0, 6),
    st.binary(max_size=4) | st.sampled_from([b'"', b"#", b",", b"\n"]),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(in_nodes, start, length, junk):
    text = (NODES if in_nodes else EDGES).encode()
    damaged = text[:start] + junk + text[start + length :]
    try:
        outcome = read(**{"nodes" if in_nodes else "edges": damaged}).x.isfinite().all()
    except StillgraphError as error:
        outcome = ".csv" in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("nodes", "edges", "cause"),
    [
        (NODES, EDGES + "\n7,07,1\n", "edges.csv, line 6: the node '07' is not in nodes.csv"),
        (NODES, "x 007\n007 NA\n", "edges.csv, line 1: the node 'x' is not in"),
        (NODES + "NA,1,red,tea\n", EDGES, "nodes.csv, line 6: the id 'NA' is also on line 3"),
        (NODES + ",1,red,tea\n", EDGES, "line 6: 'id' is blank"),
        (NODES + "x,big,red,tea\n", EDGES, "line 6: 'big' in the numeric column 'size'"),
        (NODES + "x,$5,red,tea\n", EDGES, "line 6: '$5' in the numeric column"),
        (NODES + "x,1e99,red,tea\n", EDGES, "line 6: 'size' is infinite"),
        (
            'id,size,topic\nx,"1,234",a\n',
            "x x\n",
            "line 2: '1,234' in the numeric column 'size' may",
        ),
        ("id;a;b;topic\nx;1,5;1.234;a\n", "x x\n", "decimals or thousands"),
        (
            NODES.encode("cp1252"),
            EDGES,
            "line 2: it is not utf-8 text; name its encoding with --en",
        ),
        (NODES, "7,7\n".encode("utf-16-le"), "name its encoding with --encoding"),
        (
            NODES + '"a\nb",1,red,tea\nx,1,red\n',
            EDGES,
            "line 8: it has 3 value(s), but line 1 has 4",
        ),
        (NODES + 'x,1,red,"tea\ny,1,red,tea\n', EDGES, "line 6: a quote is never closed"),
        (NODES + "#x,1,red,tea\n", EDGES, "line 6: '#x' may start a row or a comment"),
        (NODES, EDGES + "7,7,-1\n", "edges.csv, line 5: the weight is missing or negative"),
        (NODES.replace("topic", "theme"), EDGES, "has no column 'topic'; its columns are 'id'"),
        (NODES.replace("colour", "size"), EDGES, "more than one column 'size'"),
        (NODES, "source\n7\n", "needs a column of sources and one of targets"),
        ("\n", EDGES, "nodes.csv is empty"),
        ("id,topic\n", EDGES, "nodes.csv has no rows"),
        (b"PK\x03\x04\x14\x00\x06\x00", EDGES, "is not a text table"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(nodes, edges, cause):
    with pytest.raises(StillgraphError, match=re.escape(cause)):
        read(nodes, edges)


def test_nothing_is_dropped_or_filled_silently(caplog):
    nodes = "Title\nid,n,kind,topic\n# note\na,1,x,NA\nb,NA,,u\nTotal,4,X,U\n"
    data = read(nodes, "source,target,year\na,b,1\na,b,2\n")
    assert data.x[1, :3].tolist() == [0, 0, 0]  # the mean, and no category
    for note in (
        "1 comment",
        "for a title",
        "2 value(s) in 'n', 'kind'",
        "'year'",
        "1 repeated",
        "'NA' counts",
        "'x' and 'X' count",
        "line 5: 'u' and 'U' count",
        "line 6: 'Total' counts",
    ):
        assert note in caplog.text
    assert read(nodes, "a b\n", unlabelled="NA").y.tolist() == [-1, 1, 0]


def test_labels_that_mean_none():
    assert read("id,topic\na,1\nb,NA\nc,-1\nd,2\n", "a b\n").y.tolist() == [1, -1, 0, 2]
    assert read("id,topic\na,EU\nb,NA\nc,NaN\n", "a b\n").y.tolist() == [0, 1, -1]


def test_a_guessed_id_column_is_remembered():
    model = NodeClassifier(GraphESN(8, random_state=0)).fit(read(NODES.replace("id,", "paper,")))
    Path("nodes.csv").write_text("size,colour,paper\n1,node,7\n2,red,NA\n3,red,007\n4,red,Zoë\n")
    assert read_graph("edges.csv", "nodes.csv", like=model).node_id == ["7", "NA", "007", "Zoë"]


def test_options():
    data = read(categorical="size", ignore=["Colour"], undirected=True)
    assert (data.x.shape, data.x.sum(), data.num_edges) == ((4, 4), 4, 6)
    assert read("id,topic\n#a,x\n#b,y\n", "#a #b\n").node_id == ["#a", "#b"]
    assert read("id,topic\na,x\nb,y\n", "a b\n").x.tolist() == [[1], [1]]
    Path("edges.csv").write_text("5 90\n90 7\n")
    assert read_graph("edges.csv").node_id == ["5", "90", "7"]
    with pytest.raises(StillgraphError, match="unknown option 'lable'"):
        read(lable="topic")


def test_size_limits(monkeypatch):
    many = "id,topic,code\n" + "".join(f"{i},a,c{i // 2}\n" for i in range(2002))
    with pytest.raises(StillgraphError, match="1,001 different labels"):
        read(many, "0 1\n", label="code")
    monkeypatch.setattr(table, "MOST_CELLS", 10)
    with pytest.raises(StillgraphError, match="holds 16 values, and the limit is 10"):
        read()
    monkeypatch.setattr(files, "MOST_BYTES", 10)
    with pytest.raises(StillgraphError, match="the limit for a text table is 10"):
        read()


def test_a_second_graph_is_read_like_the_first():
    first = read()
    model = NodeClassifier(GraphESN(8, random_state=0)).fit(first)
    assert model.classes_.tolist() == ["café", "tea"]
    with pytest.raises(StillgraphError, match="like=model"):
        model.predict(read(NODES + "new,100,pink,\n"))
    Path("nodes.csv").write_text("Colour,id,size\nblue,Zoë,4\nred,7,0\npink,NA,9\nred,007,1.5\n")
    second = read_graph("edges.csv", "nodes.csv", like=model)
    assert second.x[[3, 0]].tolist() == first.x[[0, 3]].tolist()
    assert second.x[2, 1:].tolist() == [0, 0, 0]
    Path("edges.csv").write_text("7 NA\n")
    with pytest.raises(StillgraphError, match="the model's edges had weights"):
        read_graph("edges.csv", "nodes.csv", like=model)
