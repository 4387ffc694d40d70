"""A model's folder of JSON and safetensors. Nothing in it is pickled."""

import hashlib
import json
import os
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import safetensors.numpy

from stillgraph import migrations
from stillgraph.encoders.arrays import Arrays
from stillgraph.errors import StillgraphError
from stillgraph.files import (
    Json,
    check_writable,
    locked,
    read_json,
    remove_scratch,
    write_bytes,
    write_json,
    write_text,
)
from stillgraph.persistence import mlflow_model
from stillgraph.persistence.saved_encoders import as_json

INDEX = "model.json"
EVALUATION, PAGE = "evaluation.json", "evaluation.html"
REMEDY = "copy the model's whole folder again, or fit it again"
_EVALUATION_FORMAT = "stillgraph-evaluation/1"
_LOADERS = (*migrations.FORMER_LOADERS, mlflow_model.LOADER.encode())
_WEIGHTS = f"weights-{'[0-9a-f]' * 12}.safetensors"


def check_target(folder: Path) -> None:
    """Saving replaces an earlier model, and nothing else."""
    if os.path.isfile(folder):  # noqa: PTH113 (pathlib raises on a path that it cannot search)
        raise StillgraphError(f"{folder} is a file, but a model is a folder; choose another name")
    check_writable(folder, "choose another folder")
    if not _may_replace(folder):
        raise StillgraphError(f"{folder} holds another program's model; choose another folder")


def _may_replace(folder: Path) -> bool:
    """Whether the folder holds no model, or one of ours, however damaged."""
    index, flavors = read_index(folder), _read(folder / "MLmodel")
    if b'"stillgraph-model/' in index[:64]:
        return True
    if flavors and not any(loader in flavors for loader in _LOADERS):
        return False
    try:
        json.loads(index)
    except ValueError:  # a crash or a full disk may have emptied it, or cut it short
        return not index.strip() or bool(flavors) or any(folder.glob(_WEIGHTS))
    return False


def read_index(folder: Path) -> bytes:
    """The bytes that tell one saved model from another. They are empty if there is none."""
    return _read(folder / INDEX)


def sole_writer(folder: Path) -> AbstractContextManager[None]:
    """Wait for any other process that saves to the folder, and keep others out meanwhile."""
    return locked(folder / f".{INDEX}.lock")


def write_model(folder: Path, content: Json, arrays: Arrays) -> list[Path]:
    """Returns the files, relative to the folder."""
    check_target(folder)
    with sole_writer(folder):
        return replace_model(folder, content, arrays)


def replace_model(folder: Path, content: Json, arrays: Arrays, page: str = "") -> list[Path]:
    """`write_model` for a caller that is the folder's `sole_writer`. `page` is the evaluation's."""
    # The weights go under a new name and the index last, so a crash leaves the old model whole.
    weights = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
    content = content | {"weights_sha256": hashlib.sha256(weights).hexdigest()}
    content = json.loads(json.dumps(content, default=as_json))
    name = _weights_name(content)
    remove_scratch(folder, _WEIGHTS)
    write_bytes(folder / name, weights)
    _remove_evaluation(folder)
    write_json(folder / INDEX, "model", content | {"sha256": _checksum(content)})
    shipped = mlflow_model.write_mlflow_files(folder, content)
    for stale in set(folder.glob(_WEIGHTS)) - {folder / name}:
        stale.unlink()
    evaluation = _write_evaluation(folder, content.get("evaluation_"), page)
    return [Path(file) for file in (name, INDEX, *shipped, *evaluation)]


def foreign_evaluation(folder: Path) -> Path | None:
    """A file of another program that has the name of the evaluation or its page."""
    if b'"stillgraph-evaluation/' in _read(folder / EVALUATION)[:64]:
        return None
    return next((folder / name for name in (EVALUATION, PAGE) if (folder / name).exists()), None)


def _remove_evaluation(folder: Path) -> None:
    """It describes the model that is being replaced."""
    for name in () if foreign_evaluation(folder) else (PAGE, EVALUATION):
        (folder / name).unlink(missing_ok=True)


def _write_evaluation(folder: Path, evaluation: Json | None, page: str) -> list[str]:
    if not evaluation or foreign_evaluation(folder):
        return []
    stamped = json.dumps({"format": _EVALUATION_FORMAT} | evaluation, indent=2, allow_nan=False)
    texts = {EVALUATION: f"{stamped}\n"} | ({PAGE: page} if page else {})
    for name, text in texts.items():
        write_text(folder / name, text)
    return list(texts)


def read_model(folder: Path) -> tuple[Json, Arrays]:
    """The checked content and arrays, as the newest format has them."""
    if not (folder / INDEX).is_file():
        raise StillgraphError(f"{folder} is not a model's folder: it has no {INDEX}")
    index = read_index(folder)
    content = read_json(folder / INDEX, "model", REMEDY, ("sha256", "weights_sha256"))
    if content.pop("sha256") != _checksum(content):
        raise StillgraphError(f"{folder / INDEX} is damaged or was edited; {REMEDY}")
    file = folder / _weights_name(content)
    weights = _read(file)
    if hashlib.sha256(weights).hexdigest() != content["weights_sha256"]:
        if read_index(folder) != index:  # another process has just saved a model here
            return read_model(folder)
        raise StillgraphError(f"{file} is missing or damaged; {REMEDY}")
    return migrations.saved_model(content, safetensors.numpy.load(weights))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _weights_name(content: Json) -> str:
    return Path(f"weights-{str(content['weights_sha256'])[:12]}.safetensors").name


def _checksum(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
