"""Call the class or function that `dataset.loader` names, with the same outcome each time."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from torch_geometric.data import Batch, Data, HeteroData

from stillgraph import user_code
from stillgraph.addresses import revealed, scrubbed
from stillgraph.errors import StillgraphError
from stillgraph.files import Json, locked
from stillgraph.graph.validation import listed
from stillgraph.seeding import seeded


@dataclass(frozen=True)
class Loaded:
    graphs: list[Data]
    index_split: object  # what `get_idx_split()` gave, or None


def call_loader(path: str, options: Json, root: Path) -> Loaded:
    """`root` goes to a loader that takes one, unless the options hold another."""
    with seeded(0):  # the module may draw as it is imported
        loader = user_code.find(path, "dataset.loader")
    lock: AbstractContextManager[None] = nullcontext()
    remedy = "mend the loader or its dataset.options"
    if _takes_root(loader):
        options = {"root": str(root)} | options
        lock = locked(root.with_name(f".{root.name}.lock"))  # PyG downloads without one
        remedy += f", or put its files below {options['root']}"
    arguments = revealed(options)
    try:
        with lock, seeded(0):  # transforms run, and may draw, as the graphs are listed
            given = loader(**arguments)
            graphs = _members(given)
            index_split = given.get_idx_split() if hasattr(given, "get_idx_split") else None
    except (Exception, SystemExit) as error:
        raise StillgraphError(
            f"dataset.loader={path} failed: {scrubbed(user_code.describe(error))}; {remedy}"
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
