"""`auto` beside what a practitioner would write: two hops' aggregates into LightGBM.

Both are given the first split's training and validation labels, and predict its test rows. The laps
are CPU seconds. A small graph goes first and is not timed, so imports and compiling do not count.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.metrics import accuracy_score, roc_auc_score
from torch_geometric.data import Data

from stillgraph import NodeClassifier, load_dataset

SOCIAL = "social"
_FEATURES, _CIRCLES = 16, 40


def social_graph(nodes: int = 12_000, edges: int = 10**6) -> Data:
    """Accounts follow popular accounts, half of the time in their own circle. An account's class
    rests on its features, its circle, its popularity, those that it follows, and chance."""
    rng = np.random.default_rng(0)
    circle, (activity, fame) = rng.integers(_CIRCLES, size=nodes), rng.lognormal(size=(2, nodes))
    x = rng.normal(size=(nodes, _FEATURES)) + rng.normal(0, 0.5, (_CIRCLES, _FEATURES))[circle]
    sources = rng.choice(nodes, 2 * edges, p=activity / activity.sum())
    targets = rng.choice(nodes, 2 * edges, p=fame / fame.sum())
    inside = rng.random(2 * edges) < 0.5
    for number in range(_CIRCLES):
        members, own = np.flatnonzero(circle == number), inside & (circle[sources] == number)
        targets[own] = rng.choice(members, own.sum(), p=fame[members] / fame[members].sum())
    pairs = np.unique(np.array([sources, targets])[:, sources != targets], axis=1)
    pairs = pairs[:, np.sort(rng.permutation(pairs.shape[1])[:edges])]
    followed = _mean_operator(pairs, nodes) @ x[:, 3]
    causes = [x[:, 0], x[:, 1] * x[:, 2], rng.normal(size=_CIRCLES)[circle], np.log(fame), followed]
    logits = sum(cause / cause.std() for cause in causes) + rng.logistic(size=nodes)
    data = Data(torch.tensor(x).float(), torch.tensor(pairs))
    data.y = torch.tensor(logits > np.quantile(logits, 0.7)).long()
    part = torch.tensor(rng.permutation(nodes) % 5)[:, None]
    data.train_mask, data.val_mask, data.test_mask = part < 3, part == 3, part == 4
    return data


def with_lightgbm(data: Data) -> np.ndarray:
    """Own features, degrees, and the means over one hop and two, with LightGBM's defaults."""
    from lightgbm import LGBMClassifier

    x, edges, nodes = data.x.numpy(), data.edge_index.numpy(), data.num_nodes
    mean = _mean_operator(edges, nodes)
    degrees = [np.bincount(ends, minlength=nodes) for ends in edges]
    near = mean @ x
    table = np.column_stack([x, *degrees, near, mean @ near]).astype(np.float32)
    known = (data.train_mask | data.val_mask)[:, 0].numpy()
    model = LGBMClassifier(n_jobs=torch.get_num_threads(), verbose=-1)  # it ignores OpenMP's limit
    model.fit(table[known], data.y.numpy()[known])
    return model.predict_proba(table[data.test_mask[:, 0].numpy()])


def with_auto(data: Data) -> np.ndarray:
    known = (data.train_mask | data.val_mask)[:, 0]
    model = NodeClassifier("auto").fit(data, train=known)
    return model.predict_proba(data)[data.test_mask[:, 0].numpy()]


SYSTEMS: dict[str, Callable[[Data], np.ndarray]] = {
    "auto": with_auto,
    "LightGBM": with_lightgbm,
}


def fit_and_predict(seed: int, dataset: str, system: str) -> dict[str, Any]:
    """The score is the ROC AUC for two classes, and otherwise the accuracy. No seed changes it."""
    SYSTEMS[system](social_graph(1000, 10_000))
    data = social_graph() if dataset == SOCIAL else load_dataset(dataset)
    started = time.process_time()
    chances = SYSTEMS[system](data)
    laps = {"fit and predict": time.process_time() - started}
    truth = data.y[data.test_mask[:, 0]]
    if chances.shape[1] == 2:
        return {"laps": laps, "test": roc_auc_score(truth, chances[:, 1])}
    return {"laps": laps, "test": accuracy_score(truth, chances.argmax(axis=1))}


def _mean_operator(edges: np.ndarray, nodes: int) -> sp.csr_array:
    shares = 1 / np.bincount(edges[0], minlength=nodes)[edges[0]]
    return sp.csr_array((shares.astype(np.float32), tuple(edges)), shape=(nodes, nodes))
