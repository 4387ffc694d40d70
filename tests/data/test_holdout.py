import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stillgraph import StillgraphError
from stillgraph.data.own.holdout import SplitBy, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read

ROWS = np.arange(40)
DAYS = pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d")
RING = pd.DataFrame({"source": ROWS, "target": (ROWS + 1) % 40})
PARTS = ["train"] * 24 + ["val"] * 8 + ["test"] * 8


def nodes(**columns):
    return pd.DataFrame({"id": ROWS, "x": ROWS % 7, "label": np.resize(["a", "b"], 40)} | columns)


def divided(table, edges=RING, options=None, graphs=None, seed=0, **by):
    return read_holdout(edges, table, graphs, Options.of(options or {}), SplitBy(**by), seed)


def parts(holdout):
    return [rows.tolist() for rows in holdout.split.parts.values()]


def test_a_split_column_is_followed_whatever_its_spelling(caplog):
    marks = [" Train", "TRAINING "] * 10 + ["val", "Valid", "validation", "dev"] * 2
    marks += ["Test"] * 8 + ["", None, "NA", "test"]
    holdout = divided(nodes(part=marks, label=[*"ab" * 19, "a", None]), split_column="Part")
    assert parts(holdout) == [list(range(20)), list(range(20, 28)), list(range(28, 36))]
    assert "3 labelled row(s) are in no part of 'part'" in caplog.text
    assert "1 row(s) in the parts of 'part' have no label" in caplog.text


