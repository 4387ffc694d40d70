"""Packages in which adding a module is all that it takes to add a metric or a view."""

import pkgutil
from importlib import import_module
from typing import TypeVar

Item = TypeVar("Item")


def collected(package: str, attribute: str, kind: type[Item]) -> list[Item]:
    """The items that the package's modules list under `attribute`, in the modules' name order."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    modules = [import_module(f"{package}.{module.name}") for module in found]
    items = [item for module in modules for item in getattr(module, attribute)]
    if strays := [item for item in items if not isinstance(item, kind)]:
        raise TypeError(
            f"{attribute} in {package} holds {strays[0]!r}, which is no {kind.__name__}"
        )
    return items
