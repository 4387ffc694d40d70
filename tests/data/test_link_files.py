"""What the rows of an edge table mean for links, and how they are split."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from served import Served
from support import read

from stillgraph import LinkPredictor, StillgraphError, fit, read_graph
from stillgraph.tuning.job import read_job

FRIENDS = nx.to_pandas_edgelist(nx.gnm_random_graph(40, 150, seed=0)).astype(str).radd("p")
_RNG = np.random.default_rng(0)
# Each of 30 users has six of 45 items. Both are numbered from 0.
BOUGHT = pd.DataFrame(
    [(user, item) for user in range(30) for item in _RNG.choice(45, 6, replace=False)],
    columns=["user", "item"],
)


def rows(table):
    return set(map(tuple, table.iloc[:, :2].astype(str).to_numpy().tolist()))


def prepared(edges, nodes=None, **options):
    return read_job(edges, nodes, None, {"problem": "links", **options}).data


def links_in(test, part=None):
    pairs = test.links.pairs
    if part:
        pairs = test.split.division.cases(part).ends
    ids = np.array([name.rpartition(":")[2] for name in test.given.ids])
    return set(map(tuple, ids[pairs].T.tolist()))


def saved(table, header=True, name="edges.tsv"):
    table.to_csv(name, sep="\t", index=False, header=header)
    return name


def quickly_fitted(edges, **options):
    LinkPredictor(rounds=5).fit(read_graph(edges, problem="links", **options)).save("model")


@pytest.mark.parametrize(
    "header",
    [
        False,
        ["head", "relation", "tail"],
        ["Subject", "Predicate", "Object"],
        ["h", "r", "t"],
        ["entity_1", "how", "entity_2"],
    ],
)
def test_triples_run_from_the_first_column_to_the_third(header):
    verbs = np.resize(["owes", "meets"], len(FRIENDS))
    triples = FRIENDS.assign(verb=verbs)[["source", "verb", "target"]]
    assert links_in(prepared(saved(triples, header))) == rows(FRIENDS)
    if not header:
        assert links_in(prepared(saved(triples[["source", "target", "verb"]], False))) == rows(
            FRIENDS
        )


def test_triples_that_might_be_edges_with_a_note_are_refused_unless_the_file_is_sif():
    triples = BOUGHT.astype(str).radd(["u", "i"])
    triples.insert(1, "verb", np.resize(["buys", "rents"], len(triples)))
    expected = rows(triples[["user", "item"]])
    with pytest.raises(StillgraphError, match="--target 'column 3', and otherwise"):
        prepared(saved(triples, False))
    assert links_in(prepared("edges.tsv", source="column 1", target="column 3")) == expected
    assert links_in(prepared(saved(triples, False, "network.sif"))) == expected


@pytest.mark.parametrize(
    ("name", "yes", "no", "options"),
    [
        ("label", 1, 0, {}),
        ("Label", True, False, {}),
        ("y", 1, -1, {}),
        ("binds", "yes", "no", {"label": "binds"}),
        ("rating", 4.5, 0, {}),
        ("weight", 2, -1, {}),
        ("weight", 2, -1, {"weight": "none"}),
    ],
)
def test_denied_pairs_are_no_links(name, yes, no, options):
    linked = FRIENDS.index % 3 > 0
    test = prepared(saved(FRIENDS.assign(**{name: np.where(linked, yes, no)})), **options)
    assert links_in(test) == rows(FRIENDS[linked])
    assert (test.links.weights is not None) == (name == "weight" and not options)


def test_a_column_that_may_or_may_not_deny_links_is_refused():
    table = FRIENDS.assign(checked=FRIENDS.index % 2)
    with pytest.raises(StillgraphError, match=r"--label 'checked' .* --ignore 'checked'"):
        prepared(table)
    assert links_in(prepared(table, ignore="checked")) == rows(FRIENDS)
    with pytest.raises(StillgraphError, match="row 3: '' in the column 'checked' does not say"):
        prepared(table.assign(checked=table.checked.mask(table.index == 2)), label="checked")


@pytest.mark.parametrize("column", ["weight", "rating"])
def test_a_dislike_is_never_suggested(cli, column):
    votes = BOUGHT.assign(**{column: np.resize([3, 0, 1, -2, 5], len(BOUGHT))})
    quickly_fitted(saved(votes))
    cli("predict model --edges edges.tsv --top 45")
    every_pair = {(str(user), str(item)) for user in range(30) for item in BOUGHT.item}
    assert rows(pd.read_csv("predictions.csv")) == every_pair - rows(votes)
    item = next(item for user, item in sorted(every_pair - rows(votes)) if user == "0")
    answer = Served("model").ask(new_edges=[{"user": 0, "item": item, column: -1}], top=45)
    assert rows(answer) == {pair for pair in every_pair - rows(votes) if pair[0] == "0"} - {
        ("0", item)
    }


@pytest.mark.parametrize(
    ("header", "nodes", "apart"),
    [
        (["uid", "iid"], None, True),
        (["drug_id", "DiseaseID"], None, True),
        (["hive", "meadow"], {"hive": range(30), "bees": range(30)}, True),
        (["source", "target"], None, False),
        (["user_a", "user_b"], None, False),
        (["user_id", "friend_id"], None, False),
        (["hive", "meadow"], {"id": range(45)}, False),
    ],
)
def test_headers_or_tables_of_nodes_say_whether_ids_overlap_by_chance(header, nodes, apart):
    test = prepared(saved(BOUGHT, header), nodes)
    assert links_in(test) == {(a, b) for a, b in rows(BOUGHT) if apart or a != b}
    assert (test.links.nodes == 30 + BOUGHT.item.nunique()) == apart


@pytest.mark.parametrize("header", [False, ["hive", "meadow"]])
def test_numbers_that_may_be_of_two_kinds_are_refused(header):
    with pytest.raises(StillgraphError, match=r"--bipartite if .* --no-bipartite if"):
        prepared(saved(BOUGHT, header))
    assert links_in(prepared("edges.tsv", bipartite=True)) == rows(BOUGHT)
    assert prepared("edges.tsv", bipartite=False).links.nodes <= 45
    one_graph = nx.to_pandas_edgelist(nx.gnm_random_graph(40, 200, seed=0, directed=True))
    assert prepared(saved(one_graph, header)).links.nodes == 40


def test_a_first_row_is_a_header_if_that_can_be_told():
    assert links_in(prepared(saved(FRIENDS, ["gene1", "gene2"]))) == rows(FRIENDS)
    assert links_in(prepared(saved(FRIENDS, ["p1", "p2"]))) == rows(FRIENDS) | {("p1", "p2")}
    worded = FRIENDS.map(lambda name: name.translate(str.maketrans("0123456789", "abcdefghij")))
    assert links_in(prepared(saved(worded, ["follower", "followee"]))) == rows(worded)
    with pytest.raises(StillgraphError, match="if that is its header"):
        prepared(saved(worded, ["ann", "bob"]))


def test_an_id_that_we_marked_as_text_is_taken_back(cli):
    quickly_fitted(saved(FRIENDS.radd("=")))
    cli("predict model --edges edges.tsv --top 1 --out top.csv")
    top = pd.read_csv("top.csv")
    assert top.source.str.startswith("'=").all()
    for header in (True, False):
        saved(top.iloc[:, :2], header, "pairs.tsv")
        cli("predict model --edges edges.tsv --pairs pairs.tsv")
        assert pd.read_csv("predictions.csv").iloc[:, :3].equals(top.iloc[:, :3])


def test_recommendations_do_not_depend_on_the_spelling_of_ids(cli):
    def suggested(table, names):
        cli(f"predict model --edges {saved(table.replace(names))}")
        found = pd.read_csv("predictions.csv").replace({new: old for old, new in names.items()})
        return found.set_index(["source", "rank"]).sort_index()

    quickly_fitted(FRIENDS)
    first = suggested(FRIENDS, {})
    pd.testing.assert_frame_equal(suggested(FRIENDS[::-1], {}), first)
    for names in ({f"p{i}": f"x{i}" for i in range(40)}, {f"p{i}": f"p{i + 1}" for i in range(40)}):
        pd.testing.assert_frame_equal(suggested(FRIENDS, names), first)
    quickly_fitted(FRIENDS.replace(names))
    pd.testing.assert_frame_equal(suggested(FRIENDS, names), first)


def test_reversed_rows_do_not_make_random_links_predictable():
    edges = nx.to_pandas_edgelist(nx.gnm_random_graph(150, 600, seed=0).to_directed())[1:]
    test = prepared(edges)
    assert test.links.directed
    seen = links_in(test, "train") | links_in(test, "val")
    assert not {(b, a) for a, b in links_in(test, "test")} & seen
    assert fit(edges, problem="links").evaluation_["test"]["model"]["roc_auc"] < 0.6
    marked = edges.assign(split=np.resize(["train", "train", "test"], len(edges)))
    test = prepared(marked)
    assert not {(b, a) for a, b in links_in(test, "test")} & links_in(test, "train")


def cliques_in_turn():
    """Each clique's links come at one time, so earlier links say nothing of later ones."""
    edges = nx.to_pandas_edgelist(nx.caveman_graph(20, 7))
    return edges, edges.source // 7