@pytest.mark.parametrize(("flag", "values"), [("split_column", PARTS), ("group_column", ROWS // 4)])
def test_the_column_is_no_feature_and_later_tables_may_lack_it(caplog, flag, values):
    whole = divided(nodes(mine=values), **{flag: "mine"}).whole
    plain = read(RING, nodes(), None, Options())
    assert whole.dataset.fingerprint == plain.dataset.fingerprint
    caplog.clear()
    for tables in ((RING, nodes(mine=values)), (RING, nodes())):
        again = read(*tables, None, Options(), whole.encoding)
        assert again.dataset.fingerprint == plain.dataset.fingerprint
    assert not caplog.text


@given(st.lists(st.integers(0, 12), min_size=20, max_size=20))
def test_later_rows_come_later_and_equal_times_stay_together(steps):
    times = np.repeat(steps, 2)  # so that every time has both classes
    assume(len(set(steps)) > 5)
    train, val, test = (times[rows] for rows in parts(divided(nodes(t=times), time_column="t")))
    assert train.max() < val.min() <= val.max() < test.min()
    assert len(train) + len(val) + len(test) == 40
    assert abs(len(test) - 8) == min(abs((times >= t).sum() - 8) for t in sorted({*steps})[2:])


@given(st.lists(st.integers(0, 9), min_size=20, max_size=20), st.integers(0, 5))
def test_no_group_is_in_two_parts(pairs, seed):
    groups = np.repeat(pairs, 2)
    assume(len(set(pairs)) > 4)
    spelt = [f"{group}.0" if row % 2 else f" {group}" for row, group in enumerate(groups)]
    found = parts(divided(nodes(g=spelt), seed=seed, group_column="g"))
    assert sorted(np.concatenate(found)) == ROWS.tolist()
    assert all(found)
    assert sum(len(set(groups[rows])) for rows in found) == len(set(groups))


@pytest.mark.parametrize("seed", range(6))
def test_a_class_of_one_group_is_trained_on_and_blank_groups_are_apart(caplog, seed):
    table = nodes(g=[*ROWS[:32] // 4, *[None] * 8], label=[*"cccc", *"ab" * 18])
    holdout = divided(table, seed=seed, group_column="g")
    assert {0, 1, 2, 3} <= set(holdout.split.train)
    assert len(set(holdout.groups)) == 8 + 8
    assert "'g' is blank in 8 labelled row(s)" in caplog.text
    assert "test rows with no row of the class(es) 'c'" in caplog.text


def test_nodes_with_times_become_a_database_of_nodes_and_edges():
    """Edge i is made late on day i. The last labelled row is from day 34."""
    table = nodes(day=DAYS, label=[*"ab" * 17, "a", *[None] * 5])
    edges = RING.assign(sent=[None, *DAYS[1:] + " 23:30"], amount=ROWS**2, weight=2)
    holdout = divided(table, edges, {"outcomes": "x"}, time_column="day")
    assert (holdout.description["cut_off"], holdout.description["end"]) == (DAYS[27], DAYS[34])
    database = holdout.whole.inputs()
    own, links = database.tables["nodes"], database.tables["edges"]
    assert [(field.name, field.outcome) for field in own.fields] == [("x", True)]
    assert {field.name: field.values[3] for field in links.fields} == {"amount": 9, "weight": 2}
    assert links.reference("target").rows.tolist() == RING.target.tolist()
    np.testing.assert_allclose(links.times - own.times, [np.nan, *[23.5 / 24] * 39])
    renamed = edges.rename(columns={"source": "from", "target": "to", "weight": "weights"})
    again = read(renamed, table, None, Options(), holdout.whole.encoding)
    assert again.dataset.fingerprint == holdout.whole.dataset.fingerprint


@pytest.mark.parametrize(("edges", "column"), [(RING, None), (RING.assign(time=0), "none")])
def test_an_undated_edge_is_known_once_both_its_ends_exist(edges, column):
    holdout = divided(nodes(t=ROWS), edges, time_column="t", edge_time_column=column)
    assert holdout.whole.inputs().tables["edges"].times.tolist() == [*range(1, 40), 39]


def test_an_undirected_edge_has_a_row_each_way_however_it_is_listed():
    both = pd.concat([RING, RING.rename(columns={"source": "target", "target": "source"})[:9]])
    whole = divided(nodes(t=ROWS), both, {"undirected": True}, time_column="t").whole
    ends = (reference.rows for reference in whole.inputs().tables["edges"].references)
    expected = [(i, (i + step) % 40) for i in ROWS for step in (-1, 1)]
    assert sorted(zip(*ends, strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    ("by", "kind", "time"),
    [
        ({}, "split", "day"),
        ({"split_column": "part"}, "split", "day"),
        ({"group_column": "x", "time_column": "day"}, "group", "day"),
        ({"random_split": True, "time_column": "day"}, "random", "day"),
        ({"random_split": True}, "random", None),
        ({"time_column": "none"}, "split", None),
        ({"split_column": "part", "options": {"ignore": "day"}}, "split", None),
    ],
)
def test_one_column_divides_the_rows_and_another_says_what_each_sees(by, kind, time):
    holdout = divided(nodes(part=PARTS, day=DAYS), **by)
    assert (holdout.description["by"], holdout.description.get("time")) == (kind, time)
    assert holdout.whole.encoding.task == ("row" if time else "node")


def test_rows_whose_labels_come_too_late_leave_their_part():
    marks = ["train"] * 30 + ["test"] * 10
    holdout = divided(nodes(part=marks, day=DAYS), options={"horizon": "3d", "delay": "1w"})
    assert parts(holdout) == [list(range(22)), list(range(24, 28)), list(range(30, 40))]
    said = {name: holdout.description.get(name) for name in ("left_out", "delay", "overlaps")}
    assert said == {"left_out": 4, "delay": "1w", "overlaps": None}
    mixed = divided(nodes(part=PARTS, day=DAYS[::-1]), options={"horizon": "3d"})
    assert (mixed.description["overlaps"], mixed.description["left_out"]) == (True, 0)


def test_a_whole_graph_keeps_the_edges_that_it_had_by_its_time():
    table = pd.DataFrame({"id": np.arange(80), "graph": np.repeat(ROWS, 2)})
    edges = pd.DataFrame({"source": 2 * ROWS, "target": 2 * ROWS + 1, "t": ROWS + ROWS % 4})
    graphs = nodes(t=ROWS).rename(columns={"id": "graph"})
    whole = divided(table, edges, {"delay": 2}, graphs, time_column="t").whole
    for reading in (whole, read(edges, table, graphs, Options(), whole.encoding)):
        assert [graph.edges.shape[1] for graph in reading.dataset.inputs] == [1, 1, 1, 0] * 10


def test_graphs_are_split_by_their_own_table():
    table = pd.DataFrame({"id": np.arange(80), "graph": np.repeat(ROWS, 2)})
    edges = pd.DataFrame({"source": 2 * ROWS, "target": 2 * ROWS + 1})
    graphs = nodes(part=PARTS).rename(columns={"id": "graph"})[::-1]
    holdout = divided(table, edges, graphs=graphs, split_column="part")
    assert {int(holdout.whole.ids[row]) for row in holdout.split.test} == set(range(32, 40))


@pytest.mark.parametrize(
    ("column", "arguments", "cause"),
    [
        ([*PARTS[:-1], "holdout"], {}, "row 40: 'holdout' in the split column 'c'"),
        (["train", "val"] * 20, {}, "no labelled row has 'test'"),
        (["test", "val"] * 20, {}, "no labelled row has 'train'"),
        (["train"] * 4 + ["test"] * 36, {}, "leaves 4 labelled training row"),
        (["train", "test"] * 20, {}, r"training rows with no row of the class\(es\) 'b'"),
        (["train"] * 39 + ["test"], {}, r"test rows with no row of the class\(es\) 'a', so"),
        (PARTS, {"options": {"problem": "regression", "label": "y"}}, "no two values of the tar"),
        (PARTS, {"split_column": "absent"}, "has no column 'absent'"),
        (PARTS, {"split_column": "source"}, "'source' is a column of the table of edges"),
        (PARTS, {"split_column": "label"}, "cannot also serve --label"),
        (PARTS, {"options": {"categorical": "c"}}, "cannot also serve --categorical"),
        (PARTS, {"options": {"delay": "1d"}}, "--delay counts from each labelled row's time"),
        (DAYS, {"time_column": "c", "options": {"delay": "7"}}, "add a unit, as in 7d"),
        (ROWS, {"time_column": "c", "options": {"delay": "7d"}}, "times are plain numbers"),
        (DAYS, {"time_column": "c", "options": {"horizon": "-1d"}}, "such as 30d"),
        (DAYS, {"time_column": "c", "options": {"horizon": "2w"}}, "no validation row's label"),
        (PARTS, {"split_column": "c", "group_column": "x"}, "--split-column and --group-column"),
        (PARTS, {"edge_time_column": "ts"}, "goes with --time-column"),
        (PARTS, {"time_column": "c"}, "'train' .* write times as numbers, or as dates"),
        ([*DAYS[1:], "soon"], {"time_column": "c"}, "'soon' in the column 'c' is no date"),
        ([*DAYS[1:], None], {"time_column": "c"}, "row 40: the time column 'c' is blank in 1"),
        (ROWS // 20, {"time_column": "c"}, r"2 different time\(s\)"),
        (ROWS // 20, {"group_column": "c"}, r"2 different group\(s\)"),
        (DAYS, {"time_column": "c", "edges": RING.assign(a=DAYS, b=DAYS)}, "any of 'a', 'b'"),
        (
            DAYS,
            {"time_column": "c", "edges": RING.assign(ts=ROWS)},
            "'ts' holds numbers, but",
        ),
    ],
)
def test_a_bad_split_is_named(column, arguments, cause):
    if not any(name.endswith("_column") for name in arguments):
        arguments = arguments | {"split_column": "c"}
    with pytest.raises(StillgraphError, match=cause):
        divided(nodes(c=column, y=np.maximum(ROWS, 30)), **arguments)
