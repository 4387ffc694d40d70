"""The fitted interactions, which a model keeps so that a request may send only new ones."""

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.files import Json
from stillgraph.graph.database import Field
from stillgraph.graph.interactions import Interactions

_COLUMNS = ("pairs", "denied", "times", "ratings", "weights")
_SPARSE_PARTS = ("data", "indices", "indptr")


def stored_interactions(rows: Interactions) -> tuple[Json, Arrays]:
    arrays = {name: own for name in _COLUMNS if (own := getattr(rows, name)) is not None}
    for number, field in enumerate(rows.fields):
        x = field.values
        parts = {name: getattr(x, name) for name in _SPARSE_PARTS} if sp.issparse(x) else {}
        arrays |= prefixed(str(number), parts or {"values": np.ascontiguousarray(x)})
    fields = [{"name": f.name, "kind": f.kind, "names": list(f.names)} for f in rows.fields]
    return {"dates": rows.dates, "fields": fields}, arrays


def restored_interactions(content: Json, arrays: Arrays) -> Interactions:
    fields = []
    for number, field in enumerate(content["fields"]):
        parts = under(str(number), arrays)
        if (values := parts.get("values")) is None:
            shape = len(arrays["denied"]), len(field["names"])
            values = sp.csr_array(tuple(parts[name] for name in _SPARSE_PARTS), shape)
        fields.append(Field(**field, values=values))
    columns: Json = {name: arrays.get(name) for name in _COLUMNS}
    return Interactions(**columns, dates=content["dates"], fields=tuple(fields))
