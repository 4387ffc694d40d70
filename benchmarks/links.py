"""The top ten new links of every node of a generated graph."""

import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from stillgraph import LinkPredictor


def top_ten(seed: int, nodes: int) -> dict[str, Any]:
    """Five edges a node, of which 80 % stay in its community of 50. The others favour hubs.

    The laps are in CPU seconds. `found` is the share of the hidden links that are recommended.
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
    graph = SimpleNamespace(x=x.astype(np.float32), edge_index=edges)

    started = time.process_time()
    model = LinkPredictor(directed=False, random_state=seed).fit(graph)
    fitted = time.process_time()
    best, _ = model.top_k(graph, 10)
    return {
        "laps": {"fit": fitted - started, "top ten": time.process_time() - fitted},
        "links": edges.shape[1],
        "greatest_degree": int(np.bincount(edges.ravel()).max()),
        "recommended": int((best >= 0).sum()),
        "found": float((best[hidden[0]] == hidden[1][:, None]).any(axis=1).mean()),
    }
