"""Call the class or function that `dataset.loader` names, with the same outcome each time."""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData

from stillgraph import user_code
from stillgraph.errors import StillgraphError
from stillgraph.files import Json, locked
from stillgraph.graph.validation import listed


@dataclass(frozen=True)
class Loaded:
    graphs: list[Data]
    index_split: object  # what `get_idx_split()` gave, or None


def call_loader(path: str, options: Json, root: Path) -> Loaded:
    """`root` goes to a loader that takes one, unless the options hold another."""
    with _seeded():  # the module may draw as it is imported
        loader = user_code.find(path, "dataset.loader")
    lock: AbstractContextManager[None] = nullcontext()
    remedy = "mend the loader or its dataset.options"
    if _takes_root(loader):
        options = {"root": str(root)} | options
        lock = locked(root.with_name(f".{root.name}.lock"))  # PyG downloads without one
        remedy += f", or put its files below {options['root']}"
    try:
        with lock, _seeded():  # transforms run, and may draw, as the graphs are listed
            given = loader(**options)
            graphs = _members(given)
            index_split = given.get_idx_split() if hasattr(given, "get_idx_split") else None
    except (Exception, SystemExit) as error:
        raise StillgraphError(
            f"dataset.loader={path} failed: {user_code.describe(error)}; {remedy}"
        ) from None
    _check_members(graphs, path)
    return Loaded(graphs, index_split)


def _takes_root(loader: Callable[..., object]) -> bool:
    try:
        return "root" in inspect.signature(loader).parameters
    except ValueError:  # a built-in has no signature
        return False


def _members(given: object) -> list[Data]:
    if isinstance(given, Data | HeteroData | dict | str) and not isinstance(given, Batch):
        return [given]
    many = hasattr(given, "__iter__") or hasattr(given, "__getitem__")
    return listed(given) if many else [given]


def _check_members(graphs: list[Data], path: str) -> None:
    if not graphs:
        raise StillgraphError(f"dataset.loader={path} gave no graph; return at least one")
    for graph in graphs:
        if isinstance(graph, HeteroData):
            raise StillgraphError(
                f"dataset.loader={path} gave a HeteroData, but the models take one type of node "
                "and edge; name a function that returns its to_homogeneous()"
            )
        if not isinstance(graph, Data):
            raise StillgraphError(
                f"dataset.loader={path} gave a {type(graph).__name__} where a graph belongs; "
                "return a torch_geometric.data.Data, or a dataset or list of them"
            )


@contextmanager
def _seeded() -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch, and then put them back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(0)
            np.random.seed(0)  # noqa: NPY002
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
