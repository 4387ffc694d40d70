"""`stillgraph inspect` prints a schema, and `--schema` takes it back."""

from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import yaml

from stillgraph import StillgraphError, fit, read_graph
from stillgraph.data.own.schema import with_schema
from stillgraph.tuning.job import read_job

ROWS = np.arange(40)
NODES = pd.DataFrame(
    {
        "member": [f"m{i}" for i in ROWS],
        "name": [f"Ann{i}" for i in ROWS],
        "no": ["yes", "no", "no", "yes"] * 10,
        "zone": ROWS % 3,
        "spend": ROWS**2 % 37,
        "likes": ["tea;art", "art", "tea", "art;golf", "golf"] * 8,
        "v": [f"[{i % 7}, {i % 11}]" for i in ROWS],
        "label": ["in", "out"] * 20,
    }
)
EDGES = pd.DataFrame(
    {"to": NODES.member, "from": np.roll(NODES.member, 2), "name": ["a", "b", "b", "c"] * 10}
)
TABLES = "tables: {nodes: {file: data/nodes.csv%s}, edges: {file: data/edges.csv}}\n"


@pytest.fixture(autouse=True)
def files(workspace):
    Path("data").mkdir()
    NODES.to_csv("data/nodes.csv", index=False)
    EDGES.to_csv("data/edges.csv", index=False)
    Path("data/README.md").write_text("Members")


def job_of(**arguments):
    given = with_schema({"edges": None, "nodes": None, "graphs": None} | arguments)
    return read_job(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given)


def assert_round_trip(cli, **arguments):
    """The schema gives the same data and split, even once a program has sorted its keys."""
    flags = []
    for name, value in arguments.items():
        for one in value if isinstance(value, list) else [value]:
            flags += [f"--{name.replace('_', '-')}", *([] if one is True else [one])]
    schema = yaml.safe_load(cli("inspect", *flags))
    Path("schema.yaml").write_text(yaml.safe_dump(schema))
    first, again = job_of(**arguments), job_of(schema="schema.yaml")
    assert again.fingerprint == first.fingerprint
    assert again.encoding.gives_the_features_of(first.encoding)
    assert again.split | {"why": ""} == first.split | {"why": ""}
    return schema


def test_every_column_has_its_role(cli):
    printed = cli("inspect data --categorical zone --ignore spend")
    assert yaml.safe_load(printed)["tables"] == {
        "nodes": {
            "file": "data/nodes.csv",
            "key": "member",
            "columns": {
                "label": "label",
                "no": "boolean",
                "zone": "category",
                "likes": "tags",
                "v": "vector",
            },
            "ignore": ["name", "spend"],
        },
        "edges": {
            "file": "data/edges.csv",
            "refers": {"from": "nodes", "to": "nodes"},
            "columns": {"from": "source", "to": "target", "name": "category"},
        },
    }
    assert "# 'name' is ignored, since its texts seldom repeat." in printed
    assert cli("inspect data/nodes.csv data/edges.csv --categorical zone --ignore spend") == printed


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time_column": "spend", "undirected": True},
        {"group_column": "spend", "edge_features": "none"},
        {"random_split": True, "label": "zone", "problem": "regression"},
        {"label": "likes", "problem": "multilabel", "source": "to", "target": "from"},
    ],
)
def test_a_schema_of_nodes_says_what_the_flags_did(cli, options):
    assert_round_trip(cli, edges="data/edges.csv", nodes="data/nodes.csv", **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time_column": "none"},
        {"time_column": "joined", "edge_time_column": "none", "outcomes": ["spend", "v"]},
        {"time_column": "joined", "group_column": "spend", "delay": "1d", "horizon": "2d"},
        {"time_column": "joined", "random_split": True, "undirected": True},
    ],
)
@pytest.mark.parametrize("parts", [{}, {"split": ["train"] * 30 + ["test"] * 10}])
def test_a_schema_of_dated_nodes_says_what_the_flags_did(cli, options, parts):
    days = np.datetime64("2024-01-01") + ROWS
    NODES.assign(joined=days, **parts).to_csv("data/nodes.csv", index=False)
    edges = EDGES.rename(columns={"name": "kind"}).assign(date=days, weight=ROWS + 1)
    edges.to_csv("data/edges.csv", index=False)
    assert_round_trip(cli, edges="data/edges.csv", nodes="data/nodes.csv", **options)


