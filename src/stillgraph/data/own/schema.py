"""From a schema to the arguments that say the same, so that both take one path."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.kinds import Role
from stillgraph.data.own.options import DECLARING, SOURCES, TARGETS, WEIGHTS, Options
from stillgraph.data.own.roles import columns_named
from stillgraph.data.own.schema_file import (
    SplitForm,
    TableForm,
    checked_form,
    load_form,
)
from stillgraph.data.own.table import key, keys, listing
from stillgraph.errors import StillgraphError
from stillgraph.files import Json

FILES = ("edges", "nodes", "graphs")
SPLIT_COLUMNS = ("split_column", "time_column", "group_column", "edge_time_column")
_SPLIT_FLAGS = (*SPLIT_COLUMNS[:3], "random_split")
# The option that lists the columns of each role, and the one that names a role's single column.
_LISTING = {role: flag for flag, role in DECLARING.items()} | {
    "boolean": "numeric",
    "date": "numeric",
}
_NAMING = {"key": "id", "graph": "graph_id"} | {
    r: r for r in ("source", "target", "weight", "smiles")
}
_READ = (
    "stillgraph reads a table of edges, with one of nodes and one of graphs, or for links one for "
    "each end; or one table of molecules"
)


@dataclass(frozen=True)
class Schema:
    """What a schema declares, so that a reading can be held to it."""

    database: DatabaseSchema  # its tables, whether or not they are read as one
    roles: tuple[Role, ...]
    split: tuple[str, str | None] | None  # its kind and column, if `fit` is to find it
    time: str | None  # the column of the labelled nodes' or graphs' times

    @property
    def path(self) -> str:
        return self.database.source

    def files_for(self, encoding: Encoding | None) -> Json:
        """What replaces the edges, nodes and graphs, if a model read such tables as a database."""
        if encoding is None or encoding.database is None or encoding.database.of_edge_files:
            return {}
        return {"edges": self.database, "nodes": None, "graphs": None}

    def check(self, encoding: Encoding, *, fitted: bool = False) -> None:
        """A model that was `fitted` before need not know every column of later tables."""
        if self.files_for(encoding):  # the reading of a database holds each column to its role
            return
        found = {(r.table, name): r.role for r in encoding.roles for name in keys(r.column)}
        found |= {(r.table, r.column): r.role for r in encoding.roles}
        for own in self.roles:
            role = found.get((own.table, own.column), found.get((own.table, key(own.column))))
            if role is None and (fitted or own.role in ("vector", "smiles", "ignore")):
                continue
            if role is None:
                raise StillgraphError(
                    f"{self.path}: the {own.table} have no column {own.column!r}; correct its name"
                )
            if len({role, own.role}) > 1 and {role, own.role} != {"number", "boolean"}:
                cause = "the model was fitted with it as" if fitted else "it can only be read as"
                raise StillgraphError(
                    f"{self.path} declares {own.column!r} of the {own.table} as {own.role}, but "
                    f"{cause} {role}; declare that, or rename it if two tables have that name"
                )

    def check_split(self, description: Json) -> None:
        by = "column" if description["by"] == "split" else description["by"]
        timed = self.time is None or key(self.time) == key(description.get("time", "none"))
        if self.split is not None and (self.split != (by, description.get("column")) or not timed):
            raise StillgraphError(
                f"{self.path} has another split than the default one, which is by "
                f"{description.get('column', by)}; remove `default` from its split, or change `by`"
            )


def with_schema(given: Json, *, fitted: bool = False) -> Json:
    """The arguments, with those that are not given taken from the file or mapping under `schema`.

    For a model that was `fitted` before, `Schema.files_for` has the last word on the files.
    """
    if (schema := given.get("schema")) is None:
        return given
    if isinstance(schema, Mapping):
        form = checked_form(schema, "the schema")
        database = DatabaseSchema("the schema", form.tables)
    else:
        form = load_form(Path(schema))
        database = DatabaseSchema(str(Path(schema)), form.tables, Path(schema).parent)
    flags = {name: value for name, value in given.items() if not _is_unset(value)}
    settings = form.model_dump(exclude={"tables", "split"}, exclude_defaults=True)
    of_links = (settings | flags).get("problem") == "links"
    try:
        parts = _graph_parts(database, settings | flags, fitted)
        roles = _unless_flagged([r for part in parts for r in _roles(part, parts[part])], flags)
        split, expected = _split(form.split, parts, of_links, flags)
    except StillgraphError as error:
        raise StillgraphError(f"{database}: {error}") from None
    own: Json = {"edges": database, "nodes": None, "graphs": None}
    if parts:
        own = _files(parts, database.folder) | _options(roles, of_links)
        own |= {"bipartite": True} if parts.keys() - set(FILES) else {}
        own["outcomes"] = [name for table in parts.values() for name in table.outcomes]
        settings["table"] = flags["table"] = None  # it can only be the one that has the labels
    for name in (*DECLARING, "outcomes"):
        own[name] = [*own.get(name, ()), *_names(flags.pop(name, ())), *split.pop(name, ())]
    flags = {
        name: value for name, value in flags.items() if value is not False or name == "bipartite"
    }
    labelled = None if of_links else _labelled(parts)
    declared = Schema(database, tuple(roles), expected, labelled.time if labelled else None)
    return given | own | split | settings | flags | {"schema": declared}


def without_split(given: Json) -> Json:
    """For a reading that is not split. The columns that would decide the split are no features.

    The times stay.
    """
    if (schema := given.get("schema")) is None:
        return given
    dropped = {"split_column", "group_column", "random_split", "split_per_source"}
    given = given | {"time_column": given.get("time_column") or schema.time}
    columns = {*(given.get(name) for name in SPLIT_COLUMNS), *(schema.split or ())[1:]}
    ignore = [*given["ignore"], *sorted(map(str, columns - {None, "none"}))]
    return {name: given[name] for name in given if name not in dropped} | {"ignore": ignore}


def _graph_parts(database: DatabaseSchema, flags: Json, fitted: bool) -> dict[str, TableForm]:
    """The tables as the files of a graph, or none if they are to be read as a database."""
    if flags.get("problem") == "links":
        return _parts(database.forms)
    try:
        parts = _parts(database.forms)
    except StillgraphError:
        return {}
    if any(table.time_from for table in database.forms.values()):
        return {}
    if len(database.forms) == 1:
        ((name, table),) = database.forms.items()
        of_a_graph = name in FILES or table.having("smiles") or table.having("source")
        # A model of links takes dated edges with no flag, and `files_for` settles a database's.
        of_rows = not fitted and "smiles" not in flags and (table.time or table.having("label"))
        if not of_a_graph and (table.refers or table.key or "table" in flags or of_rows):
            return {}
    if fitted or len(database.forms) == 1:
        return parts
    if parts.keys() - set(FILES):  # two kinds of node
        return {}
    return parts if _labels_suit(database, _labelled(parts), flags) else {}


def _labelled(parts: dict[str, TableForm]) -> TableForm | None:
    return parts.get("graphs", parts.get("nodes"))


def _labels_suit(database: DatabaseSchema, labelled: TableForm | None, flags: Json) -> bool:
    """Whether the labels are in the table that a graph's files have them in."""
    name = next((name for name, table in database.forms.items() if table is labelled), None)
    declaring = [name for name, table in database.forms.items() if table.having("label")]
    if "table" in flags:
        return flags["table"] == name
    if declaring and "label" not in flags:
        return name in declaring
    if name is None or name in FILES or "label" not in flags:
        return True
    options = Options(label=next(iter(_names(flags["label"]))).partition(",")[0])
    options = replace(options, encoding=flags.get("encoding", Options.encoding))
    with suppress(StillgraphError):  # it may be a whole graph, such as GraphML
        return bool(columns_named(database.open(name, options), options.label_names[0]))
    return True


