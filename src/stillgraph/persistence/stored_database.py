"""The fitted database as arrays, so that a request may send only what is new."""

import json
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.arrays import Arrays, joined, under
from stillgraph.files import Json
from stillgraph.graph.database import BAGS, Database, Entities, Field, Reference

_MOST_BYTES = 2**28
_SETTINGS = ("target", "dates", "delay", "horizon")
_SPARSE_PARTS = ("data", "indices", "indptr")


def stored_database(database: Database) -> tuple[Json | None, Arrays]:
    """Its layout and its arrays, or nothing if it is too large."""
    tables = database.tables
    arrays = joined("tables", list(map(_table_arrays, tables.values())))
    arrays["labels"] = database.labels
    if sum(array.nbytes for array in arrays.values()) > _MOST_BYTES:
        return None, {}
    layout = {name: getattr(database, name) for name in _SETTINGS}
    layout["label_names"] = database.label_names
    layout["tables"] = [{"name": name} | _table_layout(table) for name, table in tables.items()]
    return layout, arrays


def restored_database(layout: Json, arrays: Arrays) -> Database:
    tables = {
        table["name"]: _table(table, under(f"tables.{number}", arrays))
        for number, table in enumerate(layout["tables"])
    }
    settings = {name: layout[name] for name in _SETTINGS}
    names = tuple(layout["label_names"])
    return Database.of(tables, labels=arrays["labels"], label_names=names, **settings)


def _table_layout(table: Entities) -> Json:
    return {
        "count": table.count,
        "precision": table.precision,
        "fields": [[field.name, field.kind, field.outcome] for field in table.fields],
        "references": [[reference.column, reference.table] for reference in table.references],
    }


def _table_arrays(table: Entities) -> Arrays:
    arrays = joined("fields", list(map(_field_arrays, table.fields)))
    arrays |= {f"references.{i}": reference.rows for i, reference in enumerate(table.references)}
    if table.keys is not None:
        arrays["keys"] = _as_bytes(table.keys.tolist())
    if table.times is not None:
        arrays["times"] = table.times
    return arrays


def _field_arrays(field: Field) -> Arrays:
    if field.kind not in BAGS:
        return {"values": field.values}
    parts = {name: getattr(field.values, name) for name in _SPARSE_PARTS}
    return parts | {"names": _as_bytes(field.names)}


def _table(layout: Json, arrays: Arrays) -> Entities:
    count = layout["count"]
    fields = tuple(
        _field(name, kind, outcome, count, under(f"fields.{number}", arrays))
        for number, (name, kind, outcome) in enumerate(layout["fields"])
    )
    references = tuple(
        Reference(column, table, arrays[f"references.{number}"])
        for number, (column, table) in enumerate(layout["references"])
    )
    keys = np.array(_texts(arrays["keys"]), object) if "keys" in arrays else None
    return Entities(count, fields, references, keys, arrays.get("times"), layout["precision"])


def _field(name: str, kind: str, outcome: bool, rows: int, arrays: Arrays) -> Field:
    if kind not in BAGS:
        return Field(name, kind, arrays["values"], outcome=outcome)
    names = _texts(arrays["names"])
    values = sp.csr_array(tuple(arrays[part] for part in _SPARSE_PARTS), (rows, len(names)))
    return Field(name, kind, values, names, outcome)


def _as_bytes(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer(json.dumps(list(texts)).encode(), np.uint8)


def _texts(array: np.ndarray) -> list[str]:
    return json.loads(array.tobytes())
