"""Cells that list tags, be they labels or features."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table

Tags = frozenset[str] | None  # None for a blank

_LISTS = list | tuple | set | frozenset | np.ndarray
_BRACKETED = re.compile(r"\[.*\]|\{[^:]*\}|\((['\"].*)?\)", re.DOTALL)
_QUOTED = re.compile(r"""(?<!\w)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')""")
_PROBED = 2000  # cells


def holds_lists(table: Table, column: int) -> bool:
    """Whether the cells are real lists, or most are written in brackets."""
    if _has_real_lists(table, column):
        return True
    texts = [text for text in table.distinct(column)[0][:_PROBED] if text]
    return 2 * sum(bool(_BRACKETED.fullmatch(text)) for text in texts) > len(texts)


def holds_tags(table: Table, column: int) -> bool:
    """Whether the cells are lists, or else are made of parts that other cells have too."""
    if holds_lists(table, column):
        return True
    cells = set(table.distinct(column)[0][:_PROBED])  # two may differ only in their padding
    return _share_recurring([re.split(r"[;|,]", cell) for cell in cells]) > 0.75


def tag_sets(
    table: Table, column: int, known: Collection[str] = (), spaces: bool = False
) -> tuple[list[Tags], np.ndarray]:
    """The distinct cells' tags, and each row's place among them.

    A model's `known` tags decide what separates tags. Without them the column does, and only with
    `spaces` may it choose those.
    """
    if _has_real_lists(table, column):
        cells = [_as_list(cell) for cell in table.columns[column]]
        codes, distinct = pd.factorize(np.fromiter(cells, object, len(cells)))
    else:
        distinct, codes = table.distinct(column)
    listed = [cell if isinstance(cell, tuple) else _bracketed(cell) for cell in distinct]
    plain = [cell for cell, tags in zip(distinct, listed, strict=True) if tags is None]
    spaces = spaces or table.names[column].endswith(":token_seq")
    between = r"[;|]" if known else _separator(plain, spaces and len(plain) == len(listed))
    known, found = set(known), list[Tags]()
    for cell, tags in zip(distinct, listed, strict=True):
        if tags is None and cell.lower() in MISSING and cell not in known:
            found.append(None)
            continue
        if tags is None:
            tags = [cell] if cell in known else re.split(between, cell)
        tidy = {normalize("NFC", tag.strip()) for tag in tags} - {""}
        found.append(frozenset(part for tag in tidy for part in _among(tag, known)))
    return found, codes


def tag_flags(lists: list[Tags], codes: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """[rows, names] of 0 and 1, with NaN throughout a blank row."""
    places = {normalize("NFC", name): place for place, name in enumerate(names)}
    flags = np.zeros((len(lists), len(names)), np.float32)
    for row, tags in zip(flags, lists, strict=True):
        if tags is None:
            row[:] = np.nan
        else:
            row[[places[tag] for tag in tags if tag in places]] = 1
    return flags[codes]


def _has_real_lists(table: Table, column: int) -> bool:
    cells = table.columns[column]
    objects = isinstance(cells, np.ndarray) and cells.dtype == object
    return objects and any(isinstance(cell, _LISTS) for cell in cells)


def _as_list(cell: object) -> tuple[str, ...] | str:
    if isinstance(cell, _LISTS):
        return tuple(
            tag if isinstance(tag, str) else meaning(str(tag)) for tag in cell if tag is not None
        )
    return "" if pd.isna(cell) is True else str(cell).strip()


def _bracketed(text: str) -> Sequence[str] | None:
    """The entries of a list as JSON, Python, NumPy or PostgreSQL write it."""
    if not _BRACKETED.fullmatch(text):
        return None
    inner = text[1:-1]
    quoted, rest = _QUOTED.findall(inner), _QUOTED.sub(",", inner.replace("np.str_(", "("))
    bare = re.split(r"[;|,\s]" if re.fullmatch(r"[\d\s]*", rest) else r"[;|,]", rest)
    return [*map(_unquoted, quoted), *(tag for tag in bare if tag.strip(" ()") not in ("", "null"))]


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        return json.loads(text) if text[0] == '"' else ast.literal_eval(text)
    except (ValueError, SyntaxError):  # the backslash is no escape
        return text[1:-1]


def _separator(cells: list[str], spaces: bool) -> str:
    """Beside semicolons or bars, a comma is part of a tag, unless its parts are tags too."""
    if any(re.search(r"[;|]", cell) for cell in cells):
        tags = {tag.strip() for cell in cells for tag in re.split(r"[;|]", cell)}
        parts = {part.strip() for tag in tags for part in tag.split(",")}
        return r"[;|,]" if parts <= tags else r"[;|]"
    spaced = spaces and _share_recurring([cell.split() for cell in cells]) > 0.5
    return r"\s+" if spaced and not any("," in cell for cell in cells) else ","


def _share_recurring(cells: list[list[str]]) -> float:
    """Of the parts of those cells that have several, the share that another cell has too."""
    sets = [{part.strip() for part in parts} - {""} for parts in cells]
    counts = Counter(part for parts in sets for part in parts)
    recurring = [counts[part] > 1 for parts in sets if len(parts) > 1 for part in parts]
    return sum(recurring) / max(1, len(recurring))


def _among(tag: str, known: set[str]) -> list[str]:
    """A tag that a model does not know may be several that it does."""
    if not known or tag in known:
        return [tag]
    if "," in tag:
        return [part.strip() for part in tag.split(",") if part.strip()]
    spaced = not known.isdisjoint(tag.split()) and not any(" " in name for name in known)
    return tag.split() if spaced else [tag]
