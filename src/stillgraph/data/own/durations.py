"""Lengths of time, as --horizon and --delay take them."""

import re

from stillgraph.errors import StillgraphError

_DAY = 86_400
_SECONDS = {
    "s": 1, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "mo": 30.44 * _DAY, "y": 365.25 * _DAY,
}  # fmt: skip
_DURATION = re.compile(rf"(\d{{1,20}}(?:\.\d*)?|\.\d+) *({'|'.join(_SECONDS)})?")


def horizon_of(text: str | None, per_day: int | None) -> float | None:
    """None if it is not given, since the data do not tell when a label became known."""
    return None if text is None else duration("--horizon", text, per_day)


def duration(flag: str, text: str | None, per_day: int | None) -> float:
    """In the times' unit, of which `per_day` make a day. Plain numbers have no such unit."""
    if text is None:
        return 0.0
    if not (match := _DURATION.fullmatch(text.strip())):
        raise StillgraphError(
            f"{flag} is {text!r}; give a length of time such as 30d, in {', '.join(_SECONDS)}, or "
            "a plain number if the times are plain numbers"
        )
    amount, unit = float(match[1]), match[2]
    if unit and per_day:
        return amount * _SECONDS[unit] * per_day / _DAY
    if amount and per_day:
        raise StillgraphError(
            f"{flag} is {text!r}, but the times are dates; add a unit, as in {match[1]}d"
        )
    if amount and unit:
        raise StillgraphError(
            f"{flag} is {text!r}, but the times are plain numbers; give it in their unit, as in "
            f"{match[1]}"
        )
    return amount
