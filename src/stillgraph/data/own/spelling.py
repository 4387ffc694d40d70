"""One value may be spelt in several ways, as 1 and 1.0 or True and TRUE are. 007 is a code."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,40})(\.\d{0,40}([eE][+-]?\d{1,2})?|e\+\d\d)?", re.ASCII)
_ZERO_OR_ONE = re.compile(r"[01]([.,]0*)?")
_TRUTHS = dict.fromkeys(("true", "yes", "t", "y"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "f", "n"), False)


def meaning(text: str) -> str:
    """Equal for all spellings of one number, and for both ways of writing an accent."""
    if ("." in text or "e+" in text) and _DECIMAL.fullmatch(text):
        digits = f"{Decimal(text):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return text if text.isascii() else normalize("NFC", text)  # macOS splits off accents


def usual_spelling(text: str) -> str:
    """One for each whole number, true and false, whatever else its column holds. 1.10 stays."""
    if text.lower() in ("true", "false"):
        return text.lower()
    usual = meaning(text)
    return normalize("NFC", text) if "." in usual else usual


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


def truth(text: str) -> bool | None:
    """What a spelling of true or false says, or None for any other text."""
    return text[0] == "1" if _ZERO_OR_ONE.fullmatch(text) else _TRUTHS.get(text.lower())


def are_booleans(texts: Iterable[str]) -> bool:
    """Whether all say true or false. F beside N, or NO alone, is some other code."""
    words = {text.lower() for text in texts}
    truths, letters = set(map(truth, words)), words & set("tfyn")
    if None in truths or not (letters <= set("tf") or letters <= set("yn")):
        return False
    return len(truths) == 2 or bool(words & {"true", "false"})


def one_spelling(values: Collection[str]) -> dict[str, str]:
    """For each category, the spelling that stands for it and for those that say the same."""
    booleans, first, chosen = are_booleans(values), dict[object, str](), {}
    for value in sorted(values, key=lambda text: (-len(text), text)):
        composed = normalize("NFC", value)
        is_truth = booleans or value.lower() in ("true", "false")
        chosen[value] = first.setdefault(truth(value) if is_truth else composed, composed)
    return chosen


def as_categories(values: np.ndarray, known: Collection[str]) -> np.ndarray:
    """Like `respelt`, and where `known` has true and false, in any of their spellings too."""
    values = respelt(values, known)
    flags = [text for text in known if truth(text) is not None]
    if not are_booleans(flags) or (len(flags) < len(known) and max(map(len, flags)) == 1):
        return values
    spelt = {truth(text): text for text in flags}
    return np.array([v if v in known else spelt.get(truth(v), v) for v in values], object)
