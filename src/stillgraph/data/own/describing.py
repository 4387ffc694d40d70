"""The schema of a reading, as YAML."""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.kinds import Role
from stillgraph.data.own.options import Options
from stillgraph.files import Json

SETTINGS = ("unlabelled", "encoding", "horizon", "delay")  # of every kind of schema


def schema_text(encoding: Encoding, files: dict[str, list[Path]], split: Json, flags: Json) -> str:
    """`files` are those of each table, `split` describes the split, and `flags` were given."""
    options, content = encoding.options, dict[str, object]()
    tables = {part: _table(part, paths, encoding) for part, paths in files.items()}
    labelled = "edges" if encoding.task == "link" else "graphs" if "graphs" in tables else "nodes"
    if split:
        content["split"] = _split(split, tables, labelled)
    if flags.get("time_column") == "none":
        tables[labelled]["time"] = "none"
    if flags.get("edge_time_column") == "none":
        tables["edges"]["time"] = "none"
    content["problem"] = "links" if encoding.task == "link" else options.problem
    content |= changed_settings(options, ("undirected", "unlisted", *SETTINGS))
    if flags.get("bipartite") is not None:
        content["bipartite"] = flags["bipartite"]
    if split.get("per_source"):
        content["split_per_source"] = True
    filled = {part: {k: v for k, v in table.items() if v} for part, table in tables.items()}
    text = yaml.safe_dump({"tables": filled} | content, sort_keys=False, allow_unicode=True)
    notes = [
        f"# {own.column!r} is ignored, since {own.reason}.\n"
        for own in encoding.roles
        if own.reason and own.column in tables.get(own.table, {}).get("ignore", ())
    ]
    if split.get("default"):
        notes.append("# To choose another split, change `by` and remove `default`.\n")
    return "".join(["# Paths are relative to this file.\n", text, *notes])


def changed_settings(options: Options, names: Iterable[str]) -> Json:
    """Those of these options that differ from their defaults."""
    given = {name: getattr(options, name) for name in names}
    return {name: value for name, value in given.items() if value != getattr(Options, name)}


def _table(part: str, paths: list[Path], encoding: Encoding) -> Json:
    roles, options = [own for own in encoding.roles if own.table == part], encoding.options
    if options.smiles:  # the reader has numbered the molecules, or renamed their ids
        roles = [own for own in roles if own.role != "key"] + [Role(options.smiles, "smiles")]
        roles += [Role(options.graph_id, "key")] if options.graph_id else []
    sides = encoding.task == "link" and encoding.names
    refers = {}
    for own in roles:
        if own.role in ("source", "target", "graph"):
            refers[own.column] = (
                "graphs" if own.role == "graph" else own.column if sides else "nodes"
            )
    names = {own.column for own in roles}
    columns = {}
    for own in roles:
        entry = re.fullmatch(r"(.+) \d+", own.column)
        if own.role == "number" and entry and f"{entry[1]} 0" in names and entry[1] not in names:
            columns[entry[1]] = "vector"
        elif own.role not in ("key", "graph", "ignore"):
            columns[own.column] = own.role
    fields = encoding.database.table(part).fields if encoding.database else ()
    files = [path.as_posix() for path in paths]
    return {
        "file": files if files[1:] else files[0],
        "key": next((own.column for own in roles if own.role == "key"), None),
        "time": None,
        "refers": refers,
        "outcomes": [field.name for field in fields if field.outcome],
        "columns": columns,
        "ignore": [own.column for own in roles if own.role == "ignore"],
    }


def _split(split: Json, tables: dict[str, Json], labelled: str) -> Json:
    """Its columns are ignored as features, and here they get their own role."""
    by = "column" if split["by"] == "split" else split["by"]
    times = {labelled: split["column"] if by == "time" else split.get("time")}
    if "edges" in split:
        times["edges"] = split["edges"]["column"]
    for part, time in times.items():
        own = {time, split.get("column") if part == labelled else None}
        tables[part]["ignore"] = [name for name in tables[part]["ignore"] if name not in own]
        tables[part]["time"] = time
    named = {"column": split["column"]} if by in ("column", "group") else {}
    return {"by": by} | named | ({"default": True} if split.get("default") else {})
