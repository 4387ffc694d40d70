import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from stillgraph import DynGESN, StillgraphError
from stillgraph.graph.series import Series


def test_the_states_follow_the_equation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9, 7, 3)).astype(np.float32)
    matrices = (rng.random((9, 7, 7)) < 0.3) * rng.random((9, 7, 7))  # from the row to the column
    matrices[4] = 0
    snapshots = [
        Data(
            torch.tensor(own),
            torch.tensor(np.array(a.nonzero())),
            edge_weight=torch.tensor(a[a > 0]),
        )
        for own, a in zip(x, matrices, strict=True)
    ]
    encoder = DynGESN(12, radius=0.8, leak=0.4, input_scale=0.7, random_state=0).fit(snapshots)
    w_in, w = encoder.input_weights_.astype(float), encoder.recurrent_weights_.astype(float)
    alpha = np.exp(np.mean([np.log(np.linalg.norm(a, 2)) for a in matrices if a.any()]))
    assert np.linalg.norm(w, 2) == pytest.approx(0.8 / alpha, rel=1e-5)
    assert 0.6 < np.abs(w_in).max() <= 0.7
    state, expected = np.zeros((7, 12)), []
    for own, a in zip(x, matrices, strict=True):
        around = [sum(a[u, v] * state[u] for u in range(7)) for v in range(7)]
        state = 0.4 * np.tanh(own @ w_in + np.array(around) @ w) + 0.6 * state
        expected.append(state)
    np.testing.assert_allclose(encoder.transform(snapshots), np.vstack(expected), atol=1e-5)


@pytest.mark.parametrize(
    ("lasting", "expected"),
    [
        (False, [[0, 0], [2, 3], [2, 3], [5, 0], [0, 0]]),
        (True, [[0, 0], [2, 3], [2, 3], [5, 3], [5, 0]]),
    ],
)
def test_edges_with_times_last_or_are_replaced(lasting, expected):
    edges, weights = np.array([[0, 1, 0, 1], [1, 0, 1, 0]]), np.array([2.0, 3, 5, 0])
    own = {"values": np.zeros((5, 2, 1)), "edge_steps": np.array([1, 1, 3, 4])}
    series = Series(np.ones((2, 1), np.float32), edges, weights, **own)
    assert [[a[0, 1], a[1, 0]] for a in series.snapshots("out", lasting)] == expected


def test_a_leak_above_one_is_refused():
    with pytest.raises(StillgraphError, match="leak must be at most 1"):
        DynGESN(leak=1.5).check_params()
