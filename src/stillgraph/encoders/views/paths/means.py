"""The mean of a table's content along a path. Its name, as `papers > venues: ids`, says all."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.paths.contents import CONTENTS, content_of, contents_of
from stillgraph.encoders.views.paths.steps import Step, paths, steps_from
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database, Described
from stillgraph.graph.hashing import mix
from stillgraph.resources import require_memory

_MOST_VIEWS = 32
_WIDTHS = (32, 1024)
_MOST_WORK = 2**26  # a path's references times its width, unless that is the least already


def is_path_name(name: str) -> bool:
    return name.endswith(tuple(f": {content}" for content in CONTENTS))


def path_names(database: Database) -> list[str]:
    """The names of the means that are worth trying, on the shortest paths."""

    def names() -> Iterator[str]:
        for path in paths(database):
            for content in contents_of(database.tables[path.last.end]):
                # Rows that each belong to one row of the table before only repeat its ids.
                if content != "ids" or path.last.target is not None:
                    yield f"{' > '.join(path.names)}: {content}"

    return list(islice(names(), _MOST_VIEWS))


def path_means(context: Context, name: str) -> np.ndarray:
    """The content is hashed down to the view's width, and averaged back along the path, step by
    step. So the work is linear in the references, however many rows share a hub."""
    steps, content = _resolved(context, name)
    given = cast(Described, context.given)
    reached, matrices = given.rows, []
    for step in steps:
        means, reached = step.means(given.database, reached)
        matrices.append(means)
    width, most = path_width(context, name), max(sum(means.shape) for means in matrices)
    require_memory(4 * most * width, f"the view {name!r}", "leave out paths")
    values = _narrowed(_content(context, steps[-1].end, content)[reached], width)
    for means in reversed(matrices):
        values = means @ values
    return values if content == "columns" else unit_rows(values)


def path_width(context: Context, name: str) -> int:
    """Paths over more references are narrower."""

    def measure() -> np.ndarray:
        steps, content = _resolved(context, name)
        tables = cast(Described, context.given).database.tables
        references = sum(tables[step.via].count for step in steps)
        affordable = np.clip(_MOST_WORK // max(references, 1), *_WIDTHS)
        names = _content(context, steps[-1].end, content).shape[1]
        return np.array([min(affordable, context.width, max(names, 1))])

    return int(context.fitted(f"paths.{name}.width", measure)[0])


def _resolved(context: Context, name: str) -> tuple[list[Step], str]:
    """The steps and the content that a name stands for in this input's database."""
    if not isinstance(given := context.given, Described) or given.times is not None:
        raise StillgraphError(
            f"the view {name!r} needs a database whose predicted rows have no times; give one, or "
            "choose other views"
        )
    path, _, content = name.rpartition(": ")
    missing = f"the database has nothing for the view {name!r}; give the tables that were fitted"
    table, steps = given.database.target, []
    for part in path.split(" > "):
        if (step := steps_from(given.database, table).get(part)) is None:
            raise StillgraphError(f"{missing}, since no reference leads from {table!r} to {part!r}")
        steps.append(step)
        table = step.end
    if content not in contents_of(given.database.tables[table]):
        raise StillgraphError(f"{missing}, since {table!r} gives no {content}")
    return steps, content


def _content(context: Context, table: str, content: str) -> sp.csr_array:
    """Paths that end alike share it."""
    computed = context.shared(_contents)
    if (table, content) not in computed:
        database = cast(Described, context.given).database
        computed[table, content] = content_of(context, database, table, content)
    return computed[table, content]


def _contents(context: Context) -> dict[tuple[str, str], sp.csr_array]:
    return {}


def _narrowed(values: sp.csr_array, width: int) -> np.ndarray:
    """Columns that share a place have random signs, which keeps rows' products, up to noise."""
    signs = 1 - 2 * (mix(values.indices.astype(np.uint64)) >> np.uint64(63)).astype(np.float32)
    cells = signs * values.data, values.indices % width, values.indptr
    return sp.csr_array(cells, (values.shape[0], width)).toarray()
