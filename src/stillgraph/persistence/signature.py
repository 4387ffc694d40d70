"""What a request to a saved model holds and what the answer holds."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.encoding import Column, Encoding
from stillgraph.data.own.options import Options
from stillgraph.files import Json
from stillgraph.graph.series import SERIES
from stillgraph.graph.structure import Graph
from stillgraph.persistence.forecast_signature import forecast_example, forecast_outputs

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

ANY_NODE = "<the id of a fitted node>"  # the example names no real one
_NEW = ("new node", "another new node")


def request_form(graphs: Sequence[Graph], node: str | None = None) -> Json:
    """What a model stores about its input. `node` is the id of a node that it keeps."""
    width = graphs[0].features
    if width == 1 and all(graph.x.min() == graph.x.max() == 1 for graph in graphs):
        width = 0  # a column of ones stands for no features
    return {"width": width, "weighted": any(g.weights is not None for g in graphs), "node": node}


def request_encoding(fitted: Encoding | None, level: str, width: int, weighted: bool) -> Encoding:
    """A model that was fitted on arrays takes each node's row of features, unscaled, under `x`."""
    columns = tuple(Column(f"x {i}", fill=np.nan) for i in range(width))
    return fitted or Encoding(level, Options(), columns, weighted, ends=("source", "target"))


def end_names(encoding: Encoding) -> tuple[str, ...]:
    options = encoding.options
    return encoding.ends or (options.source or "source", options.target or "target")


def side_columns(encoding: Encoding) -> list[tuple[str, tuple[Column, ...]]]:
    """The column of ids and the features, for each side that has ids of its own or for all."""
    if encoding.task != "link" or not encoding.names:
        return [(encoding.options.id or "id", encoding.columns)]
    return [(name, encoding.columns_of_side(side)) for side, name in enumerate(encoding.names)]


def weight_name(encoding: Encoding) -> str:
    return encoding.options.weight or "weight"


def example(content: Json) -> Json:
    """A request that the model answers. Its values are means and first categories."""
    if content["task"] == SERIES:
        return forecast_example(content, _cells)
    encoding = _encoding(content)
    if encoding.database is not None:
        return _example_of_rows(content["request"], encoding.database, encoding.ends)
    if smiles := encoding.options.smiles:
        return {"graphs": [{"id": "ethanol", smiles: "CCO"}]}
    (name, columns), (source, target) = side_columns(encoding)[0], end_names(encoding)
    known = (content["request"] or {}).get("node")
    owner = (
        {encoding.options.graph_id or "graph_id": "a graph"} if content["task"] == "graph" else {}
    )
    edge = {source: _NEW[0], target: ANY_NODE if known else _NEW[1]} | _cells(encoding.edge_columns)
    edge |= {weight_name(encoding): 1.0} if encoding.weighted else {}
    edge = _link_cells(content, encoding) | edge
    nodes = [{name: new} | owner | _cells(columns) for new in _NEW[: 1 if known else 2]]
    prefix = "new_" if known else ""
    return {f"{prefix}nodes": nodes, f"{prefix}edges": [edge]}


def signature(content: Json) -> "ModelSignature":
    from mlflow.models import ModelSignature  # fitting imports this module, and needs no MLflow
    from mlflow.types.schema import Array, ColSpec, Object, ParamSchema, ParamSpec, Property, Schema

    def cell(name: str, value: object) -> Property:
        kind = Array("double") if isinstance(value, list) else _type(value)
        return Property(name, kind, required=False)

    def table(row: Json) -> Array:
        return Array(Object([cell(*item) for item in row.items()]))

    layout = _encoding(content).database
    if layout is None or layout.of_edge_files:
        inputs = [ColSpec(table(row), name, False) for name, row in _tables(content).items()]
    else:
        rows = content["request"]["rows"].items()
        tables = [Property(name, table(row), required=False) for name, row in rows if row]
        inputs = [ColSpec(Object(tables), "new_rows", required=False)]
    if ids := {"link": "sources", "node": "ids", "row": "ids", SERIES: "ids"}.get(content["task"]):
        inputs.append(ColSpec(Array("string"), ids, required=False))
    always, sometimes = _outputs(content)
    if layout is not None and (own := layout.table(layout.target)).key is None:
        telling = filter(None, [*dict(own.refers), own.time])
        sometimes = dict.fromkeys(telling, "string") | sometimes
    outputs = [
        ColSpec(kind, name, required=name in always)
        for name, kind in (always | sometimes | {"notes": "string"}).items()
    ]
    kinds = {"top": "long"} if content["task"] == "link" else {"coverage": "double"}
    if content["task"] not in ("link", SERIES):
        kinds["explain"] = "boolean"
        reason = dict.fromkeys(("output", "kind", "name", "value"), "") | {"effect": 0.0}
        outputs.append(ColSpec(table(reason), "reasons", required=False))
    params = ParamSchema([ParamSpec(name, kind, default=None) for name, kind in kinds.items()])
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), params)


