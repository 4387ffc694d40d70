"""The CPU time of a fit, without what a process pays only once or at random moments.

Whichever study came first would otherwise be charged several seconds for imports and compiling.
"""

import builtins
import gc
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from sklearn.preprocessing import StandardScaler


@dataclass
class CpuTime:
    seconds: float = 0.0


class _Overhead:
    """The CPU time of all threads in spans that may be nested, as imports and compiling are."""

    def __init__(self) -> None:
        self._depths = Counter[int]()  # these are by thread
        self._starts: dict[int, float] = {}
        self._spans: list[float] = []

    @property
    def seconds(self) -> float:
        return sum(self._spans)

    def collecting(self, phase: str, _: dict[str, int]) -> None:
        """As a callback of the garbage collector, which also walks what imports have made."""
        if phase == "start":
            self.start()
        else:
            self.stop()

    def start(self) -> None:
        thread = threading.get_ident()
        self._depths[thread] += 1
        if self._depths[thread] == 1:
            self._starts[thread] = time.thread_time()

    def stop(self) -> None:
        thread = threading.get_ident()
        if self._depths[thread] == 1:
            self._spans.append(time.thread_time() - self._starts[thread])
        self._depths[thread] -= 1


@cache
def _warm_up() -> None:
    """At their first use, scikit-learn looks for plug-ins and torch sets up its libraries."""
    StandardScaler().fit([[0.0], [1.0]])
    square = torch.ones(2, 2, requires_grad=True)
    (square @ square).sum().backward()


@contextmanager
def cpu_time() -> Iterator[CpuTime]:
    """Its `seconds` are set at the end. They leave out imports, Numba's compiling and loading from
    its cache, the libraries' first use, and garbage collection."""
    from numba.core import event  # slow to import

    _warm_up()
    overhead, plain_import = _Overhead(), builtins.__import__

    def timed_import(*arguments: Any, **options: Any) -> Any:
        overhead.start()
        try:
            return plain_import(*arguments, **options)
        finally:
            overhead.stop()

    class Compiling(event.Listener):
        def on_start(self, _: event.Event) -> None:
            overhead.start()

        def on_end(self, _: event.Event) -> None:
            overhead.stop()

    # torch, PyG and the user's code import modules in the middle of a fit.
    builtins.__import__ = timed_import
    gc.callbacks.append(overhead.collecting)
    spent, started = CpuTime(), time.process_time()
    try:
        with event.install_listener("numba:compiler_lock", Compiling()):
            yield spent
    finally:
        spent.seconds = max(0.0, time.process_time() - started - overhead.seconds)
        gc.callbacks.remove(overhead.collecting)
        builtins.__import__ = plain_import