def _parts(tables: Mapping[str, TableForm]) -> dict[str, TableForm]:
    """The tables by what they are: edges, nodes, graphs, or the side that an end is named for."""
    if len(tables) == 1:
        ((name, table),) = tables.items()
        return {"graphs" if table.having("smiles") or name == "graphs" else "edges": table}
    named = [name for name in tables if len(tables[name].refers) > 1] or {"edges"} & set(tables)
    if len(named) != 1:
        raise StillgraphError(f"exactly one table must refer to two ends, since {_READ}")
    rest = dict(tables)
    edges = rest.pop(*named)
    owners = {other for table in rest.values() for other in table.refers.values()}
    graphs = next(iter(owners or {"graphs"} & set(rest)), None)
    parts = {"edges": edges} | ({"graphs": rest.pop(graphs)} if graphs in rest else {})
    ends = {column: other for column, other in edges.refers.items() if other != graphs}
    referred = set(ends.values())
    if len(rest) == len(ends) == 2 and referred == set(rest) and not owners:
        return parts | {column: rest[other] for column, other in ends.items()}
    if len(rest) > 1 or len(owners) > 1 or len(ends) not in (0, 2) or referred - set(rest):
        raise StillgraphError(f"{listing(list(tables))} cannot be read together: {_READ}")
    marks = {column: "graph" for column in edges.refers if column not in ends}
    parts["edges"] = edges.model_copy(update={"refers": ends, "columns": edges.columns | marks})
    return parts | dict(zip(["nodes"], rest.values(), strict=False))


def _roles(part: str, table: TableForm) -> list[Role]:
    pairs: list[tuple[str, str]] = list(table.columns.items())
    pairs += [(name, "ignore") for name in table.ignore]
    if table.key is not None:
        pairs.append((table.key, "ignore" if part == "edges" else "key"))
    if part == "nodes":
        pairs += [(name, "graph") for name in table.refers]
    if part == "edges":
        free = [name for name in table.refers if name not in table.columns]
        free.sort(key=lambda name: (key(name) in TARGETS) - (key(name) in SOURCES))
        pairs += zip(free, [r for r in ("source", "target") if not table.having(r)], strict=False)
    seen: dict[str, str] = {}
    for name, role in pairs:
        if (first := seen.setdefault(name, role)) != role:
            raise StillgraphError(
                f"{name!r} is declared as {first} and as {role}; give it one role"
            )
        if role in _NAMING and sum(other == role for _, other in pairs) > 1:
            raise StillgraphError(f"several columns of the {part} are the {role}; choose one")
    return [Role(name, role, part) for name, role in pairs]


