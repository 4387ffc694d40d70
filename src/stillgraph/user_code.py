"""Classes and functions that a config names by their import path, such as `mine.Hops`."""

import ast
import hashlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stillgraph.errors import StillgraphError

_INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Function:
    """A function with the path that names it, so that each of its faults can name it too."""

    setting: str
    path: str
    code: Callable[..., Any]

    def __call__(self, *arguments: object) -> Any:
        try:
            return self.code(*arguments)
        except (Exception, SystemExit) as error:
            raise StillgraphError(f"{self} failed: {describe(error)}") from error

    def refusal(self, gave: str, remedy: str) -> StillgraphError:
        return StillgraphError(f"{self} gave {gave}; {remedy}")

    def __str__(self) -> str:
        return f"the {self.setting} {self.path}"

    def __hash__(self) -> int:
        return hash(self.path)  # a callable object may have no hash


def find(path: str, setting: str) -> Callable[..., Any]:
    """Import a class or a function from an installed package, or from the current folder.

    `setting` is the config key that holds the path, for the error message.
    """
    if not isinstance(path, str) or "." not in path.strip(".") or path.endswith(".py"):
        raise StillgraphError(
            f"{setting} is {path!r}; give a module and a name in it, as mine.Hops for the class "
            "Hops in the file mine.py"
        )
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that no file of the user's hides a library
    invalidate_caches()
    module, _, name = path.rpartition(".")
    try:
        found = pkgutil.resolve_name(f"{module}:{name}")
    except (Exception, SystemExit) as error:
        remedy = "mend that, and run this again"
        if isinstance(error, ModuleNotFoundError):
            remedy = "install it, or start in the folder that holds its file"
        raise StillgraphError(
            f"cannot import {setting}={path}: {describe(error)}; {remedy}"
        ) from None
    if not callable(found):
        raise StillgraphError(f"{setting}={path} is neither a class nor a function; name one")
    return found


def describe(error: BaseException) -> str:
    """An error of the user's code in one line, with the last line of theirs that it passed."""
    text = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}".rstrip(":. ")
    ours = (Path(__file__).parent, Path(pkgutil.__file__).parent)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.is_file() and not _is_installed(file) and not any(map(file.is_relative_to, ours)):
            return f"{text} ({file.name}, line {frame.lineno})"
    return text


@cache
def source_fingerprint(code: Callable[..., Any]) -> str:
    """A hash of `source_files`. It is kept, as the imported code is, for the process's life."""
    sha = hashlib.sha256()
    for file in source_files(code):
        sha.update(file.name.encode() + file.read_bytes())
    return sha.hexdigest()


def source_files(code: Callable[..., Any]) -> list[Path]:
    """The files of the code's module or package, and of every other one that they import, except
    for installed libraries. An edit to any of them may change a result."""
    first = module_of(code).partition(".")[0]
    files, pending = {}, [first]
    while pending:
        if (name := pending.pop()) in files or name in ("stillgraph", *sys.stdlib_module_names):
            continue
        files[name] = [file for file in _files(name) if name == first or not _is_installed(file)]
        pending += [top for f in files[name] if not _is_installed(f) for top in _imported(f)]
    return [file for name in sorted(files) for file in files[name]]


def module_of(code: Callable[..., Any]) -> str:
    """A `Function` is of the module that its path names, which may only wrap a library's."""
    if isinstance(code, Function):
        return code.path.rpartition(".")[0]
    return getattr(getattr(code, "func", code), "__module__", None) or "builtins"


def is_own(code: Callable[..., Any]) -> bool:
    """Whether the user wrote it, and it is neither Python's, ours nor an installed library's."""
    package = module_of(code).partition(".")[0]
    return package not in ("stillgraph", *sys.stdlib_module_names) and not _is_library(package)


def imported_libraries(files: list[Path]) -> set[str]:
    """The top-level names of the installed libraries that the user's own files import."""
    names = {name for file in files if not _is_installed(file) for name in _imported(file)}
    return set(filter(_is_library, names - {"stillgraph", *sys.stdlib_module_names}))


def _is_library(name: str) -> bool:
    try:
        spec = find_spec(name)
    except ValueError:
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(_is_installed(Path(place)) for place in places if place)


def _files(name: str) -> list[Path]:
    try:
        spec = find_spec(name)
    except ValueError:  # a module without a file, such as a notebook's __main__
        return []
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return []
    if folders := spec.submodule_search_locations:
        return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return [Path(str(spec.origin))]


def _imported(file: Path) -> Iterator[str]:
    """The top-level names that a file imports, inside its functions too."""
    with suppress(SyntaxError, ValueError):  # such a file is not run, so it imports nothing
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _is_installed(file: Path) -> bool:
    return bool(_INSTALLED.intersection(file.parts))
