"""Which columns refer to other tables. That takes evidence from both the name and the values."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.proposing import names
from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.proposing.keys import names_the_key
from stillgraph.data.own.table import listing

_LEAST_FOUND = 0.9  # the share of a column's values that must be keys
_LEAST_REACH = 0.5
# Words for a row of the same table, and for a party whose table the name leaves open.
_RELATIVES = {
    "parent", "manager", "supervisor", "boss", "reports", "reply", "previous", "prev", "next",
    "referrer", "referred", "mother", "father",
}  # fmt: skip
_PARTIES = {
    "sender", "receiver", "recipient", "buyer", "seller", "payer", "payee", "caller", "callee",
    "follower", "followee", "followed", "friend", "owner", "author", "creator", "assignee",
    "reviewer", "winner", "loser", "citing", "cited", "child", "source", "target", "src", "dst",
    "origin", "destination", "from", "to", "by",
}  # fmt: skip


class _Named(IntEnum):
    """How much a column's name says about a table."""

    AS_AN_ID = 1  # store_id
    AS_A_PARTY = 2  # sender_id
    AS_A_RELATIVE = 3  # parent_id, of its own table
    AS_THE_TABLE = 4  # team
    AS_THE_KEY = 5  # home_team_id
    EXACTLY = 6  # team_id


@dataclass(frozen=True)
class _Match:
    table: str
    named: _Named
    found: float  # the share of the column's values that are keys
    used: float  # the share of the keys that the column uses
    reach: float  # the place of the last of those among the sorted keys, as a share
    numbered: bool  # whether the keys count the rows, so that any small number is among them

    @property
    def is_possible(self) -> bool:
        """Counts and codes stay among the first keys, while references spread over all."""
        if self.named >= _Named.AS_THE_KEY:
            return self.found >= _LEAST_FOUND
        spread = self.reach >= _LEAST_REACH or self.named == _Named.AS_A_RELATIVE
        least = _LEAST_FOUND if self.named > _Named.AS_AN_ID else 1
        return self.found >= least and spread

    @property
    def is_likely(self) -> bool:
        return self.is_possible and not (self.named == _Named.AS_AN_ID and self.numbered)


def propose_references(drafts: list[Draft]) -> None:
    """For the columns that have no role yet."""
    keys = {draft: _sorted_keys(draft.ids(draft.key)) for draft in drafts if draft.key}
    for draft in drafts:
        for column in [*draft.free_columns(), *_borrowed_key(draft, drafts)]:
            named = {other: how for other in keys if (how := _named(column, draft, other))}
            if not named or (counts := _value_counts(draft, column)).empty:
                continue
            matches = [_match(counts, keys[other], other.name, named[other]) for other in named]
            _settle(draft, column, matches)
    by_name = {draft.name: draft for draft in drafts}
    for draft in drafts:
        for column, table in draft.refers.items():
            _comment_on_dangling(draft, column, keys[by_name[table]], table)


def _borrowed_key(draft: Draft, drafts: list[Draft]) -> list[str]:
    """A table that extends another one has that one's key."""
    key = draft.key
    if key is None or key in draft.refers or names.is_id_of(key, draft.name):
        return []
    return [key] if any(names.is_id_of(key, other.name) for other in drafts) else []


def _value_counts(draft: Draft, column: str) -> pd.Series:
    """Without words such as NULL, which are no evidence either way."""
    counts = draft.ids(column).value_counts()
    return counts.loc[[value.lower() not in MISSING for value in counts.index]]


def _named(column: str, draft: Draft, other: Draft) -> _Named | None:
    words = names.unnumbered(column)
    if names.is_id_of(column, other.name):
        return None if other is draft else _Named.EXACTLY
    if names_the_key(column, other):
        return _Named.AS_THE_KEY
    role = set(words[-2:-1] if names.is_like_an_id(column) else words[-1:])
    if other is draft:
        related = role & _RELATIVES or ("to" in words and set(words) & _RELATIVES)
        return _Named.AS_A_RELATIVE if related else None
    if names.ends_in_name_of(column, other.name):
        return _Named.AS_THE_TABLE
    # A column that is named just `target` is more often a label than the end of an edge.
    is_label = words == ("target",) and draft.table.find(None, ["source"]) is None
    if role & (_PARTIES | _RELATIVES) and not is_label:
        return _Named.AS_A_PARTY
    if names.is_generic(column):
        return None
    if names.words(column) == names.words(str(other.key)):
        return _Named.AS_THE_TABLE
    return _Named.AS_AN_ID if names.is_like_an_id(column) else None


def _sorted_keys(ids: pd.Series) -> pd.Series:
    """Each key's number, or NaN if it is text."""
    keys = ids.dropna().drop_duplicates()
    return pd.Series(pd.to_numeric(keys, errors="coerce").to_numpy(float), keys).sort_values()


def _match(counts: pd.Series, keys: pd.Series, table: str, named: _Named) -> _Match:
    places = keys.index.get_indexer(counts.index)
    known, total = places >= 0, max(len(keys), 1)
    numeric = len(keys) > 0 and keys.notna().all()
    return _Match(
        table,
        named,
        found=np.average(known, weights=counts),
        used=known.sum() / total,
        reach=(places.max() + 1) / total if numeric else 1,
        numbered=bool(numeric and keys.iloc[0] < total),
    )


def _settle(draft: Draft, column: str, matches: list[_Match]) -> None:
    """Only the tables that the name suits best are candidates, unless it is that of a role."""
    best_named = max(match.named for match in matches)
    if best_named >= _Named.AS_THE_KEY:
        matches = [match for match in matches if match.named == best_named]
    matches.sort(key=lambda match: (match.named, match.found, match.used), reverse=True)
    if likely := [match for match in matches if match.is_likely]:
        draft.refers[column] = likely[0].table
        if rivals := [match.table for match in likely[1:] if match.named == likely[0].named]:
            draft.comments.append(f"{column!r} might refer to {listing(rivals)} instead.")
    elif best_named >= _Named.AS_THE_KEY:
        draft.comments.append(
            f"{column!r} is named like a reference to {matches[0].table!r}, but only "
            f"{matches[0].found:.0%} of its values are keys there."
        )
    elif possible := [match.table for match in matches if match.is_possible]:
        draft.comments.append(f"If {column!r} refers to {listing(possible)}, add it to `refers`.")


def _comment_on_dangling(draft: Draft, column: str, keys: pd.Series, table: str) -> None:
    values = draft.ids(column).dropna()
    dangling = values[~values.isin(keys.index)]
    if len(dangling):
        draft.comments.append(
            f"{column!r} has {len(dangling):,} value(s) that {table!r} lacks, such as "
            f"{dangling.iloc[0]!r} on {draft.table.place(dangling.index[0])}. Before you fit, add "
            "them there, leave them blank, or remove the reference."
        )
