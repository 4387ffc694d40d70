"""The role of a column that is no id or label: as declared, or by its name, or by its values."""

import re
from dataclasses import dataclass

import numpy as np

from stillgraph.data.own.numbers import MISSING, is_dates, is_numeric
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import are_booleans, truth
from stillgraph.data.own.table import Table, key
from stillgraph.data.own.tags import holds_lists, holds_tags
from stillgraph.data.own.words import is_free_text
from stillgraph.errors import StillgraphError

_MANY = 1000  # different texts, above which sentences are free text even if they repeat
_SPLIT_NAMES = ("split", "fold", "trainmask", "valmask", "testmask")
_SPLIT_WORDS = {"train", "val", "valid", "validation", "dev", "test", "none", "unlabelled"}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx))$|[a-z]I[dD]$")
# What the headers of RecBole and Neo4j declare after a colon.
_SUFFIXES = {"token": "category", "token_seq": "tags", "string[]": "tags", "ignore": "ignore"}


@dataclass(frozen=True)
class Role:
    column: str
    role: str
    table: str = "nodes"
    reason: str = ""  # why it is ignored, unless the user said so


def feature_roles(table: Table, taken: set[int], options: Options) -> dict[int, Role]:
    """For each column that is not `taken`."""
    declared = declared_roles(table, options)
    numbers = sorted(set(range(len(table.names))) - taken)
    return {number: column_role(table, number, declared.get(number)) for number in numbers}


def column_role(table: Table, number: int, declared: str | None) -> Role:
    return _role(table, number, declared, True)


def seldom_repeats(table: Table, number: int) -> bool:
    values, codes = table.distinct(number)
    return len(set(values) - {""}) > max(20, (values != "")[codes].sum() / 2)


def edge_role(table: Table, number: int, declared: str | None) -> Role:
    """Only numbers and categories can be summarised for a node."""
    name = table.names[number]
    try:
        varies = len(table.distinct(number)[0]) > 1
    except StillgraphError:
        return Role(name, "ignore", reason="it holds nested values")
    if not varies:
        return Role(name, "ignore", reason="it never varies")
    return _role(table, number, declared if declared in ("category", "number") else None, False)


def declared_roles(table: Table, options: Options) -> dict[int, str]:
    """By the options. Those may also name columns of other tables."""
    roles: dict[int, str] = {}
    for name, role in options.declared:
        if table.find(None, [key(name)]) is None:
            continue
        first = roles.setdefault(table.require(name), role)
        if first not in (role, "ignore"):
            raise StillgraphError(
                f"{name!r} is declared as {first} and as {role}; give it one role"
            )
    return roles


def is_unnamed(name: str) -> bool:
    """As a saved row index is."""
    return bool(re.fullmatch(r"(Unnamed: \d+)?", name))


def booleans(table: Table, number: int, alone: bool = False) -> np.ndarray | None:
    """0, 1 or NaN, if words say true and false. With `alone`, one of the two is enough."""
    if table.is_plain(number):
        return None
    values, codes = table.distinct(number)
    present = [value for value in values if value.lower() not in MISSING]
    if not (all(truth(v) is not None for v in present) if alone else are_booleans(present)):
        return None
    return np.array([truth(value) for value in values], np.float64)[codes]


def _role(table: Table, number: int, declared: str | None, of_nodes: bool) -> Role:
    name = table.names[number]
    role = declared or (_SUFFIXES.get(name.rpartition(":")[2].lower()) if ":" in name else None)
    if role == "number":
        return Role(name, _numeric_role(table, number) or "number")
    if role and (of_nodes or role != "tags"):
        return Role(name, role)
    if is_unnamed(name):
        return Role(name, "ignore")
    if of_nodes and not table.is_plain(number) and holds_lists(table, number):
        return Role(name, "tags")
    if reason := _why_no_feature(table, number):
        return Role(name, "ignore", reason=reason)
    coded = name in table.categorical
    if not coded and (role := _numeric_role(table, number)):
        return Role(name, role)
    if of_nodes and not coded and holds_tags(table, number):
        return Role(name, "tags")
    texts, seldom = set(table.distinct(number)[0]) - {""}, seldom_repeats(table, number)
    many = seldom or (len(texts) > _MANY and not coded)
    if of_nodes and many and is_free_text(sorted(texts)):
        return Role(name, "text")
    if seldom:
        return Role(name, "ignore", reason="its texts seldom repeat")
    return Role(name, "category")


def _numeric_role(table: Table, number: int) -> str | None:
    if booleans(table, number) is not None:
        return "boolean"
    if not table.is_plain(number) and is_dates(table, number):
        return "date"
    return "number" if is_numeric(table, number) else None


def _why_no_feature(table: Table, number: int) -> str:
    name, values = table.names[number], table.floats(number)
    if values is not None and np.isnan(values).all():
        return "it is empty"
    if key(name) in _SPLIT_NAMES:
        return "it marks a split"
    if values is None:
        words = {value.lower() for value in table.distinct(number)[0]} - {""}
        return "it marks a split" if {"train", "test"} <= words <= _SPLIT_WORDS else ""
    whole = _ID_NAME.search(name) and not (values % 1).any()
    return "it is another id" if whole and len(np.unique(values)) == len(values) > 2 else ""
