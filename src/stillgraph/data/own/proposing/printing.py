"""A proposed schema as YAML, with comments on what the user should check."""

import textwrap

import yaml

from stillgraph.data.own.describing import SETTINGS, changed_settings
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.proposing.dating import NO_TIME
from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.table import listing
from stillgraph.files import Json

_WIDTH, _MOST_LISTED = 96, 40
_OPENING = "Paths are relative to this file. Check each key, reference and time."
_OUTCOMES = (
    "Add to each table's `outcomes` every other column that is known only after its row's time, "
    "such as a result or a final status. Otherwise the test will flatter the model."
)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        """Only double quotes keep every kind of line break."""
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def proposal_text(drafts: list[Draft], options: Options, by: SplitBy) -> str:
    parts = [_comment(_OPENING), _comment(_OUTCOMES), "tables:\n"]
    for draft in drafts:
        comments = list(draft.comments)
        if draft.time == NO_TIME:
            comments.append("With no time, all its rows count as known from the start.")
        if others := draft.free_columns():
            comments.append(f"Its other columns are {listing(others, _MOST_LISTED)}.")
        text = _yaml({draft.name: _entry(draft)}) + "".join(_comment(c, "  ") for c in comments)
        parts.append(textwrap.indent(text, "  "))
    settings = _split(by) | changed_settings(options, ("table", "problem", *SETTINGS))
    return "".join(parts) + (_yaml(settings) if settings else "")


def _entry(draft: Draft) -> Json:
    entry = {"file": draft.file.as_posix(), "table": draft.within}
    roles = ("key", "time", "time_from", "refers", "outcomes", "columns", "ignore")
    entry |= {role: getattr(draft, role) for role in roles}
    return {name: value for name, value in entry.items() if value}


def _split(by: SplitBy) -> Json:
    if by.random_split:
        return {"split": {"by": "random"}}
    if by.kind in ("split", "group"):
        return {"split": {"by": "column" if by.kind == "split" else "group", "column": by.column}}
    # As with the flag, a column of parts then decides nothing.
    timed = by.time_column not in (None, NO_TIME)
    return {"split": {"by": "time", "column": by.time_column}} if timed else {}


def _yaml(content: Json) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDTH)


def _comment(text: str, indent: str = "") -> str:
    printable = "".join(own if own.isprintable() else " " for own in text)
    return "".join(f"{indent}# {line}\n" for line in textwrap.wrap(printable, _WIDTH - len(indent)))
