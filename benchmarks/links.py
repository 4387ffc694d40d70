"""The top ten new links of every node, and how many of the model's true top ten they are."""

import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.ours import load
from stillgraph import LinkPredictor

_CHECKED = 100  # sources, for which every target is scored


def top_ten(seed: int, nodes: int) -> dict[str, Any]:
    """Of a generated graph. `found` is the share of its hidden links that are recommended."""
    graph, hidden = generated(seed, nodes)
    best, result = _measured(graph, seed)
    return result | {
        "links": graph.edge_index.shape[1],
        "greatest_degree": int(np.bincount(graph.edge_index.ravel()).max()),
        "found": float((best[hidden[0]] == hidden[1][:, None]).any(axis=1).mean()),
    }


def top_ten_of_dataset(seed: int, dataset: str) -> dict[str, Any]:
    whole = load(dataset).dataset.whole
    return _measured(SimpleNamespace(x=whole.x, edge_index=whole.edges), seed)[1]


def generated(seed: int, nodes: int) -> tuple[SimpleNamespace, np.ndarray]:
    """A graph, and the hundredth of its links that it lacks.

    Five edges a node, of which 80 % stay in its community of 50. The others favour hubs.
    """
    rng, community = np.random.default_rng(seed), np.arange(nodes) // 50
    sources, popularity = rng.integers(nodes, size=5 * nodes), rng.pareto(1.5, nodes)
    targets = np.where(
        rng.random(len(sources)) < 0.8,
        community[sources] * 50 + rng.integers(50, size=len(sources)),
        rng.choice(nodes, len(sources), p=popularity / popularity.sum()),
    )
    links = np.unique(np.sort([sources, targets], axis=0)[:, sources != targets], axis=1)
    hidden, edges = np.split(rng.permutation(links, axis=1), [links.shape[1] // 100], axis=1)
    x = rng.standard_normal((nodes, 32)) + rng.standard_normal((nodes // 50, 32))[community]
    return SimpleNamespace(x=x.astype(np.float32), edge_index=edges), hidden


def _measured(graph: SimpleNamespace, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Every node's top ten, and the measurements, whose laps are in CPU seconds."""
    started = time.process_time()
    model = LinkPredictor(directed=False, random_state=seed).fit(graph)
    fitted = time.process_time()
    best, scores = model.top_k(graph, 10)
    laps = {"fit": fitted - started, "top ten": time.process_time() - fitted}

    sources = np.random.default_rng(seed).permutation(len(best))[:_CHECKED]
    _, true_scores = model.top_k(graph, 10, sources, candidates=len(best))
    # A target that ties with the true tenth is as good as that one.
    true_top = float(np.mean(scores[sources] >= true_scores[:, -1:]))
    return best, {"laps": laps, "recommended": int((best >= 0).sum()), "true_top": true_top}
