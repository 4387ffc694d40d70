"""The files beside a model that let MLflow install and serve it. `load` reads none of them."""

import io
import os
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from stillgraph.files import Json
from stillgraph.persistence.signature import example, signature

if TYPE_CHECKING:
    from mlflow.models import Model

LOADER, DESCRIPTION = "stillgraph_model_loader", "MLmodel"
BYTECODE = "code/__pycache__"  # a server leaves it
_NOT_SHIPPED = ("cli", "conf", "experiments", "report", "__main__.py", "__pycache__")
# What the shipped packages import. stillgraph itself is in no package index, so it is not named.
_DEPENDENCIES = (
    *("filelock", "joblib", "mlflow", "networkx", "numpy", "pandas", "pooch", "psutil", "pyarrow"),
    *("pyyaml", "requests", "safetensors", "scikit-learn", "scipy", "threadpoolctl", "torch"),
    *("torch-geometric", "tqdm", "numba", "llvmlite", "openpyxl", "pydantic", "regex"),
    *("webencodings", "inflection"),
)
_LOADER_SOURCE = '''\
"""MLflow's way into this model: the installed stillgraph, or else the copy beside this file."""

import sys
from importlib.util import find_spec
from pathlib import Path

if getattr(find_spec("stillgraph"), "origin", None) is None:  # a mere folder of that name has none
    sys.path.append(str(Path(__file__).resolve().with_name("stillgraph.zip")))

from stillgraph.serving.pyfunc import _load_pyfunc  # noqa: E402, F401
'''
_EXAMPLES = {"input_example.json", "serving_input_example.json"}


def mlflow_files(folder: Path, content: Json) -> dict[str, bytes]:
    """To write to the folder. A file that its earlier `MLmodel` does not list is left out."""
    description, wanted = _package(content)
    ours = listed_files(folder)
    changed = {name for name, data in wanted.items() if not _holds(folder / name, data)}
    foreign = {name for name in changed - ours if _is_taken(folder, name)}
    if foreign:
        warnings.warn(
            f"{folder} already has {', '.join(sorted(foreign))}, which stillgraph did not write "
            "and has kept; to serve the model, save it in a folder of its own",
            stacklevel=2,
        )
    names = [name for name in wanted if name not in foreign]
    description.metadata = {"stillgraph_files": names}
    if foreign & _EXAMPLES:
        description.saved_input_example_info = None  # type: ignore[assignment]
    return {DESCRIPTION: description.to_yaml().encode()} | {name: wanted[name] for name in names}


def _package(content: Json) -> tuple["Model", dict[str, bytes]]:
    """The description and the other files. MLflow writes them only into an empty folder."""
    # MLflow reads these when it is imported, and calls home unless told not to.
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
    from mlflow import pyfunc
    from mlflow.models import Model

    # With this flag, MLflow leaves the checking of inputs to the model. It would otherwise refuse a
    # PyG `Data`, and force a request's tables of unequal lengths into one DataFrame.
    signed = {"signature": signature(content).to_dict(), "is_signature_from_type_hint": True}
    description = Model.from_dict(Model().to_dict() | signed)
    molecules = bool(content["encoding"] and content["encoding"]["options"].get("smiles"))
    with tempfile.TemporaryDirectory() as scratch:
        loader, archive = Path(scratch, f"{LOADER}.py"), Path(scratch, "stillgraph.zip")
        loader.write_text(_LOADER_SOURCE)
        archive.write_bytes(_code())
        folder = Path(scratch, "model")
        pyfunc.save_model(
            str(folder),
            loader_module=LOADER,
            code_paths=[str(loader), str(archive)],
            mlflow_model=description,
            input_example=example(content),
            pip_requirements=[_pinned(name) for name in _DEPENDENCIES + ("rdkit",) * molecules],
            uv_project_path=scratch,  # by default it copies the project in the working folder
        )
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    del files[DESCRIPTION]
    description.model_size_bytes = None  # MLflow has not seen the weights
    return description, files


def listed_files(folder: Path) -> set[str]:
    """The description, and the files that it says we wrote."""
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError):
        listed = yaml.safe_load((folder / DESCRIPTION).read_bytes())["metadata"]["stillgraph_files"]
        return {DESCRIPTION, *map(str, listed)}
    return {DESCRIPTION}


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _is_taken(folder: Path, name: str) -> bool:
    """No other program has files with the names that are in `code/`."""
    return (folder / name).parent.is_file() if "/" in name else (folder / name).exists()


@cache
def _pinned(name: str) -> str:
    """Without a local label such as torch's `+cpu`, which only a special index would have."""
    try:
        return f"{name}=={metadata.version(name).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return name


@cache
def _code() -> bytes:
    """The source that a server needs, as an archive that Python imports from."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, file in _sources(resources.files("stillgraph"), "stillgraph"):
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _sources(folder: Traversable, name: str) -> Iterator[tuple[str, Traversable]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name in _NOT_SHIPPED:
            continue
        if entry.is_dir():
            yield from _sources(entry, f"{name}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{name}/{entry.name}", entry