def _unless_flagged(roles: list[Role], flags: Json) -> list[Role]:
    """A flag beats the schema. A label that gives way to another does not become a feature."""
    naming = ("label", "edge_features", *DECLARING, *_NAMING.values(), *SPLIT_COLUMNS)
    named = {key(name) for flag in naming for name in _names(flags.get(flag, ()))}
    kept = []
    for own in roles:
        if keys(own.column) & named or _NAMING.get(own.role) in flags:
            continue
        if own.table == "edges" and own.role in _LISTING and "edge_features" in flags:
            continue
        displaced = own.role == "label" and "label" in flags
        kept.append(replace(own, role="ignore") if displaced else own)
    return kept


def _options(roles: list[Role], of_links: bool) -> Json:
    options: Json = {"label": [own.column for own in roles if own.role == "label"] or None}
    naming = {own.role: own.column for own in roles if own.table in ("nodes", "edges")}
    for own in (own for own in roles if own.table == "graphs"):
        naming.setdefault("graph" if own.role == "key" else own.role, own.column)
    for role in naming.keys() & _NAMING.keys():
        # Readers of files that have no header, such as matrices, supply these usual names.
        usual = role != "smiles" and naming[role] == _NAMING[role]
        options[_NAMING[role]] = None if usual else naming[role]
    of_edges = [own for own in roles if own.table == "edges" and own.role in _LISTING]
    if "weight" not in options and any(keys(r.column) & {*WEIGHTS, "column3"} for r in of_edges):
        options["weight"] = "none"
    listed = [own for own in roles if own.role in _LISTING]
    flags: dict[str, set[str]] = {}
    for own in listed:
        flags.setdefault(key(own.column), set()).add(_LISTING[own.role])
    # An option reaches every table, so where two disagree on a name, the values must settle it.
    for own in listed:
        if len(flags[key(own.column)]) == 1:
            options.setdefault(_LISTING[own.role], []).append(own.column)
    if not of_links and any(len(flags[key(own.column)]) > 1 for own in of_edges):
        options["edge_features"] = [r.column for r in of_edges if r.role != "ignore"] or ["none"]
    return options


def _split(
    split: SplitForm | None, parts: dict[str, TableForm], of_links: bool, flags: Json
) -> tuple[Json, tuple[str, str | None] | None]:
    """The options for the split, and the split that `fit` is to find if none of them names it."""
    edges, flagged = parts.get("edges"), any(flags.get(name) for name in _SPLIT_FLAGS)
    edge_time = edges.time if edges else None
    labelled = edges if of_links else _labelled(parts)
    time = labelled.time if labelled else None
    by = split.by if split else "time" if time not in (None, "none") else None
    column = split.column if split else None
    column = column or (time if by == "time" else None)
    if column is None and by in ("column", "group", *(["time"] if parts else [])):
        raise StillgraphError(f"the split by {by} needs a `column`, or a table's `time`; add one")
    options: Json = {}
    expected = None
    if flagged or by is None:
        by = None
    elif (split and split.default) or by in ("copies", "scaffold", "molecule"):
        expected = (by, column)
    elif by == "random":
        options["random_split"] = True
    else:
        options["split_column" if by == "column" else f"{by}_column"] = column
    kept = {None, "none", column if by else None}
    if time is not None and not (of_links and (flags | options).get("random_split")):
        kept.add(time)
        if not expected or time == "none":  # or else `fit` is to find that column too
            options.setdefault("time_column", time)
    dating = flags.get("time_column", column if by == "time" else time)
    if not of_links and dating not in (None, "none"):
        kept.add(edge_time)
        options["edge_time_column"] = edge_time
    unused = {column, *(table.time for table in parts.values())} - kept
    return options | {"ignore": sorted(map(str, unused))}, expected


def _files(parts: dict[str, TableForm], folder: Path) -> Json:
    """A file that holds the edges, and the nodes or graphs as well, is given once."""
    paths = {part: table.sources(folder) for part, table in parts.items()}
    edges, graphs = paths.pop("edges", []), paths.pop("graphs", [])
    if len(edges) > 1 or len(graphs) > 1:
        raise StillgraphError("only a table of nodes may have several files; give the others one")
    nodes = [path for own in paths.values() for path in own if path not in edges]
    return {
        "edges": next(iter(edges), None),
        "nodes": nodes or None,
        "graphs": next((path for path in graphs if path not in edges), None),
    }


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def _names(value: object) -> Iterable[str]:
    return map(str, value if isinstance(value, list | tuple) else [value])
