"""Numba's compiler, with the settings that all of stillgraph's loops share."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from numba import njit


def compiled(function: Callable, *, cache: bool = True, **options: object) -> Callable:
    """The result releases the interpreter's lock. It is cached on disk where that is possible."""
    jit = partial(njit, function, nogil=True, error_model="numpy", **options)
    # For source in an archive, Numba ignores NUMBA_CACHE_DIR, and fails at the first call if it
    # cannot write to the user's home.
    if cache and Path(inspect.getfile(function)).is_file():
        with suppress(RuntimeError):  # there is no folder that the compiled code may be written to
            return jit(cache=True)
    return jit()
