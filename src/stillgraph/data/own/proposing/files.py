"""The files that hold a database's tables, and a name for each table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stillgraph.data.own.content import inner_suffix
from stillgraph.data.own.database.opening import with_nulls_blank
from stillgraph.data.own.frames import is_parquet, sheets_as_text
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.proposing.constraints import table_names
from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.sources import open_table
from stillgraph.data.own.sqlite import SqliteTable, is_sqlite
from stillgraph.outputs import is_ours

_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx")
_HIDDEN = re.compile(r"\.|__|~\$")  # also __MACOSX, and Excel's locks
_ANY_HEADER = Expected(is_header=lambda _: False)  # so the first full row is taken
_PARQUET_PART = re.compile(r"part[\W_\d]|.*=")


def table_files(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """Those that hold tables, and those of the folders that are passed over."""
    tables, others = [], []
    for path in paths:
        if path.is_file() or _is_in_parts(path):
            tables.append(path)
            continue
        inside = list(_files_under(path))
        # Beside files of tables, a SQLite database is rather some tool's own.
        taken = list(filter(_is_table_file, inside)) or list(filter(is_sqlite, inside))
        tables += taken
        others += [own for own in inside if own not in taken]
    return list(dict.fromkeys(tables)), others


def open_drafts(files: list[Path], encoding: str) -> list[Draft]:
    """One for each table, with no roles yet."""
    found = [(file, within) for file in files for within in _tables_within(file)]
    names = _distinct_names(
        [within or _stem(file) for file, within in found],
        [_stem(file) if within else file.parent.name for file, within in found],
    )
    drafts = []
    for name, (file, within) in zip(names, found, strict=True):
        source = SqliteTable(file, str(within)) if is_sqlite(file) else file
        table = with_nulls_blank(open_table(source, within or name, _ANY_HEADER, encoding))
        drafts.append(Draft(name, file, table, within))
    return drafts


def _tables_within(file: Path) -> Sequence[str | None]:
    if is_sqlite(file):
        return table_names(file)
    sheets = list(sheets_as_text(file)) if file.suffix.lower() == ".xlsx" else []
    return sheets if len(sheets) > 1 else [None]


def _files_under(folder: Path) -> Iterator[Path]:
    """Subfolders come last. A folder of Parquet parts is one file, and our own outputs are none."""
    for path in sorted(_shown(folder), key=lambda path: (path.is_dir(), path)):
        if path.is_file() or _is_in_parts(path):
            if not is_ours(path):
                yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "MLmodel").exists():
            yield from _files_under(path)


def _is_table_file(path: Path) -> bool:
    """By its name. A .txt file in a folder is more often a README."""
    return inner_suffix(path) in _SUFFIXES or _is_in_parts(path)


def _stem(path: Path) -> str:
    """`orders` for orders.csv.gz."""
    return path.stem if inner_suffix(path) == path.suffix.lower() else Path(path.stem).stem


def _distinct_names(names: list[str], places: list[str]) -> list[str]:
    """Names that repeat start with their place, and if that is not enough, end with a number."""
    counts = Counter(names)
    found: list[str] = []
    for name, place in zip(names, places, strict=True):
        wanted = f"{place}_{name}" if counts[name] > 1 and place else name
        numbered = (f"{wanted}_{number}" for number in range(2, len(names) + 2))
        found.append(next(own for own in (wanted, *numbered) if own not in found))
    return found


def _shown(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not _HIDDEN.match(path.name)]


def _is_in_parts(path: Path) -> bool:
    if not path.is_dir():
        return False
    inside = [own.name for own in _shown(path) if not own.name.startswith("_")]
    named = inner_suffix(path) in _SUFFIXES or all(map(_PARQUET_PART.match, inside))
    return named and is_parquet(path)
