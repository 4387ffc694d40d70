"""A reservoir design, a pooling, a measure or a metric as a plain function of the user's."""

import inspect
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from stillgraph import user_code
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import as_array
from stillgraph.user_code import Function

# A built-in one's name, the import path of a function, or the function itself.
NameOrFunction = str | Callable[..., Any]

_PATH = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)+")


class StoredPath(str):
    """Text from a saved model. A path in it is never imported, but sought in what already is."""


class NotImported(StillgraphError):
    def __init__(self, what: str, path: str) -> None:
        super().__init__(
            f"the model uses the {what} {path}; import it, and then load again, or give "
            f"`stillgraph predict` the flag --import {path}"
        )


@dataclass(frozen=True)
class Role:
    """One of the four things that a function may be."""

    setting: str
    arguments: tuple[str, ...]
    example: str

    def check(self, given: object, builtin: Collection[str]) -> None:
        if is_function(given):
            self.function(given)
        elif not isinstance(given, str) or given not in builtin:
            raise StillgraphError(
                f"unknown {self.setting} {given!r}; choose one of {', '.join(builtin)}, or name a "
                f"function, as in ideas.{self.example} for one in the file ideas.py"
            )

    def function(self, given: Any) -> Function:
        """From an import path or a function, if it takes this role's arguments."""
        function = Function(self.setting, path_of(given), self._code(given))
        try:
            inspect.signature(function.code).bind(*self.arguments)
        except ValueError:  # compiled code may have no signature
            pass
        except TypeError as error:
            raise StillgraphError(
                f"{function} has the wrong arguments ({error}); write it as "
                f"{function.path.rpartition('.')[2]}({', '.join(self.arguments)})"
            ) from None
        return function

    def imported(self, path: str) -> Callable[..., Any] | None:
        """The function that a saved model may run under this path. Libraries are imported too, so
        one of theirs counts only if its first argument has this role's name."""
        module, _, name = path.rpartition(".")
        found = vars(sys.modules[module]).get(name) if module in sys.modules else None
        if not callable(found):
            return None
        first = found.__code__.co_varnames[:1] if inspect.isfunction(found) else ()
        return found if user_code.is_own(found) or first == self.arguments[:1] else None

    def _code(self, given: Any) -> Callable[..., Any]:
        if callable(given):
            return given
        if not isinstance(given, StoredPath):
            return user_code.find(given, self.setting)
        if (found := self.imported(given)) is None:
            raise NotImported(self.setting, given)
        return found


RESERVOIR = Role("reservoir", ("units", "rng"), "pairs")
POOLING = Role("pooling", ("states",), "pool")
MEASURE = Role("measure", ("features",), "rank")
METRIC = Role("metric", ("y_true", "y_pred"), "mcc")
OF_ENCODERS = (RESERVOIR, POOLING)  # each is the encoder's argument of that name


def is_function(given: object) -> bool:
    """Whether it is a function or an import path, and so no built-in name."""
    return callable(given) or (isinstance(given, str) and bool(_PATH.fullmatch(given)))


def paths_in(value: object) -> list[str]:
    """The import paths in a config's value, such as `max+ideas.pool` or a choice of several."""
    return _PATH.findall(str(value))


def path_of(given: NameOrFunction) -> str:
    """A function's import path. Text stays as it is."""
    if isinstance(given, str):
        return given
    code = getattr(given, "func", given)
    return f"{user_code.module_of(code)}.{getattr(code, '__qualname__', type(code).__name__)}"


def checked_array(function: Function, result: Any, shape: tuple[int, ...], wanted: str) -> Any:
    """A result as a NumPy array of real numbers, or a sparse one. In `shape`, -1 is any length."""
    try:
        array = result if sp.issparse(result) else as_array(result)
    except ValueError:
        raise function.refusal("rows of different lengths", f"return {wanted}") from None
    if array.dtype.kind not in "biuf":
        what = f"{array.dtype} values" if array.ndim else f"a {type(result).__name__}"
        raise function.refusal("None" if result is None else what, f"return {wanted}")
    lengths = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or not all(n and asked in (n, -1) for n, asked in lengths):
        what = f"an array of shape {list(array.shape)}" if array.ndim else "a single number"
        raise function.refusal(what, f"return {wanted}")
    return array


def finite_float32(function: Function, values: np.ndarray, where: str) -> np.ndarray:
    """A copy, since the function may keep what it returned."""
    with np.errstate(over="ignore"):
        values = np.array(values, np.float32, order="C")
    if not np.isfinite(values).all():
        raise function.refusal(f"NaN or infinity {where}", "return finite float32 numbers")
    return values