@pytest.mark.parametrize("form", ["dates", "epoch", "parts", "masks"])
def test_the_default_split_scores_at_chance_where_a_random_one_flatters(form):
    edges, turn = cliques_in_turn()
    if form == "masks":
        edges["train_mask"] = turn < 16
    edges["test_mask" if form == "masks" else "when"] = {
        "masks": turn >= 16,
        "dates": (pd.Timestamp("2024-01-01") + pd.to_timedelta(turn, "D")).astype(str),
        "epoch": 1_700_000_000_000 + 3_600_000 * turn,
        "parts": np.where(turn < 16, "train", "test"),
    }[form]
    test = prepared(saved(edges, header=form != "epoch"))
    assert links_in(test, "test") == rows(edges[turn >= 16])
    assert test.links.weights is None
    if form == "dates":
        honest, flattering = (
            fit(edges, problem="links", random_split=random).evaluation_["test"][
                "common_neighbours"
            ]
            for random in (False, True)
        )
        assert honest["roc_auc"] <= 0.5 < 0.9 < flattering["roc_auc"]


def test_several_columns_of_times_are_refused_and_the_pipeline_follows_one(cli):
    edges, turn = cliques_in_turn()
    edges["timestamp"] = turn
    with pytest.raises(StillgraphError, match="--time-column, or give --random-split"):
        prepared(edges.assign(year=2000 + edges.index % 9))
    data = f"dataset=files dataset.edges={saved(edges)}"
    cli(f"run model=links model.rounds=2 {data} hydra.run.dir=out")
    pairs = pd.read_csv(Path("out/pairs.csv")).query("part == 'test' and linked == 1")
    assert rows(pairs[["source", "target"]]) == rows(edges[turn >= 16])
    assert read("out/metrics.json")["common_neighbours_roc_auc"] <= 0.5
