"""Module names that released pickles, configs and models hold, and where that code lives now."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "stillgraph.estimators.pyfunc": "stillgraph.serving.pyfunc",
    "stillgraph.experiments.multirun": "stillgraph.experiments.launching.multirun",
    "stillgraph.experiments.sweeper": "stillgraph.experiments.launching.sweeper",
}


class _MovedModules(MetaPathFinder, Loader):
    """Importing an old name gives the module under its new name."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])


@cache
def under_former_names(kind: type) -> list[type]:
    """A subclass for each module that once held the class. Hydra finds a plugin by such a name."""
    former = [old for old, new in _MOVED.items() if new == kind.__module__]
    return [type(kind.__name__, (kind,), {"__module__": module}) for module in former]


def former_encoder_name(name: str) -> object:
    """What `stillgraph.encoders` held before `auto` had a package of its own."""
    if name not in ("Mixture", "ENCODERS"):
        raise AttributeError(f"module 'stillgraph.encoders' has no attribute {name!r}")
    return getattr(import_module("stillgraph.models.catalog"), name)


def install() -> None:
    sys.meta_path.insert(0, _MovedModules())
