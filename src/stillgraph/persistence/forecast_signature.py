"""What a request to a saved forecaster holds, and what the answer holds."""

from collections.abc import Callable

import numpy as np

from stillgraph.data.own.encoding import Column, Encoding
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.files import Json

_NODES = ("a node", "another node")


def forecast_example(content: Json, cells: Callable[[tuple[Column, ...]], Json]) -> Json:
    """Two steps of two nodes. `cells` gives values for the static columns."""
    encoding = Encoding.from_json(content["encoding"])
    layout, options = SeriesLayout.from_json(content["layout"]), encoding.options
    times = layout.clock.shown(np.arange(2)).tolist()
    names = _NODES
    rows: list[Json] = [dict.fromkeys(_NODES, 1.0)]
    if options.label_names:
        row = dict.fromkeys((*encoding.names, *layout.covariates), 1.0) | cells(encoding.columns)
        rows = [{options.id: name} | row for name in _NODES] if options.id else [row]
        names = _NODES if options.id else (encoding.names[0],) * 2
    request = {"nodes": [{layout.time: time} | row for time in times for row in rows]}
    if encoding.ends:
        edge: Json = dict(zip(encoding.ends, names, strict=True))
        edge |= {options.weight or "weight": 1.0} if encoding.weighted else {}
        request["edges"] = [edge | ({layout.edge_time: times[0]} if layout.edge_time else {})]
    return request


def forecast_outputs(content: Json) -> tuple[dict[str, str], dict[str, str]]:
    """The types of the columns that every answer has, and of those that depend on the request."""
    encoding = Encoding.from_json(content["encoding"])
    (time,) = SeriesLayout.from_json(content["layout"]).clock.shown(np.arange(1)).tolist()
    prediction, lower, upper = (
        dict.fromkeys(column_names(prefix, encoding), "double")
        for prefix in ("prediction", "lower", "upper")
    )
    kind = {int: "long", float: "double"}.get(type(time), "string")
    return {"id": "string", "time": kind} | prediction, lower | upper


def column_names(prefix: str, encoding: Encoding) -> list[str]:
    return [f"{prefix}_{name}" for name in encoding.names] if encoding.names[1:] else [prefix]
