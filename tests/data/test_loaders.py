import logging
import random
import re
import sys
import zipfile
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.datasets import KarateClub
from torch_geometric.utils import to_dense_adj

from stillgraph import StillgraphError, load_dataset
from stillgraph.data.benchmarks.catalog import find_spec, loader_name
from stillgraph.data.benchmarks.store import prepare

PYG = "torch_geometric.datasets"
ROWS = torch.arange(30)
MASKS = {"train_mask": ROWS < 10, "val_mask": (ROWS >= 10) & (ROWS < 20), "test_mask": ROWS >= 20}


def ring(nodes=30, **attributes):
    rows = torch.arange(nodes)
    usual = {"x": rows[:, None] / 2, "edge_index": torch.stack([rows, rows.roll(1)]), "y": rows % 3}
    return Data(**usual | attributes)


def rings(**attributes):
    return [ring(4 + i % 3, **{"y": torch.tensor([i % 2])} | attributes) for i in range(30)]


def prepared(loader, **keys):
    return prepare(find_spec("pyg", loader=loader, **keys), Path("data"))


@pytest.fixture
def loaded(monkeypatch):
    """Prepare a loader, or one that returns the given object."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "given", module := ModuleType("given"))

    def load(source, **keys):
        module.load = (
            source if callable(source) and not isinstance(source, Data) else lambda: source
        )
        return prepared("given.load", **keys)

    return load


def rows_of(benchmark):
    return [[part.tolist() for part in split.parts.values()] for split in benchmark.splits]


def test_karate_club_has_only_a_training_mask_and_gets_our_splits(caplog):
    caplog.set_level(logging.INFO, "stillgraph")
    benchmark, karate = prepared(f"{PYG}.KarateClub"), KarateClub()[0]
    assert "KarateClub has no val or test rows of its own, so stratified" in caplog.text
    assert (benchmark.kind, len(benchmark.splits)) == ("stratified", 10)
    assert np.array_equal(benchmark.dataset.labels, karate.y)
    assert np.array_equal(benchmark.dataset.whole.edges, karate.edge_index)


def test_own_masks_are_used_and_stored_splits_follow_an_edit(loaded):
    first, second, third = (list(range(start, start + 10)) for start in (0, 10, 20))
    assert rows_of(loaded(ring(**MASKS))) == [[first, second, third]]
    swapped = MASKS | {"val_mask": MASKS["test_mask"], "test_mask": MASKS["val_mask"]}
    assert rows_of(loaded(ring(**swapped))) == [[first, third, second]]


def test_one_test_mask_serves_many_training_columns(loaded):
    train = torch.stack([MASKS["train_mask"], MASKS["val_mask"]], dim=1)
    benchmark = loaded(ring(train_mask=train, val_mask=train.flip(1), test_mask=ROWS >= 20))
    starts = [[part[0] for part in split] for split in rows_of(benchmark)]
    assert starts == [[0, 10, 20], [10, 0, 20]]


@pytest.mark.parametrize(("given", "pool"), [({"train_mask": ROWS < 12}, 12), ({}, 24)])
def test_a_test_mask_is_kept_and_validation_rows_are_drawn(loaded, given, pool):
    masks = given | {"test_mask": ROWS >= 24}
    ((train, val, test),) = drawn = rows_of(loaded(ring(**masks)))
    assert (sorted(train + val), test) == (list(range(pool)), list(range(24, 30)))
    assert np.bincount(np.array(val) % 3).tolist() == [pool // 12] * 3
    assert rows_of(loaded(ring(**masks), split_seed=1))[0][1] != val
    assert rows_of(loaded(ring(**masks, y=torch.where(ROWS >= 24, 0, ROWS % 3)))) == drawn
    with pytest.raises(StillgraphError, match=r"val rows of its own.*splits=default"):
        loaded(ring(**masks), splits="published")


def test_each_test_column_gets_a_split_and_earlier_random_ones_are_not_reused(loaded):
    graph = ring(test_mask=torch.stack([ROWS >= 20, ROWS < 10], dim=1))
    loaded(graph, splits="stratified")
    splits = rows_of(loaded(graph))
    assert [test for *_, test in splits] == [list(range(20, 30)), list(range(10))]
    assert all(sorted(train + val + test) == ROWS.tolist() for train, val, test in splits)


def test_without_a_training_mask_all_other_rows_train(loaded):
    partial = ring(val_mask=MASKS["val_mask"], test_mask=MASKS["test_mask"])
    assert rows_of(loaded(partial)) == rows_of(loaded(ring(**MASKS)))


def test_test_indices_are_kept_and_checked(loaded):
    def indexed(**parts):
        kind = type("Indexed", (list,), {"get_idx_split": lambda _: parts})
        return loaded(kind(rings()), task="graph")

    ((train, val, test),) = rows_of(indexed(train=ROWS[6:], test=[3, 4, 5]))
    assert (len(train), len(val), test) == (18, 6, [3, 4, 5])
    for rows, cause in {(6, 7, 99): "outside 0 to 29", (5, 6, 7): "overlap", (6,): "few"}.items():
        with pytest.raises(StillgraphError, match=cause):
            indexed(train=list(rows), test=[3, 4, 5])


@pytest.mark.parametrize("kind", ["stratified", "random"])
def test_our_splits_need_no_sound_masks(loaded, kind):
    benchmark = loaded(ring(**MASKS | {"val_mask": ROWS[:3]}), splits=kind, n_splits=2)
    assert [[len(part) for part in split] for split in rows_of(benchmark)] == [[18, 6, 6]] * 2


def test_index_splits(loaded):
    class Indexed(list):
        def get_idx_split(self):
            return {"train": ROWS[6:], "valid": [0, 1, 2], "test": np.array([3, 4, 5])}

    assert rows_of(loaded(Indexed(rings()), task="graph")) == [
        [list(range(6, 30)), [0, 1, 2], [3, 4, 5]]
    ]


def test_what_load_dataset_gives_comes_back_the_same():
    original = prepare(find_spec("digits_knn"), Path("data"))
    again = prepared("stillgraph.load_dataset", options={"name": "digits_knn"})
    assert again.fingerprint == original.fingerprint


def test_graphs_carry_masks_and_may_come_as_a_batch(loaded):
    graphs = rings()
    for i, graph in enumerate(graphs):
        graph.update({key: torch.stack([m[i], m[29 - i]])[None] for key, m in MASKS.items()})
    benchmark = loaded(lambda: Batch.from_data_list(graphs), task="graph")
    assert [[part[0] for part in s] for s in rows_of(benchmark)] == [[0, 10, 20], [20, 10, 0]]
    for ours, theirs in zip(benchmark.dataset.inputs, graphs, strict=True):
        assert np.array_equal(ours.edges, theirs.edge_index)


def test_node_labels_of_several_graphs(loaded):
    dataset = loaded([ring(20), ring(10)]).dataset
    whole = Batch.from_data_list([ring(20), ring(10)])
    assert np.array_equal(dataset.inputs.edges, whole.edge_index)
    assert np.array_equal(dataset.labels, whole.y)


@pytest.mark.parametrize("blank", [-1, torch.nan])
def test_unlabelled_rows_leave_the_masks_and_classes_are_renumbered(loaded, caplog, blank):
    y = torch.where(ROWS == 25, blank, ROWS % 3 * 2 + 1)[:, None]
    benchmark = loaded(ring(x=None, num_nodes=30, y=y, **MASKS))
    assert benchmark.dataset.labels.tolist() == [-1 if i == 25 else i % 3 for i in range(30)]
    assert benchmark.splits[0].test.tolist() == [20, 21, 22, 23, 24, 26, 27, 28, 29]
    assert benchmark.dataset.whole.x.tolist() == [[1]] * 30
    assert "1 row(s) of its splits have no label" in caplog.text
    assert "classes 1, 3, 5 are renumbered" in caplog.text


def test_minus_one_is_a_target_but_no_label(loaded):
    y = torch.stack([ROWS % 3 - 1.0, ROWS % 2], dim=1)
    assert np.array_equal(loaded(ring(y=y), problem="regression").dataset.labels, y)
    labels = loaded(ring(y=y), problem="multilabel").dataset.labels
    assert np.array_equal(labels, y.where(y >= 0, torch.nan), equal_nan=True)


def test_weights_and_sparse_features_reach_load_dataset(user_module, workspace, caplog):
    user_module("""
        import torch
        from torch_geometric.data import Data

        def load(size):
            edges = torch.randint(size, (2, 200))
            x, y = torch.eye(size).to_sparse(), torch.arange(size) % 2
            global last
            last = Data(x, edges, torch.rand(200, 3), y, edge_weight=torch.rand(200))
            return last
    """)
    (workspace / "conf/dataset").mkdir(parents=True)
    (workspace / "conf/dataset/club.yaml").write_text("loader: mine.load\noptions: {size: 12}")
    ours, theirs = load_dataset("club"), sys.modules["mine"].last
    matrices = [to_dense_adj(data.edge_index, None, data.edge_weight) for data in (ours, theirs)]
    torch.testing.assert_close(*matrices)
    assert torch.equal(ours.x, torch.eye(12))
    assert "'edge_attr' are not used" in caplog.text


def test_a_random_loader_repeats_itself_and_leaves_the_generators_alone(loaded):
    def draws():
        return [random.random(), np.random.rand(), torch.rand(1).item()]  # noqa: NPY002

    def seed(number):
        for seeder in (random.seed, np.random.seed, torch.manual_seed):
            seeder(number)

    fingerprints = set()
    for number in (1, 2):
        seed(number)
        expected = draws()
        seed(number)
        fingerprints.add(loaded(lambda: ring(x=torch.tensor([draws()] * 30))).fingerprint)
        assert draws() == expected
    assert len(fingerprints) == 1


def test_a_class_gets_a_root_below_the_data_folder(mirror):
    archive = Path(mirror, "tu/ENZYMES.zip")
    if not archive.is_file():
        pytest.skip("needs a mirror on disk")
    raw = Path("data/raw/TUDataset-ENZYMES/ENZYMES/raw")
    raw.mkdir(parents=True)
    with zipfile.ZipFile(archive) as files, pytest.MonkeyPatch.context() as patch:
        for name in filter(lambda name: name.endswith(".txt"), files.namelist()):
            (raw / Path(name).name).write_bytes(files.read(name))
        patch.setattr(f"{PYG}.TUDataset.download", lambda _: pytest.fail("it would download"))
        options = {"name": "ENZYMES"}
        dataset = prepared(f"{PYG}.TUDataset", task="graph", options=options).dataset
    assert dataset.counts == find_spec("enzymes").counts | {"features": 3}


def test_a_given_root_is_kept(loaded):
    roots = []
    loaded(lambda root: roots.append(root) or ring(), options={"root": "elsewhere"})
    assert roots == ["elsewhere"]


@given(st.lists(st.text("aB._-/\\ :é\0", max_size=100), min_size=2, max_size=2, unique=True))
def test_names_differ_and_suit_a_folder(values):
    names = {loader_name(f"{PYG}.Planetoid", {"name": value}) for value in values}
    assert len(names) == 2
    assert all(re.fullmatch(r"Planetoid-[\w.-]{0,80}(?<!\.)", name, re.ASCII) for name in names)


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (ring(), {"task": "graph"}, "set dataset.task=node"),
        (rings(), {}, "set dataset.task=graph"),
        (ring(y=ROWS[:1]), {"task": "graph"}, "is a single graph"),
        (ring(y=ROWS[:5]), {}, "5 row.s. for 30 nodes"),
        (ring(y=ROWS / 7), {}, "fractions; set dataset.problem=regression"),
        (ring(y=ROWS * 2), {}, "30 values in 30 rows; set dataset.problem=regression"),
        (ring(y=ROWS % 3 - 100), {}, "write -1 for no label"),
        (ring(y=torch.eye(30)), {}, "set dataset.problem=multilabel"),
        (ring(), {"problem": "regression"}, "set dataset.problem=classification"),
        (ring(), {"problem": "multilabel"}, "set dataset.problem=classification"),
        (ring(y=None), {}, "has no labels"),
        (ring(y=ROWS * 0 - 1), {}, "has no labels"),
        (ring(y=["a", "b"] * 15), {}, "does not hold numbers"),
        (ring(), {"splits": "published"}, "has no splits of its own"),
        (ring(), {"counts": {"nodes": 3}}, "30 nodes, not 3"),
        (ring(**MASKS | {"val_mask": ROWS < 20}), {}, "train and val of split 0 overlap"),
        (ring(**MASKS | {"val_mask": ROWS[10:20]}), {}, r"val_mask .* has shape \[10\]"),
        (lambda: HeteroData(), {}, "to_homogeneous"),
        (None, {}, "gave a NoneType"),
        ([], {}, "gave no graph"),
        (lambda: 1 / 0, {}, r"failed: ZeroDivisionError.*test_loaders.py, line \d+"),
        (ring(), {"options": {"sise": 3}}, "'sise'.*dataset.options"),
    ],
)
def test_what_cannot_be_used_is_refused_in_one_line(loaded, source, keys, message):
    with pytest.raises(StillgraphError, match=message) as error:
        loaded(source, **keys)
    assert "\n" not in str(error.value)


def test_fetch_and_split_take_a_loader(cli, refusal):
    words = f"dataset=pyg dataset.loader={PYG}.FakeDataset +dataset.options.avg_num_nodes=40"
    assert "-> data/raw/FakeDataset-avg_num_nodes_40" in cli(f"fetch {words}")
    assert "3 stratified splits" in cli(f"split {words} --n-splits 3")
    assert "dataset.loader is not set" in refusal("fetch pyg")
    assert "cannot import dataset.loader=no.such" in refusal("fetch pyg dataset.loader=no.such")
    assert "use dataset=pyg" in refusal("fetch digits_knn dataset.loader=mine.load")
