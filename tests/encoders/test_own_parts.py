"""Designs and poolings that are the user's functions."""

import pickle
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.base import clone
from support import graph_of, random_graph

from stillgraph import (
    DynGESN,
    GraphESN,
    MultiResolutionReservoir,
    PooledESN,
    RandomGCN,
    StillgraphError,
)
from stillgraph.encoders import reservoirs

LOOP = graph_of([(0, 0)])  # its radius is 1
GRAPHS = [random_graph(nodes, 0.4, seed=nodes) for nodes in (5, 9, 3, 12)]


def pairs(units, rng):
    return np.kron(np.diag(rng.uniform(1, 5, units // 2)), [[0, 1], [-1, 0]])


def weighted_ring(units, rng):
    return np.roll(np.diag(rng.uniform(1, 2, units)), 1, axis=0)


def sparse(units, rng):
    return sp.random_array((units, units), density=0.05, rng=rng)


def triangular_tensor(units, rng):
    return torch.from_numpy(rng.normal(size=(units, units))).tril().requires_grad_()


def permutation(units, rng):
    return 3 * rng.permutation(np.eye(units, dtype=int))


def ones(units, rng):
    return np.ones((units, units), bool)


def ends(states):
    states.sort(axis=0)  # in place, which must not reach the next layer
    return np.r_[states[-1, :3], len(states)]


@pytest.mark.parametrize(
    "design", [pairs, weighted_ring, sparse, triangular_tensor, permutation, ones]
)
def test_a_design_is_only_rescaled(design):
    drawn = design(150, np.random.default_rng([4, 0]))
    drawn = drawn.detach().numpy() if torch.is_tensor(drawn) else sp.csr_array(drawn).toarray()
    expected = 0.7 * drawn / np.abs(np.linalg.eigvals(drawn.astype(float))).max()
    esn = GraphESN(150, reservoir=design, radius=0.7, random_state=4).fit(LOOP)
    np.testing.assert_allclose(esn.recurrent_weights_, expected, rtol=1e-3)


def test_small_blocks_run_apart():
    assert [len(part) for part in reservoirs.diagonal_blocks(pairs, 150, 0)] == [64, 64, 22]
    assert len(reservoirs.diagonal_blocks(weighted_ring, 150, 0)) == 1


@pytest.mark.parametrize(
    ("kind", "data"), [(GraphESN, GRAPHS[1]), (PooledESN, GRAPHS), (DynGESN, GRAPHS[:1] * 3)]
)
@pytest.mark.parametrize("name", ["symmetric", "block"])
def test_our_designs_are_such_functions(kind, data, name):
    named = kind(70, reservoir=name, radius=0.5, random_state=1)
    given = pickle.loads(pickle.dumps(clone(named).set_params(reservoir=getattr(reservoirs, name))))
    np.testing.assert_array_equal(given.fit_transform(data), named.fit_transform(data))


def test_the_global_generators_are_seeded_and_left_as_they_were():
    def design(units, rng):
        return np.random.normal(size=(units, units)) + torch.rand(units, units).numpy()  # noqa: NPY002

    before = torch.get_rng_state()
    first, again, other = (reservoirs.diagonal_blocks(design, 6, seed)[0] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (lambda n, rng: np.ones((n, n + 1)), r"gave an array of shape \[100, 101\]"),
        (lambda n, rng: None, "gave None"),
        (lambda n, rng: 1j * np.eye(n), "gave complex128 values"),
        (lambda n, rng: np.diag(np.full(n, np.nan)), "gave NaN or infinity"),
        (lambda n, rng: np.triu(rng.normal(size=(n, n)), 1), "gave a matrix of spectral radius 0"),
        (lambda n, rng: sp.csr_array((n, n)), "gave a matrix of spectral radius 0"),
        (lambda n: np.eye(n), r"has the wrong arguments .*\(units, rng\)"),
        (lambda n, rng: {}["k"], r"failed: KeyError: 'k' \(test_own_parts.py, line"),
    ],
)
def test_a_faulty_design_is_named(design, message):
    with pytest.raises(StillgraphError, match=f"^the reservoir .*<lambda> {message}"):
        GraphESN(100, reservoir=design).fit(LOOP)


@pytest.mark.parametrize("kind", [RandomGCN, PooledESN, MultiResolutionReservoir])
def test_a_pooling_gets_each_graph_and_has_its_own_width(kind):
    depth = {"hops": 1} if kind is MultiResolutionReservoir else {"layers": 2}
    ours = kind(8, pooling="max", batch_nodes=15, ensemble=2, random_state=0, **depth)
    own = pickle.loads(pickle.dumps(clone(ours).set_params(pooling=ends).fit(GRAPHS)))
    found = own.transform(GRAPHS).reshape(4, -1, 4)
    assert own.output_width() == 2 * 2 * 4
    maxima = ours.fit_transform(GRAPHS).reshape(4, -1, 8)
    np.testing.assert_array_equal(found[:, :, :3], maxima[:, :, :3])
    assert (found[:, :, 3].T == [5, 9, 3, 12]).all()


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        (lambda states: states.max(axis=1), r"gave 9 values for a graph of 9 node\(s\), but 5"),
        (lambda states: states, r"gave an array of shape \[5, 8\]"),
        (partial(np.max, axis=None), "gave a single number"),
        (
            lambda states: [np.inf if len(states) == 3 else 0],
            "gave NaN or infinity for a graph of 3",
        ),
        (lambda states: states[4], "failed: IndexError"),
    ],
)
def test_a_faulty_pooling_is_named(pool, message):
    with pytest.raises(StillgraphError, match=rf"^the pooling \S+(<lambda>|max) {message}"):
        RandomGCN(8, pooling=pool).fit_transform(GRAPHS)
