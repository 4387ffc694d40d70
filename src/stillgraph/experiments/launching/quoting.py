"""Quote what Hydra's grammar takes only in quotes, such as a path with an accent."""

import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ESCAPED = r"\\([\\()\[\]{}:=, \t])"
_NEEDS_QUOTES = re.compile(r"[^\w\s/\\+.$%*@?|:{}-]|[^\x00-\x7f]")


def quote_where_needed(argument: str) -> str:
    """An override that Hydra can read, if quotes make it one. Sweeps and lists keep their meaning.

    Examples
    --------
    >>> quote_where_needed("dataset.edges=arêtes.csv,edges.csv")
    "dataset.edges='arêtes.csv',edges.csv"
    """
    key, equals, value = argument.partition("=")
    if not equals or key.startswith("-") or _is_readable(argument):
        return argument
    ends = r",()\[\]{}" + ":" * value.startswith("{")  # a colon ends the key of a dictionary
    items = rf"\s*(?:{_QUOTED})|(?P<bare>(?:\$\{{[^}}]*\}}|\\.|[^{ends}])+)"
    mended = f"{key}={re.sub(items, _quote_item, value)}"
    return mended if _is_readable(mended) else argument


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _quote_item(item: re.Match[str]) -> str:
    if not item["bare"] or not _NEEDS_QUOTES.search(item["bare"]):
        return item[0]
    return quoted(re.sub(_ESCAPED, r"\1", item[0].strip(" ")))


def _is_readable(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException:
        return False
    return True