def _example_of_rows(form: Json, layout: DatabaseLayout, ends: tuple[str, ...]) -> Json:
    rows = form["rows"]
    outcomes = {field.name for field in layout.table(layout.target).fields if field.outcome}
    predicted = {name: cell for name, cell in rows[layout.target].items() if name not in outcomes}
    if not layout.of_edge_files:
        return {"new_rows": {layout.target: [predicted]}}
    names = _NEW[:1] if form["node"] else _NEW
    nodes = [predicted | {layout.table("nodes").key: name} for name in names]
    edge = rows["edges"] | {ends[0]: _NEW[0], ends[1]: ANY_NODE if form["node"] else _NEW[1]}
    prefix = "new_" if form["node"] else ""
    return {f"{prefix}nodes": nodes, f"{prefix}edges": [edge]}


def _tables(content: Json) -> dict[str, Json]:
    """A row of each table that a request may hold."""
    encoding, shown = _encoding(content), example(content)
    tables = {name.removeprefix("new_"): rows[0] for name, rows in shown.items()}
    if len(sides := side_columns(encoding)) > 1:
        ids = {name: "" for name, _ in sides}
        tables["nodes"] = ids | _cells(sides[0][1]) | _cells(sides[1][1])
    if "new_nodes" in shown:
        tables |= {f"new_{name}": row for name, row in tables.items()}
    if content["task"] == "link":
        tables["pairs"] = dict.fromkeys(end_names(encoding), "") | _time_cell(content, encoding)
    return tables


def _link_cells(content: Json, encoding: Encoding) -> Json:
    """The time, the rating and the fields of a link."""
    roles = encoding.links.roles if encoding.links else {}
    values: Json = {"number": 1.0, "boolean": True}
    return {name: values.get(role, "") for name, role in roles.items()} | _time_cell(
        content, encoding
    )


def _time_cell(content: Json, encoding: Encoding) -> Json:
    if (time := (content["request"] or {}).get("time")) is None:
        return {}
    return {(encoding.links and encoding.links.time) or "time": time}


def _encoding(content: Json) -> Encoding:
    fitted, form = content["encoding"], content["request"] or {}
    described = (content["task"], form.get("width", 0), form.get("weighted", False))
    return request_encoding(fitted and Encoding.from_json(fitted), *described)


def _outputs(content: Json) -> tuple[dict[str, str], dict[str, str]]:
    """The types of the columns that every answer has, and of those that depend on the request."""
    if content["task"] == SERIES:
        return forecast_outputs(content)
    if content["task"] == "link":
        always = {"source": "string", "target": "string", "score": "double"}
        return always, {"rank": "long", "time": "string", "linked": "boolean"}
    names, problem = content["classes"], content["problem"]

    def each(prefix: str, kind: str = "double") -> dict[str, str]:
        return {f"{prefix}_{name}": kind for name in names}

    if problem == "regression":
        prediction, lower, upper = (
            {prefix: "double"} | (each(prefix) if len(names) > 1 else {})
            for prefix in ("prediction", "lower", "upper")
        )
        return {"id": "string"} | prediction, lower | upper | {"cause": "string"}
    if problem == "multilabel":
        decided = {"prediction": "string"} | each("prediction", "long")
        return {"id": "string"} | decided | each("score"), each("probability") | {"cause": "string"}
    always = {"id": "string", "prediction": _type(names[0])} | each("score")
    return always, each("probability") | {"set": "string", "cause": "string"}


def _cells(columns: tuple[Column, ...]) -> Json:
    """A value for each column. Those that one vector was spread over become that vector again."""
    cells: Json = {}
    for name, group in groupby(columns, lambda column: re.sub(r" \d+$", "", column.name)):
        own = {column.name: _cell(column) for column in group}
        numbers = all(isinstance(value, float) for value in own.values())
        spread = numbers and list(own) == [f"{name} {i}" for i in range(len(own))]
        cells |= {name: list(own.values())} if spread else own
    return cells


def _cell(column: Column) -> str | float:
    if column.categories:
        return " ".join(column.categories[: 5 if column.kind == "words" else 1])
    if column.kind == "dates":
        return (datetime.fromtimestamp(0, UTC) + timedelta(column.fill)).date().isoformat()
    return float(np.nan_to_num(column.fill))


def _type(value: object) -> str:
    return {bool: "boolean", int: "long", float: "double"}.get(type(value), "string")
