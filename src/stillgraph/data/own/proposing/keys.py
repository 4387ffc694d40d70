"""Which column identifies the rows of each table."""

from stillgraph.data.own.kinds import column_role
from stillgraph.data.own.proposing import names
from stillgraph.data.own.proposing.draft import Draft


def propose_keys(drafts: list[Draft]) -> None:
    """For the tables that have none yet."""
    for draft in drafts:
        draft.key = draft.key or _first_unique(draft, _own_ids(draft))
    # Of two tables with the same id, the longer one has the key, and the other refers to it.
    for draft in sorted(drafts, key=lambda draft: -len(draft.table)):
        draft.key = draft.key or _first_unique(draft, _other_candidates(draft, drafts))


def _own_ids(draft: Draft) -> list[str]:
    free = draft.free_columns()
    plain = [column for column in free if names.words(column) == ("id",)]
    return plain + [column for column in free if names.is_id_of(column, draft.name)]


def _other_candidates(draft: Draft, drafts: list[Draft]) -> list[str]:
    """Ids that belong to no other table, and then the column that has the table's name."""
    others = [other for other in drafts if other is not draft and other.key]
    free = draft.free_columns()
    ids = [
        column
        for column in free
        if (names.is_like_an_id(column) or names.ends_in_id_of(column, draft.name))
        and not any(names_the_key(column, other) for other in others)
    ]
    named = [column for column in free if names.ends_in_name_of(column, draft.name)]
    return ids + [column for column in named if not _is_content(draft, column)]


def _is_content(draft: Draft, column: str) -> bool:
    """The `review` of reviews and the `price` of prices may never repeat, but are no keys."""
    number = draft.table.require(column)
    if (values := draft.table.floats(number)) is not None:
        return bool((values % 1).any())
    return column_role(draft.table, number, None).role in ("text", "date", "number")


def names_the_key(column: str, other: Draft) -> bool:
    """Whether the column is named as the ids of that table are."""
    if names.ends_in_id_of(column, other.name):
        return True
    key = str(other.key)
    return names.is_like_an_id(key) and not names.is_generic(key) and names.ends_in(column, key)


def _first_unique(draft: Draft, columns: list[str]) -> str | None:
    return next(filter(draft.is_unique, columns), None)
