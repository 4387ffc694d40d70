"""Reading a user's CSV files, against pandas. Writing them is not timed."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.measure import peak_gib
from benchmarks.ours import Stopwatch
from stillgraph import read_graph

FEATURES, DEGREE, _STRIP = 128, 5, 2000


def write_tables(folder: Path, nodes: int, seed: int) -> tuple[Path, Path]:
    """In strips, so that writing adds nothing to the peak memory."""
    rng, paths = np.random.default_rng(seed), (folder / "edges.csv", folder / "nodes.csv")
    for start in range(0, nodes, _STRIP):
        ids = np.arange(start, min(start + _STRIP, nodes))
        sources = ids.repeat(DEGREE)
        edges = pd.DataFrame({"source": sources, "target": rng.integers(nodes, size=len(sources))})
        x = pd.DataFrame(rng.normal(size=(len(ids), FEATURES)).round(6)).add_prefix("f")
        table = pd.concat([pd.DataFrame({"id": ids, "label": ids % 10}), x], axis=1)
        for frame, path in zip((edges, table), paths, strict=True):
            style = pyarrow.csv.WriteOptions(include_header=not start)
            with path.open("ab") as file:
                pyarrow.csv.write_csv(pyarrow.table(frame), file, style)
    return paths


def read_tables(seed: int, nodes: int, reader: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        paths = write_tables(Path(folder), nodes, seed)
        before, watch = peak_gib(), Stopwatch()
        if reader == "pandas":
            rows = len([pd.read_csv(path) for path in paths][1])
        else:
            rows = read_graph(*paths).num_nodes
        watch.lap("read")
    return {"laps": watch.laps, "rows": rows, "before_gib": before}
