"""What the name of a column says about it, in any case style, and singular or plural."""

import re
from functools import cache

from inflection import pluralize, singularize, underscore

ID_WORDS = ("id", "key", "code", "uuid", "guid", "sku", "pk", "fk")
_NUMBER_WORDS = ("no", "nr", "num", "number", "ref")  # an id only beside a table's name
_TABLE_MARKS = ("tbl", "dim", "fact", "table", "data", "dataset")
_SHORTEST_STEM = 4  # letters, as in cust_id


@cache
def words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", underscore(name).casefold()))


def unnumbered(name: str) -> tuple[str, ...]:
    """Its words without numbers, so that team1_id and team_id_2 read as team_id."""
    return tuple(word for word in words(name) if not word.isdecimal())


def is_like_an_id(column: str) -> bool:
    return any(word in ID_WORDS for word in unnumbered(column)[-1:])


def is_generic(column: str) -> bool:
    """Whether any table could have a key of that name."""
    return "".join(words(column)) in (*ID_WORDS, *_NUMBER_WORDS, "name")


def is_id_of(column: str, table: str) -> bool:
    """Such as order_id, OrderNo, orderid or id_order for the table `orders`."""
    return "".join(words(column)) in _id_names(table)


def ends_in_id_of(column: str, table: str) -> bool:
    """Such as home_team_id for `teams`, or cust_id for `customers`."""
    return any(
        ending in _id_names(table) or _abbreviates(ending, table) for ending in _ends(column)
    )


def ends_in_name_of(column: str, table: str) -> bool:
    """Such as team or home_team for `teams`. A plural, as in total_teams, is rather a count."""
    return singularize(_noun(table)) in _ends(column)


def ends_in(column: str, other: str) -> bool:
    return "".join(words(other)) in _ends(column)


def shares_a_stem(word: str, table: str) -> bool:
    """As `shipped` does with `shipments`."""
    stems = [own[:_SHORTEST_STEM] for own in words(table)[-1:]]
    return len(word) >= _SHORTEST_STEM and word[:_SHORTEST_STEM] in stems


@cache
def _noun(table: str) -> str:
    return "".join([word for word in words(table) if word not in _TABLE_MARKS] or words(table))


@cache
def _id_names(table: str) -> frozenset[str]:
    nouns = {_noun(table), singularize(_noun(table)), pluralize(_noun(table))}
    nouns.add(_noun(table).removesuffix("s"))
    after = {noun + word for noun in nouns for word in (*ID_WORDS, *_NUMBER_WORDS)}
    return frozenset(after | {"id" + noun for noun in nouns})


def _abbreviates(ending: str, table: str) -> bool:
    """Whether it is an id's name that cuts short the first word of a table that has one word."""
    stems = [ending.removesuffix(word) for word in ID_WORDS if ending.endswith(word)]
    return len(words(table)) == 1 and any(
        len(stem) >= _SHORTEST_STEM and _noun(table).startswith(stem) for stem in stems
    )


@cache
def _ends(column: str) -> frozenset[str]:
    """Its last word, its last two words, and so on."""
    forms = (words(column), unnumbered(column))
    return frozenset("".join(own[start:]) for own in forms for start in range(len(own)))