def test_other_kinds_of_input(cli):
    nx.write_graphml(nx.karate_club_graph(), "club.graphml")
    assert_round_trip(cli, edges="club.graphml", label="club")
    NODES[["member", "spend", "label"]].to_csv("bare.txt", index=False, header=False)
    assert_round_trip(cli, edges="data/edges.csv", nodes="bare.txt")
    owners = pd.DataFrame({"graph": ROWS // 2, "id": ROWS, "size": ROWS**2})
    owners.to_csv("n.csv", index=False)
    pd.DataFrame({"a": ROWS[::2], "b": ROWS[1::2]}).to_csv("e.csv", index=False)
    pd.DataFrame({"id": range(20), "class": ["p", "q"] * 10}).to_csv("g.csv", index=False)
    assert_round_trip(cli, edges="e.csv", nodes="n.csv", graphs="g.csv")
    chains = pd.DataFrame({"formula": ["C" * (n + 1) for n in ROWS], "y": ROWS % 2})
    chains.to_csv("m.csv", index=False)
    assert list(assert_round_trip(cli, graphs="m.csv", smiles="formula")["tables"]) == ["graphs"]


def test_links_between_two_tables(cli):
    pairs = np.unique(np.random.default_rng(0).integers(20, size=(300, 2)), axis=0)
    pd.DataFrame(pairs, columns=["user", "item"]).to_csv("e.csv", index=False)
    pd.DataFrame({"item": range(20), "size": range(20)}).to_csv("items.csv", index=False)
    tables = assert_round_trip(cli, edges="e.csv", nodes="items.csv", problem="links")["tables"]
    assert tables["edges"]["refers"] == {"user": "user", "item": "item"}
    assert tables["item"] == {"file": "items.csv", "key": "item", "columns": {"size": "number"}}


def test_fit_and_predict_take_a_schema_from_another_folder(cli, refusal):
    Path("data/s.yaml").write_text(cli("inspect data").replace("data/", ""))
    cli("fit --schema data/s.yaml --model gesn --budget 1")
    cli("predict model --schema data/s.yaml")
    model = fit(schema="data/s.yaml", model="gesn", budget=1)
    scores = pd.read_csv("predictions.csv")
    assert scores.prediction.tolist() == model.predict(read_graph(schema="data/s.yaml")).tolist()
    Path("s.yaml").write_text(TABLES % ", columns: {zone: category}")
    assert "the model was fitted with it as number" in refusal("predict model --schema s.yaml")


def test_later_files_may_have_another_encoding():
    fitted = SimpleNamespace(encoding_=read_graph("data/edges.csv", "data/nodes.csv").encoding)
    NODES.assign(name="Zoë").to_csv("data/nodes.csv", index=False, encoding="cp1252")
    Path("s.yaml").write_text(TABLES % "")
    with pytest.raises(StillgraphError, match="--encoding"):
        read_graph(schema="s.yaml", like=fitted)
    assert read_graph(schema="s.yaml", like=fitted, encoding="cp1252").num_nodes == 40


def test_an_edit_changes_the_role_and_a_flag_beats_it():
    Path("s.yaml").write_text(TABLES % ", columns: {zone: category, label: label}, ignore: [no]")
    roles = {own.column: own.role for own in read_graph(schema="s.yaml").encoding.roles}
    assert (roles["zone"], roles["no"], roles["spend"]) == ("category", "ignore", "number")
    data = read_graph(schema="s.yaml", label="zone")
    assert data.classes == ["0", "1", "2"]
    assert "label" not in [column.name for column in data.encoding.columns]


def test_files_with_no_labels_still_get_a_schema(cli):
    NODES.rename(columns={"label": "state"}).to_csv("data/nodes.csv", index=False)
    printed = cli("inspect data --ignore spend")
    Path("s.yaml").write_text(printed.replace("state: category", "state: label"))
    assert read_graph(schema="s.yaml").classes == ["in", "out"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLES % ", kye: member", "unknown key 'tables.nodes.kye'; choose among file, table, key"),
        (TABLES % "" + "lable: x", "unknown key 'lable'"),
        (TABLES % ", key: a, key: b", "repeats 'key' on line 1"),
        (TABLES % ", columns: {zone: colour}", "tables.nodes.columns.zone"),
        (TABLES % ", columns: {zone: date}", "it can only be read as number"),
        (TABLES % ", columns: {zone: text}, ignore: [zone]", "give it one role"),
        (TABLES % ", key: id", "no column 'id'"),
        (TABLES % ", refers: {zone: zones}", "'zones', which is no table"),
        (TABLES % "}, zones: {file: data/nodes.csv" + "problem: links", "cannot be read together"),
        (TABLES % "" + "split: {by: group}", "needs a `column`"),
        (TABLES % "" + "split: {by: scaffold}", "another split than the default"),
        (TABLES.replace("data/", "") % "", "paths are relative to it"),
        ("a: &a [x]\ntables: *a", "has an alias"),
        ("tables: !!python/object/apply:os.mkdir [made]", "at tables"),
        ("tables: [", "is not valid"),
        ("[" * 5000, "is not valid"),
        ("", "should be a mapping"),
    ],
    ids=range(17),
)
def test_a_bad_schema_is_refused(text, cause):
    Path("s.yaml").write_text(text)
    with pytest.raises(StillgraphError, match=cause):
        job_of(schema="s.yaml")
    assert not Path("made").exists()


def test_files_whose_names_tell_nothing_are_refused(refusal):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("id\n1\n")
    assert "give --edges and --nodes" in refusal("inspect a.csv b.csv")
