"""The forms that save memory on a large graph give what the plain ones do."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from stillgraph.data.own.table import Table
from stillgraph.graph import hashing, ids
from stillgraph.graph.adjacency import DIRECTIONS, adjacency, compact_adjacency
from stillgraph.graph.ids import IntegerIds
from stillgraph.graph.structure import Graph
from stillgraph.readout import base


def test_integer_ids_act_as_the_list_of_their_texts(monkeypatch):
    monkeypatch.setattr(ids, "_BLOCK", 2)
    numbers = np.array([7, -3, 2**63 - 1, 0, 12])
    found, texts = IntegerIds(numbers), ["7", "-3", "9223372036854775807", "0", "12"]
    assert list(found) == pd.Index(found).tolist() == np.array(found, object).tolist() == texts
    assert (found[1], found[-1], found[1:3]) == (texts[1], texts[-1], texts[1:3])
    assert texts == found == IntegerIds(numbers.copy())
    assert found != IntegerIds(numbers[::-1])
    assert found != texts[::-1]


def test_ends_are_looked_up_again_among_other_ids():
    edges = Table("edges", ["source", "target"], [np.array([5, 9]), np.array([9, 2])])
    assert edges.places_among(np.array([2, 5, 9]), (0, 1)).tolist() == [[1, 2], [2, 0]]
    assert edges.places_among(np.array([9, 2, 5]), (0, 1)).tolist() == [[2, 0], [0, 1]]
    assert edges.places_among(np.array([2, 5]), (0, 1)) is None
    assert edges.places_among(np.array([2, 5, 9, 9]), (0, 1)) is None


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_an_edge_counts_once_however_often_it_is_repeated(direction):
    edges = np.array([[0, 1]] * 256 + [[1, 0], [2, 2], [3, 1]]).T
    out = np.zeros((4, 4))
    out[tuple(edges)] = 1
    expected = {"out": out, "in": out.T, "undirected": np.maximum(out, out.T)}[direction]
    graph = Graph(np.ones((4, 1), np.float32), edges)
    for form, dtype in ((compact_adjacency, bool), (adjacency, np.float64)):
        assert form(graph, direction).dtype == dtype
        np.testing.assert_array_equal(form(graph, direction).toarray(), expected)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_blocks_of_rows_change_no_hash(form, monkeypatch):
    x = np.random.default_rng(0).integers(3, size=(11, 4)).astype(np.float32)
    expected = hashing.row_hashes(x)
    monkeypatch.setattr(hashing, "_BLOCK_ROWS", 4)
    np.testing.assert_array_equal(hashing.row_hashes(form(x)), expected)


@pytest.mark.parametrize("weights", [None, np.arange(7.0)])
def test_the_mean_of_targets_in_blocks(weights, monkeypatch):
    monkeypatch.setattr(base, "_BLOCK_ROWS", 3)
    targets, rows = np.random.default_rng(0).random((9, 3)), np.array([8, 0, 2, 3, 4, 5, 7])
    expected = np.average(targets[rows, 1:], axis=0, weights=weights)
    np.testing.assert_allclose(base.Part(rows, np.array([1, 2]), weights).mean(targets), expected)
