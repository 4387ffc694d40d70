import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from support import read

from stillgraph import StillgraphError, load_dataset
from stillgraph.data.benchmarks import readers
from stillgraph.data.benchmarks.catalog import DatasetSpec, Source, find_spec
from stillgraph.data.benchmarks.store import fetch, prepare, splits_path
from stillgraph.data.splits import stratified
from stillgraph.tasks import Classification

ROOT = Path("data")
TOY = DatasetSpec("toy", "graph", "tu", {"tu": Source("unused", {"T.zip": None})}, {"edges": 4})
TABLES = {
    "A": "1, 2\n2, 1\n3, 4\n5, 4\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "1\n2\n2\n1\n1\n",
}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(tmp_path))
    (tmp_path / "tu").mkdir()

    def write(**changes):
        with zipfile.ZipFile(tmp_path / "tu/T.zip", "w") as archive:
            for name, text in (TABLES | changes).items():
                archive.writestr(f"T/T_{name}.txt", text)

    return write


def test_a_tu_archive(publish):
    publish()
    dataset = fetch(TOY, ROOT)
    assert dataset.labels.tolist() == [1, 0]
    assert dataset.inputs[1].x.tolist() == [[0, 1], [1, 0], [1, 0]]
    assert dataset.inputs[1].edges.tolist() == [[0, 2], [1, 1]]


def test_the_fingerprint_follows_content_and_not_line_order(publish):
    prints = []
    for i, change in enumerate(
        [{}, {"A": "5,4\r\n3,4\r\n2,1\r\n1,2\r\n1,2"}, {"graph_labels": "0\n1"}]
    ):
        publish(**change)
        prints.append(fetch(TOY, ROOT / str(i)).fingerprint)
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"A": "1, 2\n"}, "it has 1 edges, not 4"),
        ({"A": "1, 9\n"}, "out of range"),
        ({"A": "1, 3\n"}, "joins two different graphs"),
        ({"A": "1, x\n"}, "is not a plain number"),
        ({"graph_labels": "1\n"}, "tables disagree"),
        ({"node_attributes": "nan\n1\n1\n1\n1\n"}, "NaN"),
    ],
)
def test_a_wrong_archive_is_refused_and_a_better_one_replaces_it(publish, change, cause):
    publish(**change)
    with pytest.raises(StillgraphError, match=f"not the expected toy dataset: .*{cause}"):
        fetch(TOY, ROOT)
    publish()
    assert fetch(TOY, ROOT).counts["edges"] == 4


def test_only_damaged_files_are_fetched_again(publish, tmp_path):
    publish()
    expected = fetch(TOY, ROOT).fingerprint
    (ROOT / "raw/toy/T.zip").write_bytes(b"PK")
    assert fetch(TOY, ROOT).fingerprint == expected
    (tmp_path / "tu/T.zip").unlink()
    assert fetch(TOY, ROOT).fingerprint == expected


def test_an_altered_pickle_is_never_opened(tmp_path, monkeypatch):
    (tmp_path / "geom-gcn/data").mkdir(parents=True)
    (tmp_path / "geom-gcn/data/ind.cora.allx").write_bytes(b"not the pinned bytes")
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(tmp_path))
    with pytest.raises(StillgraphError, match="checksum is wrong"):
        load_dataset("cora")
    assert not list((ROOT / "raw/cora").iterdir())


def test_planetoid_pickles_need_no_old_module_and_build_only_matrices():
    stored = pickle.dumps(sp.csr_matrix(np.eye(3)), protocol=3)
    assert b"scipy.sparse._csr" in stored
    Path("x").write_bytes(stored.replace(b"scipy.sparse._csr", b"scipy.removed"))
    np.testing.assert_array_equal(readers._unpickle(Path("x")).toarray(), np.eye(3))
    Path("x").write_bytes(pickle.dumps(Path("elsewhere")))
    with pytest.raises(StillgraphError, match=r"pathlib\..*is not allowed"):
        readers._unpickle(Path("x"))


def test_unknown_names():
    with pytest.raises(StillgraphError, match="unknown dataset 'Kora'; choose one of actor"):
        load_dataset("Kora")
    with pytest.raises(StillgraphError, match="no published splits"):
        load_dataset("digits_knn", splits="published")


@given(st.lists(st.integers(0, 4), min_size=10, max_size=200), st.integers(0, 99))
def test_stratified_splits_partition_each_class_in_proportion(labels, seed):
    labels = np.array(labels)
    for split in stratified(Classification(5), labels, 2, seed):
        parts = [split.train, split.val, split.test]
        assert sorted(np.concatenate(parts)) == list(range(len(labels)))
        for part, share in zip(parts, (0.6, 0.2, 0.2), strict=True):
            counts = np.bincount(labels[part], minlength=5)
            assert np.abs(counts - share * np.bincount(labels, minlength=5)).max() < 1


def test_seeds_and_numbers_give_different_splits():
    labels = np.arange(100) % 3
    trains = [
        tuple(split.train)
        for seed in (0, 1, 0)
        for split in stratified(Classification(5), labels, 2, seed)
    ]
    assert len(set(trains)) == 4
    assert trains[:2] == trains[4:]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda s: s["splits"][1]["test"].append(s["splits"][1]["train"][0]),
            "train and test of split 1 overlap",
        ),
        (lambda s: s["splits"][0]["val"].append(5000), "outside 0 to 1796"),
        (lambda s: s["splits"][0]["val"].extend(s["splits"][0]["val"]), "repeats a row"),
        (lambda s: s["splits"][0]["val"].clear(), "one or more row numbers"),
        (lambda s: s["splits"][0].pop("val"), "damaged"),
        (lambda s: s.pop("format"), "damaged"),
        (lambda s: s.update(format="stillgraph-splits/99"), "newer stillgraph"),
    ],
)
def test_stored_splits_are_checked_when_read(edit, cause):
    spec = replace(find_spec("digits_knn"), n_splits=2)
    prepare(spec, ROOT)
    stored = read(splits_path(spec, ROOT))
    edit(stored)
    splits_path(spec, ROOT).write_text(json.dumps(stored))
    with pytest.raises(StillgraphError, match=cause):
        prepare(spec, ROOT)
