"""Checks of single parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from stillgraph.errors import StillgraphError


def check_choice(name: str, value: Any, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise StillgraphError(f"unknown {name} {value!r}; choose one of {', '.join(options)}")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool):
        raise StillgraphError(f"{name} must be true or false, not {value!r}")


def check_integer(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise StillgraphError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: Any, *, allow_zero: bool = True) -> None:
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not finite or value < 0 or (value == 0 and not allow_zero):
        kind = "zero or a positive number" if allow_zero else "a positive number"
        raise StillgraphError(f"{name} must be {kind}, not {value!r}")
