"""The accuracy of `auto` where the pipeline cannot measure it: with no validation rows.

`few_labels` and `table` are also loaders for `dataset=pyg`, which runs the baselines on these rows.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from torch_geometric.data import Data

from stillgraph import NodeClassifier, load_dataset, read_graph
from stillgraph.cli import main as stillgraph

DRAWS, IN_A_CLASS = 10, 3


def few_labels(name: str) -> Data:
    """Ten draws of three training and three validation labels a class. All other nodes test."""
    data = load_dataset(name)
    labels, parts = data.y.numpy(), np.full((data.num_nodes, DRAWS), 2)
    for draw in range(DRAWS):
        order = np.random.default_rng(draw).permutation(len(labels))
        for label in np.unique(labels):
            first = order[labels[order] == label][: 2 * IN_A_CLASS]
            parts[first, draw] = np.arange(len(first)) // IN_A_CLASS
    return _with_masks(data, parts)


def table(folder: str, label: str) -> Data:
    """The column `split` gives the test rows, and a random fifth of its training rows validates."""
    split = pd.read_csv(Path(folder, "nodes.csv"), usecols=["split"]).split
    files = Path(folder, "edges.csv"), Path(folder, "nodes.csv")
    data = read_graph(*files, label=label, ignore=["split"])
    parts = np.where(data.y.numpy() >= 0, split.map({"train": 0, "test": 2}), np.nan)
    rows = np.flatnonzero(parts == 0)
    parts[train_test_split(rows, test_size=0.2, random_state=0, stratify=data.y[rows])[1]] = 1
    return _with_masks(data, parts[:, None])


def _with_masks(data: Data, parts: np.ndarray) -> Data:
    names = ("train_mask", "val_mask", "test_mask")
    masks = {name: torch.as_tensor(parts == part) for part, name in enumerate(names)}
    return Data(x=data.x, edge_index=data.edge_index, y=data.y, **masks)


def on_few_labels(name: str) -> list[float]:
    """`auto` does not get the validation labels."""
    data, scores = few_labels(name), []
    for train, test in zip(data.train_mask.T, data.test_mask.T, strict=True):
        model = NodeClassifier("auto").fit(data, train=train)
        scores.append(model.score(data, nodes=test))
    return scores


def on_table(folder: Path, label: str, metric: str) -> list[float]:
    """`fit` and `predict`, on a table without the column `split` and the test rows' labels."""
    nodes = pd.read_csv(folder / "nodes.csv", dtype=str, keep_default_na=False)
    tested, edges = (nodes.pop("split") == "test") & (nodes[label] != ""), folder / "edges.csv"
    files, truth = ["--nodes", "nodes.csv", "--edges", str(edges.resolve())], nodes[label][tested]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        nodes.assign(**{label: nodes[label].mask(tested, "")}).to_csv("nodes.csv", index=False)
        with contextlib.redirect_stdout(sys.stderr):
            stillgraph(["fit", *files, "--label", label, "--metric", metric])
            stillgraph(["predict", "model", *files])
        found = pd.read_csv("predictions.csv", dtype={"prediction": str})[tested]
    if metric == "accuracy":
        return [accuracy_score(truth, found.prediction)]
    return [roc_auc_score(truth, found[f"score_{truth.max()}"])]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", help="a node dataset, or a folder with nodes.csv and edges.csv")
    parser.add_argument("--label", help="the folder's column of labels")
    parser.add_argument("--metric", choices=["accuracy", "roc_auc"], default="accuracy")
    given, started = parser.parse_args(), time.process_time()
    if given.label:
        scores = on_table(Path(given.data), given.label, given.metric)
    else:
        scores = on_few_labels(given.data)
    mean, spread = 100 * np.mean(scores), 100 * np.std(scores)
    print(f"{given.data}: {mean:.1f} ± {spread:.1f} in {time.process_time() - started:.0f} CPU s")


if __name__ == "__main__":
    main()
