"""The files beside a model that let MLflow install and serve it. `load` reads none of them."""

import io
import json
import platform
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path

import yaml

from stillgraph.files import Json, write_bytes, write_text
from stillgraph.persistence.signature import example, signature

LOADER = "stillgraph_model_loader"
_NOT_SHIPPED = ("cli", "conf", "experiments", "report", "__pycache__")
# What the shipped packages import. stillgraph itself is in no package index, so it is not named.
_DEPENDENCIES = (
    *("filelock", "joblib", "mlflow", "networkx", "numpy", "pandas", "pooch", "psutil", "pyarrow"),
    *("pyyaml", "requests", "safetensors", "scikit-learn", "scipy", "threadpoolctl", "torch"),
    *("torch-geometric", "tqdm", "numba", "llvmlite"),
)
_LOADER_SOURCE = '''\
"""MLflow's way into this model: the installed stillgraph, or else the copy beside this file."""

import sys
from importlib.util import find_spec
from pathlib import Path

if getattr(find_spec("stillgraph"), "origin", None) is None:  # a mere folder of that name has none
    sys.path.append(str(Path(__file__).resolve().with_name("stillgraph.zip")))

from stillgraph.estimators.pyfunc import _load_pyfunc  # noqa: E402, F401
'''
_EXAMPLE, _REQUEST = "input_example.json", "serving_input_example.json"


def write_mlflow_files(folder: Path, content: Json) -> list[str]:
    """Returns their names. A file that the folder's earlier `MLmodel` does not list is kept."""
    wanted, ours = _files(content), _listed(folder / "MLmodel")
    changed = {name for name, data in wanted.items() if not _holds(folder / name, data)}
    foreign = {name for name in changed - ours if _is_taken(folder, name)}
    if foreign:
        warnings.warn(
            f"{folder} already has {', '.join(sorted(foreign))}, which stillgraph did not write "
            "and has kept; to serve the model, save it in a folder of its own",
            stacklevel=2,
        )
    names = [name for name in wanted if name not in foreign]
    # The list comes first, so that after a crash no file of ours is taken for the user's.
    write_text(folder / "MLmodel", yaml.safe_dump(_description(content, names), width=2**30))
    for name in sorted(changed - foreign):
        write_bytes(folder / name, wanted[name])
    return ["MLmodel", *names]


def _files(content: Json) -> dict[str, bytes]:
    molecules = bool(content["encoding"] and content["encoding"]["options"].get("smiles"))
    pins, python = list(map(_pinned, _DEPENDENCIES + ("rdkit",) * molecules)), _python()
    conda = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    shown = example(content)
    texts = {
        "requirements.txt": "".join(f"{pin}\n" for pin in pins),
        "python_env.yaml": yaml.safe_dump({"python": python, "dependencies": pins}),
        "conda.yaml": yaml.safe_dump({"name": "stillgraph-model"} | conda),
        _EXAMPLE: json.dumps(shown, indent=2) + "\n",
        _REQUEST: json.dumps({"inputs": shown}, indent=2) + "\n",
        f"code/{LOADER}.py": _LOADER_SOURCE,
    }
    return {name: text.encode() for name, text in texts.items()} | {"code/stillgraph.zip": _code()}


def _description(content: Json, files: list[str]) -> Json:
    flavor = {
        "loader_module": LOADER,
        "code": "code",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": platform.python_version(),
    }
    shown = {"artifact_path": _EXAMPLE, "serving_input_path": _REQUEST, "type": "json_object"}
    return {
        "flavors": {"python_function": flavor},
        "signature": signature(content),
        # With this, MLflow leaves the checking of inputs to the model. It would otherwise refuse a
        # PyG `Data`, and force a request's tables of unequal lengths into one DataFrame.
        "is_signature_from_type_hint": True,
        "metadata": {"stillgraph_files": files},
    } | ({"saved_input_example_info": shown} if {_EXAMPLE, _REQUEST} <= set(files) else {})


def _listed(description: Path) -> set[str]:
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError):
        return set(yaml.safe_load(description.read_bytes())["metadata"]["stillgraph_files"])
    return set()


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _is_taken(folder: Path, name: str) -> bool:
    """No other program has files with the names that are in `code/`."""
    return (folder / name).parent.is_file() if "/" in name else (folder / name).exists()


def _python() -> str:
    return ".".join(platform.python_version_tuple()[:2])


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
        if entry.is_dir() and entry.name not in _NOT_SHIPPED:
            yield from _sources(entry, f"{name}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{name}/{entry.name}", entry
