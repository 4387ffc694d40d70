"""Whether sources and targets have ids of their own, so that user 7 is not item 7."""

import re

import numpy as np
import pandas as pd

from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import SOURCES, TARGETS
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, keys
from stillgraph.errors import StillgraphError

# Two columns that are named for different kinds are two sides.
_KINDS = {
    "people": "user uid customer client buyer member reader viewer listener visitor student "
    "patient author actor person player",
    "things": "item iid product movie film book isbn song track artist article sku asin game "
    "video paper recipe course",
    "places": "shop store business merchant restaurant venue hotel",
    "drugs": "drug compound chemical",
    "diseases": "disease diagnosis",
    "genes": "gene protein",
    "tags": "tag topic",
}
# Names that say which end of an edge a column is. One of the `_RELATIVES` does so for both.
_RELATIVES = {"friend", "follower", "followee", "manager", "parent", "neighbor", "neighbour"}
_ROLES = {*SOURCES, *TARGETS, *_RELATIVES, "head", "tail", "subject", "object", "h", "t", "s", "o"}
_ROLES |= {"start", "end", "origin", "sender", "receiver", "recipient", "payer", "payee"}
_ROLES |= {"citing", "cited", "caller", "callee"}


def name_ends(names: list[str]) -> bool:
    """Whether two words are usual names for the columns of an edge's ends."""
    return all(_kind(name) or _words(name) & _ROLES for name in names)


def have_own_ids(ends: EdgeColumns, nodes: list[Table], declared: bool) -> bool:
    """Unless that is `declared`, the headers, the tables of nodes or the edges must settle it."""
    table, names = ends.table, list(ends.end_names)
    sources, targets = (set(map(meaning, table.distinct(end)[0])) for end in ends.ends)
    described = [any(own.find(None, [key(name)]) is not None for own in nodes) for name in names]
    if table.two_sided or (len(nodes) == 2 and all(described)):
        return True
    lacks_nodes = any(described) and not _lists(nodes, sources | targets)
    if sources.isdisjoint(targets):
        return lacks_nodes
    first, second = map(_kind, names)
    if declared or (first and second and first != second):
        return True
    if not all(map(str.isdecimal, sources & targets)):  # only numbers are alike by chance
        return False
    if table.undirected or (nodes and not any(described)):
        return False
    if not table.bare and _of_one_kind(names):
        return False
    if lacks_nodes:
        return True
    if _are_one_graph(*(table.texts(end) for end in ends.ends)):
        return False
    raise StillgraphError(
        f"{table.source}: {len(sources & targets):,} number(s) are in both {names[0]!r} "
        f"and {names[1]!r}; give --bipartite if these are two kinds of node, such as "
        "users and items, or --no-bipartite if the same number is the same node"
    )


def _words(name: str) -> set[str]:
    """The name and its words, each also without an ending such as `id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = {*keys(name), *re.findall(r"[^\W\d_]+", spaced)}
    return words | {re.sub(r"(id|name|s)$", "", word) for word in words}


def _kind(name: str) -> str | None:
    return next((kind for kind, nouns in _KINDS.items() if _words(name) & {*nouns.split()}), None)


def _of_one_kind(names: list[str]) -> bool:
    """As `from` and `to` are, or `user_a` and `user_b`, or `user` and `friend`."""
    first, second = map(_words, names)
    stems = {re.sub(r"[12ab](?=(id)?$)", "", key(name)) for name in names}
    by_role = (first & _ROLES and second & _ROLES) or (first | second) & _RELATIVES
    return bool(by_role) or len(stems) == 1


def _lists(nodes: list[Table], ids: set[str]) -> bool:
    """Whether some table of nodes has all of these ids in one of its leading columns."""
    leading = ((table, i) for table in nodes for i in range(min(len(table.names), 10)))
    return any(ids <= set(map(meaning, table.distinct(i)[0])) for table, i in leading)


def _are_one_graph(sources: np.ndarray, targets: np.ndarray) -> bool:
    """Whether the edges show a pattern that two unrelated numberings would not."""
    codes, ids = pd.factorize(np.r_[sources, targets])
    if not all(map(str.isdecimal, ids)):
        return False
    values = ids.astype(float)
    count, ends = len(ids), codes.reshape(2, -1)
    pairs = pd.unique(ends[0] * count + ends[1])
    start, end = np.divmod(pairs, count)
    if (values[start] <= values[end]).all() or (values[start] >= values[end]).all():
        return True  # each pair is listed once, in order
    out, into = (np.bincount(own, minlength=count) for own in (start, end))
    returned = np.isin(end * count + start, pairs).mean()
    density = len(pairs) / np.count_nonzero(out) / np.count_nonzero(into)
    if returned > max(0.5, 2 * density):
        return True
    # Among users and items, about so many rows would have the same number twice.
    loops, by_chance = np.count_nonzero(start == end), out @ into / len(pairs)
    low, high = sorted(values[own].max() - values.min() for own in (start, end))
    return bool(loops <= by_chance / 10 and (by_chance >= 10 or low >= 0.95 * high))
