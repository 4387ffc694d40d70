"""One number may be spelt in several ways, as 1 and 1.0 are. 007 is a code, and stays apart."""

import re
from collections.abc import Iterable
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,40})(\.\d{0,40}([eE][+-]?\d{1,2})?|e\+\d\d)?", re.ASCII)


def meaning(text: str) -> str:
    """Equal for all spellings of one number, and for both ways of writing an accent."""
    if ("." in text or "e+" in text) and _DECIMAL.fullmatch(text):
        digits = f"{Decimal(text):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return text if text.isascii() else normalize("NFC", text)  # macOS splits off accents


def respelt(values: np.ndarray, known: Iterable[str]) -> np.ndarray:
    """The values, with each that `known` has only in another spelling replaced by that one."""
    if (listed := known if isinstance(known, set) else set(known)).issuperset(values):
        return values
    absent = np.array([value not in listed for value in values], bool)
    spellings, values = {meaning(text): text for text in sorted(listed)}, values.copy()
    codes, distinct = pd.factorize(values[absent])
    values[absent] = np.array([spellings.get(meaning(t), t) for t in distinct], object)[codes]
    return values


def shortest_spellings(values: Iterable[str]) -> dict[str, str]:
    """For each value that has a shorter spelling among the others, the shortest one."""
    first: dict[str, str] = {}
    ordered = sorted(set(values), key=lambda text: (len(text), text))
    shortest = {text: first.setdefault(meaning(text), text) for text in ordered}
    return {text: other for text, other in shortest.items() if text != other}
