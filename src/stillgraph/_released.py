"""Module names that released pickles and configs hold, and where that code lives now."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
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


def install() -> None:
    sys.meta_path.insert(0, _MovedModules())
