"""A model's folder of JSON and safetensors. Nothing in it is pickled."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import safetensors.numpy

from stillgraph import migrations
from stillgraph.encoders.arrays import Arrays
from stillgraph.errors import StillgraphError
from stillgraph.files import Json, check_writable, locked, read_json, stamped_json, write_bytes
from stillgraph.persistence import folders, mlflow_model
from stillgraph.persistence.saved_encoders import as_json

INDEX = "model.json"
EVALUATION, PAGE = "evaluation.json", "evaluation.html"
REMEDY = "copy the model's whole folder again, or fit it again"
_LOADERS = (*migrations.FORMER_LOADERS, mlflow_model.LOADER.encode())
_WEIGHTS = f"weights-{'[0-9a-f]' * 12}.safetensors"
_SCRATCH = f".*.{'[0-9a-f]' * 8}.part"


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
        files = model_files(folder, content, arrays)
        replace_model(folder, files)
    return list(map(Path, files))


def model_files(folder: Path, content: Json, arrays: Arrays, page: str = "") -> dict[str, bytes]:
    """What to write to this folder, in which other programs' files stay. `page` is for a `fit`."""
    weights = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
    content = content | {"weights_sha256": hashlib.sha256(weights).hexdigest()}
    content = json.loads(json.dumps(content, default=as_json))
    index = stamped_json("model", content | {"sha256": _checksum(content)}).encode()
    files = {_weights_name(content): weights, INDEX: index}
    files |= mlflow_model.mlflow_files(folder, content)
    if content.get("evaluation_") and not foreign_evaluation(folder):
        files[EVALUATION] = stamped_json("evaluation", content["evaluation_"]).encode()
        files |= {PAGE: page.encode()} if page else {}
    return files


def own_files(folder: Path) -> list[str]:
    """Those of the model that the folder holds."""
    names = {INDEX, *mlflow_model.listed_files(folder), *(p.name for p in folder.glob(_WEIGHTS))}
    names |= set() if foreign_evaluation(folder) else {EVALUATION, PAGE}
    found = names.intersection(folders.entries(folder, names))  # the list may come from anyone
    return sorted(name for name in found if (folder / name).is_file())


def replace_model(folder: Path, files: Mapping[str, bytes]) -> None:
    """The caller must be the folder's `sole_writer`."""
    old = own_files(folder)
    for parent in {(folder / name).parent for name in files}:
        for scratch in parent.glob(_SCRATCH):  # of a save that was killed
            name = scratch.with_name(scratch.name[1:].rsplit(".", 2)[0]).relative_to(folder)
            if name.as_posix() in {*files, EVALUATION, PAGE} or name.match(_WEIGHTS):
                scratch.unlink()
    if not folders.swap_in(folder, files, [*old, mlflow_model.BYTECODE]):
        _replace_in_turn(folder, files, old)


def _replace_in_turn(folder: Path, files: Mapping[str, bytes], old: list[str]) -> None:
    """A kill leaves a model that loads, and nothing beside it that describes another one."""
    weights, *others = files  # the weights have a new name, so the index alone makes the change
    write_bytes(folder / weights, files[weights])
    stale = [name for name in old if Path(name).match(_WEIGHTS) and name != weights]
    # Each file goes before the one that shows it to be ours, and comes back after that one.
    for name in sorted(old, key=lambda name: name in (EVALUATION, mlflow_model.DESCRIPTION)):
        if name not in (INDEX, weights, *stale):
            (folder / name).unlink()
    for name in others:
        write_bytes(folder / name, files[name])
    for name in stale:
        (folder / name).unlink()


def foreign_evaluation(folder: Path) -> Path | None:
    """A file of another program that has the name of the evaluation or its page."""
    if b'"stillgraph-evaluation/' in _read(folder / EVALUATION)[:64]:
        return None
    return next((folder / name for name in (EVALUATION, PAGE) if (folder / name).exists()), None)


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
