"""The copy of the user's source that a result and its MLflow run keep."""

import sys
import tokenize
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from stillgraph import user_code
from stillgraph.data.conf_folder import GROUPS, own_conf_dir
from stillgraph.errors import StillgraphError
from stillgraph.experiments.functions import function_paths, imported_functions
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.tracking.redacting import redacted_python, redacted_yaml
from stillgraph.files import conf_dir
from stillgraph.outputs import write_files

FOLDER = "source"


def copied_sources(settings: Settings) -> dict[str, str]:
    """The modules that the config leads to and the project's configs, by their names in a result.

    They hold no password. Installed libraries are left out, and so is every other kind of file.
    """
    texts = _configs()
    for code in _own_code(settings):
        texts |= _modules(code)
    return {f"{FOLDER}/{name}": text for name, text in sorted(texts.items())}


def save_sources(folder: Path, sources: dict[str, str]) -> None:
    """The copies that an earlier result left in the folder go."""
    write_files(folder, {name: text.encode() for name, text in sources.items()}, FOLDER)


def _own_code(settings: Settings) -> list[Callable[..., object]]:
    paths = function_paths(settings.values)
    if loader := settings["dataset"].get("loader"):
        paths[loader] = "dataset.loader"
    found = [*imported_functions(paths), settings.candidate.user_code]
    return [code for code in found if code is not None and user_code.is_own(code)]


@cache  # as the imported code is, so an edit during a study does not reach its copy
def _modules(code: Callable[..., object]) -> dict[str, str]:
    texts = {}
    for file in user_code.source_files(code):
        with suppress(SyntaxError, ValueError), tokenize.open(file) as stream:  # it was not run
            texts[_module_path(file)] = redacted_python(stream.read())
    return texts


def _module_path(file: Path) -> str:
    """Such as `mine/layers.py`, from the folder where Python found the module."""
    tops = [folder for folder in file.parents if not (folder / "__init__.py").is_file()]
    searched = {Path(entry).absolute() for entry in sys.path}
    root = next((folder for folder in tops if folder in searched), tops[0])
    return file.relative_to(root).as_posix()


def _configs() -> dict[str, str]:
    """Those that are not the packaged ones."""
    folder, texts = own_conf_dir(), {}
    for file in (file for group in GROUPS for file in (folder / group).rglob("*.yaml")):
        name = file.relative_to(folder).as_posix()
        with suppress(StillgraphError, OSError, UnicodeError):  # Hydra could not read it either
            packaged = conf_dir() / name
            if not packaged.is_file() or packaged.read_bytes() != file.read_bytes():
                texts[f"conf/{name}"] = redacted_yaml(file.read_text("utf-8-sig"))
    return texts
