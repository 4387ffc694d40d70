"""What a table's rows hold, as a sparse matrix for each kind of content."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import cast

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.paths.steps import escaped
from stillgraph.graph.appended import appended
from stillgraph.graph.database import BAGS, Database, Entities, Field
from stillgraph.graph.links import places

_KINDS = {"words": ("text",), "tags": ("tags",), "columns": ("category", "number", "date")}
CONTENTS = (*_KINDS, "ids")
_FEW_FIELDS = 5  # a table with more is described by them alone
_KNOTS = 65


def contents_of(table: Entities) -> list[str]:
    found = [content for content in _KINDS if _fields(table, content)]
    few = sum(not field.outcome for field in table.fields) <= _FEW_FIELDS
    return [*found, "ids"] if few and table.keys is not None else found


def content_of(context: Context, database: Database, name: str, content: str) -> sp.csr_array:
    """[rows, names], over the words, categories, numbers or keys that the fitted table had. The
    rows of an `earlier` database are described once for a model."""
    key, table = f"paths.{escaped(name)}: {content}", database.tables[name]
    if (earlier := database.earlier) is None:
        return _matrix(context, key, _fields(table, content), content)
    names, matrix = earlier.prepared.get(key, (None, None))
    if matrix is None or names is not context.state.get(f"{key}.names"):
        matrix = content_of(context, earlier, name, content)
        earlier.prepared[key] = context.state[f"{key}.names"], matrix
    if not len(rows := database.own_rows(name)):
        return matrix
    return appended(matrix, _matrix(context, key, _fields(table.only(rows), content), content))


def _matrix(context: Context, key: str, fields: list[Field], content: str) -> sp.csr_array:
    """Names are known by their hashes, so the order of a later table does not matter."""
    blocks = [_block(context, key, field) for field in fields]
    values = sp.hstack(blocks, format="csr", dtype=np.float32)
    hashes = np.concatenate([_hashes(field) for field in fields])
    known = context.fitted(f"{key}.names", lambda: np.unique(hashes[values.indices]))
    columns = places(known, hashes)
    kept = np.flatnonzero(columns >= 0)
    cells = np.ones(len(kept), np.float32), (kept, columns[kept])
    values = sp.csr_array(values @ sp.csr_array(cells, (len(hashes), len(known))))
    return _tf_idf(context, key, values) if content in ("words", "tags") else values


def _fields(table: Entities, content: str) -> list[Field]:
    if content == "ids":
        return [Field.of_codes("", np.arange(table.count), cast(Sequence[str], table.keys))]
    return [field for field in table.fields if field.kind in _KINDS[content] and not field.outcome]


def _block(context: Context, key: str, field: Field) -> sp.csr_array:
    """A number becomes its rank among the fitted ones, from -1 to 1. A gap is 0."""
    if field.kind in BAGS:
        return sp.csr_array(field.values)
    numbers = np.asarray(field.values)
    given = ~np.isnan(numbers)

    def quantiles() -> np.ndarray:
        shares = np.linspace(0, 1, _KNOTS)
        return np.quantile(numbers[given] if given.any() else [0], shares, method="nearest")

    knots = context.fitted(f"{key}.{escaped(field.name)}.knots", quantiles)
    ranks = knots.searchsorted(numbers, "left") + knots.searchsorted(numbers, "right")
    return sp.csr_array(np.where(given, ranks / _KNOTS - 1, 0)[:, None], dtype=np.float32)


def _hashes(field: Field) -> np.ndarray:
    """One for each column of its block. Saved models hold them, so they must never change."""
    names = field.names if field.kind in BAGS else [""]
    digests = (blake2b(f"{field.name}\n{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<i8")


def _tf_idf(context: Context, key: str, counts: sp.csr_array) -> sp.csr_array:
    def idf() -> np.ndarray:
        return 1 + np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0)), dtype=np.float32)

    if 0 in counts.shape:
        return counts
    return unit_rows(counts.log1p() @ sp.diags_array(context.fitted(f"{key}.idf", idf)))
