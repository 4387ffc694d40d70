"""The split that `fit` makes when no flag names one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from stillgraph import GraphClassifier, GraphESN, NodeClassifier, RandomGCN, StillgraphError, fit
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import fetch, prepare
from stillgraph.data.copies import copy_groups
from stillgraph.data.own.holdout import SplitBy, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.graph.structure import Graph
from stillgraph.report.fitted import describe_split

ROWS = np.arange(300)
FAMILY = ROWS // 5  # each has one random label, and its own place among the features
NO_EDGES = pd.DataFrame({"source": [0], "target": [1]})
DAYS = pd.Timestamp("2021-03-01") + pd.to_timedelta(FAMILY, "D")
MARKS = np.where(FAMILY < 45, "train", "test")


def families(noise=0.0, **columns):
    rng = np.random.default_rng(3)
    x = rng.standard_normal((60, 30))[FAMILY] + noise * rng.standard_normal((300, 30))
    labels = rng.permutation(np.resize(["a", "b"], 60))[FAMILY]
    return pd.DataFrame(x).add_prefix("x").assign(id=ROWS, label=labels, **columns)


def divided(table, by=None, **options):
    return read_holdout(NO_EDGES, table, None, Options.of(options), by or SplitBy(), 0)


def apart(groups, *parts):
    return sum(len(set(groups[rows])) for rows in parts) == len(set(groups[np.concatenate(parts)]))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (families(), "with copies kept together, since 240 row(s) repeat"),
        (families(0.01, seen=DAYS.strftime("%Y-%m-%d")), "by the time in 'seen', since"),
        (families(0.01, at=1_650_000_000_000 + FAMILY * 10**7), "by the time in 'at', since"),
        (families(0.01, subset=MARKS), "as 'subset' says, since"),
    ],
)
def test_labels_that_cannot_be_predicted_score_at_chance(table, said):
    found = fit(NO_EDGES, table, budget=0.5).evaluation_
    assert found["test"]["model"]["accuracy"] < 0.8  # of a dozen coin tosses
    assert said in describe_split(found, "node")


def test_a_random_split_of_those_labels_flatters_and_must_be_asked_for():
    found = fit(NO_EDGES, families(subset=MARKS), budget=0.5, random_split=True).evaluation_
    assert found["test"]["model"]["accuracy"] > 0.9
    assert "at random, since --random-split" in describe_split(found, "node")


@pytest.mark.parametrize("model", ["auto", "gesn"])
def test_copies_do_not_flatter_the_choice_or_the_probabilities(model):
    fitted = fit(NO_EDGES, families(), model=model, budget=0.5)
    assert fitted.val_score_ < 0.8
    assert fitted.evaluation_["coverage"]["set_size"] > 1.4


def test_the_estimators_keep_copies_in_one_fold():
    table = families()
    x, edges = torch.tensor(table.filter(like="x").to_numpy()).float(), torch.zeros(2, 0).long()
    nodes = NodeClassifier(GraphESN(128, input_scale=1, random_state=0))
    assert nodes.fit(Data(x, edges), table.label).val_score_ < 0.8
    graphs = GraphClassifier(RandomGCN(64, random_state=0))
    assert graphs.fit([Data(row[None], edges) for row in x], table.label).val_score_ < 0.8


def test_a_graph_that_its_mask_holds_out_is_not_trained_on():
    edges = torch.zeros(2, 0).long()
    graphs = [
        Data(torch.tensor([[float(i)]]), edges, y=min(i // 6, 2), test_mask=torch.tensor([i >= 12]))
        for i in range(18)
    ]
    assert GraphClassifier(RandomGCN(4, random_state=0)).fit(graphs).classes_.tolist() == [0, 1]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "x",
    [
        np.eye(7)[RNG.choice(7, 3000, p=[0.5, 0.2, 0.15, 0.1, 0.04, 0.009, 0.001])],
        RNG.integers(0, 2, (1000, 12)),
        RNG.integers(0, [80, 2, 10], (1000, 3)),
        RNG.lognormal(3, 1, (1000, 1)).round(2),
        RNG.standard_normal((1000, 2)).round(1),
        np.ones((50, 1)),
    ],
)
def test_rows_that_are_equal_by_chance_are_no_copies(x):
    graph = Graph(x.astype(np.float32), np.zeros((2, 0), int))
    assert copy_groups(graph, np.arange(len(x))) is None


@pytest.mark.parametrize(
    "originals",
    [
        RNG.standard_normal((60, 1)),
        RNG.standard_normal((60, 3)).round(2),
        np.unique(RNG.integers(0, 2, (80, 14)), axis=0)[:60],
        sp.random_array((60, 500), density=0.05, rng=0, format="csr"),
    ],
)
def test_copies_are_found_among_numbers_flags_and_words(originals):
    graph = Graph(originals[FAMILY].astype(np.float32), np.zeros((2, 0), int))
    np.testing.assert_array_equal(copy_groups(graph, ROWS), 5 * FAMILY)


def test_a_copy_of_a_graph_may_number_its_nodes_otherwise():
    x = np.random.default_rng(0).standard_normal((30, 3, 2)).astype(np.float32)
    graphs = [Graph(own, np.array([[0, 1], [1, 2]])) for own in x]
    graphs.append(Graph(x[0, ::-1], np.array([[2, 1], [1, 0]])))
    graphs.append(Graph(x[0], np.array([[0, 0], [1, 2]])))
    assert copy_groups(graphs, np.arange(32)).tolist() == [*range(30), 0, 31]


@pytest.mark.parametrize(
    "columns",
    [
        {"Split": MARKS, "date": DAYS[::-1]},
        {"train_mask": FAMILY < 45, "test_mask": FAMILY >= 45},
        {"is_test": (FAMILY >= 45).astype(int)},
        {"part": np.where(FAMILY < 45, "training", "dev")},
    ],
)
def test_parts_and_masks_are_followed_and_are_no_features(columns):
    holdout = divided(families(0.1, **columns), ignore=["date"] * ("date" in columns))
    assert holdout.split.test.tolist() == list(range(225, 300))
    assert holdout.whole.dataset.counts["features"] == 30


def test_the_masks_of_arrays_are_followed():
    masks = {"train_mask": FAMILY < 30, "val_mask": FAMILY // 15 == 2, "test_mask": FAMILY >= 45}
    np.savez("g.npz", edge_index=[[0], [1]], x=ROWS[:, None], y=ROWS % 2, **masks)
    split = read_holdout("g.npz", None, None, Options(), SplitBy(), 0).split
    for rows, mask in zip(split.parts.values(), masks.values(), strict=True):
        np.testing.assert_array_equal(rows, np.flatnonzero(mask))


def test_test_rows_without_labels_leave_the_split_to_the_next_rule():
    table = families(0.1, split=MARKS, date=DAYS)
    table.loc[MARKS == "test", "label"] = None
    assert divided(table).split.test.tolist() == list(range(180, 225))
    assert divided(table.drop(columns="date")).description["by"] == "random"


def test_of_several_columns_of_times_the_user_must_name_one():
    table = families(0.1, opened=DAYS, closed=DAYS[::-1])
    with pytest.raises(
        StillgraphError, match=r"'opened', 'closed' .*--time-column.*--random-split"
    ):
        divided(table)
    assert divided(table, ignore="closed").description["column"] == "opened"
    assert divided(table, SplitBy(random_split=True)).description["by"] == "random"


def test_a_column_with_another_role_or_one_value_gives_no_times():
    table = families(0.1, year=2000 + FAMILY, date="2020-01-01")
    assert divided(table, categorical="year").description["by"] == "random"
    assert divided(table, label="year", problem="regression").description["by"] == "random"


def test_later_copies_of_earlier_rows_are_not_scored():
    day = np.where(ROWS % 10 == 0, 100, FAMILY)
    assert apart(FAMILY, *divided(families(time=day)).split.parts.values())
    with pytest.raises(StillgraphError, match="are all copies of earlier ones"):
        divided(families(time=ROWS % 5))


def test_groups_that_differ_in_letter_case_are_one_unless_they_are_scaffolds(caplog):
    names = np.array([f"{'cC'[i % 2]}{i // 2}" for i in FAMILY])
    for column, count in (("site", 30), ("scaffold", 60)):
        holdout = divided(families(**{column: names}), SplitBy(group_column=column))
        assert len(set(holdout.groups)) == count
    assert "count as different" not in caplog.text


def study_of(table, **keys):
    table.to_csv("nodes.csv", index=False)
    NO_EDGES.to_csv("edges.csv", index=False)
    spec = find_spec("files", edges="edges.csv", nodes="nodes.csv", n_splits=3, **keys)
    benchmark = prepare(spec, Path("data"))
    assert benchmark.dataset.fingerprint == fetch(spec, Path("data")).fingerprint
    return benchmark.splits


@pytest.mark.parametrize(
    ("table", "options", "count"),
    [
        (families(), {}, 3),
        (families(0.1, date=DAYS), {}, 1),
        (families(0.1, n=FAMILY), {"time_column": "n"}, 1),
        (families(0.1, n=FAMILY), {"group_column": "n"}, 3),
    ],
)
def test_a_study_of_files_is_split_as_fit_splits_them(table, options, count):
    splits = study_of(table, options=options)
    assert len({split.test.tobytes() for split in splits}) == count
    assert all(apart(FAMILY, *split.parts.values()) for split in splits)


def test_a_study_follows_a_split_column_unless_it_is_told_not_to():
    table = families(0.1, split=MARKS)
    (split,) = study_of(table)
    assert split.test.tolist() == list(range(225, 300))
    assert sorted([*split.train, *split.val]) == list(range(225))
    assert len(study_of(table, options={"random_split": True})) == 3
    with pytest.raises(StillgraphError, match=r"dataset\.options\.time_column"):
        study_of(families(0.1, opened=DAYS, closed=DAYS))
