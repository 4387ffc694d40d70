"""Import a command's module in less time, in a process that does nothing else."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType


def import_command(name: str, *unneeded: str) -> ModuleType:
    """Hide what torch and MLflow build on import from the garbage collector. It would otherwise
    walk all of it again and again, for a quarter of a short command's time.

    The `unneeded` modules are `deferred`. So is `scipy.stats`, which scikit-learn imports for a
    few functions that a run seldom calls.
    """
    gc.disable()
    try:
        with ExitStack() as stack:
            for module in ("scipy.stats", *unneeded):
                stack.enter_context(deferred(module))
            return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """In the block, importing `name` gives a stand-in, which imports the module on first use."""
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def attribute(key: str) -> object:
        if key == "__file__":  # `inspect` asks every module for it, which is no use of this one
            raise AttributeError(key)
        withdraw()
        return getattr(import_module(name), key)

    vars(stand_in)["__getattr__"] = attribute
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
