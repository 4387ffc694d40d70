"""Checks of single parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from stillgraph.errors import StillgraphError


def check_choice(name: str, value: object, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise StillgraphError(f"unknown {name} {value!r}; choose one of {', '.join(options)}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise StillgraphError(f"{name} must be true or false, not {value!r}")


def check_integer(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise StillgraphError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: object, *, allow_zero: bool = True) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or number < 0 or (number == 0 and not allow_zero):
        kind = "zero or a positive number" if allow_zero else "a positive number"
        raise StillgraphError(f"{name} must be {kind}, not {value!r}")
