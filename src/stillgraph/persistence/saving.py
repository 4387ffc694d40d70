"""A model's folder of JSON and safetensors. Nothing in it is pickled."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from sklearn.base import BaseEstimator, TransformerMixin

from stillgraph import user_code
from stillgraph.addresses import concealed_again, revealed
from stillgraph.encoders import Encoder
from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.hop_means import HopMeans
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
from stillgraph.models.catalog import ENCODERS
from stillgraph.models.trained.network import TrainedNetwork
from stillgraph.persistence import mlflow_model

INDEX = "model.json"
EVALUATION, PAGE = "evaluation.json", "evaluation.html"
REMEDY = "copy the model's whole folder again, or fit it again"
_EVALUATION_FORMAT = "stillgraph-evaluation/1"
_LOADERS = (b"stillgraph.estimators.pyfunc", mlflow_model.LOADER.encode())
_BUILTIN = ENCODERS | {"trained": TrainedNetwork, "hop_means": HopMeans}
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
    content = json.loads(json.dumps(content, default=_plain))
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
    arrays = safetensors.numpy.load(weights)
    if "graph.codes" in arrays:  # model/1, which knows only classification
        arrays["graph.labels"] = arrays.pop("graph.codes")
    return {"problem": "classification"} | content, arrays


def describe_encoder(encoder: TransformerMixin) -> Json:
    builtin: dict[type, str] = {kind: name for name, kind in _BUILTIN.items()}
    kind = builtin.get(type(encoder)) or _full_name(type(encoder))
    if not isinstance(encoder, BaseEstimator):
        raise _unsavable(encoder, "it is no BaseEstimator")
    params = encoder.get_params(deep=False)
    for name, value in params.items():
        try:
            json.dumps(value, default=_plain)
        except (StillgraphError, TypeError):
            raise StillgraphError(
                f"a {type(encoder).__name__} cannot be saved, since its setting {name} is a "
                f"{type(value).__name__}; keep the settings to numbers, strings and arrays and "
                "subclass Encoder, or use pickle"
            ) from None
    if (module := _own_module(encoder)) and not _is_imported_module(module):
        raise StillgraphError(
            f"a network that {module} builds cannot be saved; make it a subclass of "
            "torch.nn.Module, since loading a model calls no function"
        )
    dtypes = {name: v.dtype.str for name, v in params.items() if isinstance(v, np.ndarray)}
    optional = {"dtypes": dtypes, "source": _source(encoder)}
    params = concealed_again(params, "model")
    return {"kind": kind, "params": params} | {k: v for k, v in optional.items() if v}


class EditedSource(StillgraphError):
    pass


def check_source(described: Json) -> None:
    """The readout was fitted on the features that the user's code gave then."""
    if not described.get("source"):
        return
    name = described["kind"]
    if name in _BUILTIN:  # only a trained network runs code of the user's
        name = described["params"]["params"]["module"]
        if not _is_imported_module(name):
            raise _not_imported("torch module", name)
        code = user_code.find(name, "model.module")
    else:
        code = _encoder_class(name)
    if described["source"] != user_code.source_fingerprint(code):
        raise EditedSource(
            f"the source of {name} has changed since this model was saved, so its predictions may "
            "be wrong; restore it or fit again, or if it still computes the same, give `predict` "
            "the flag --allow-edited-source or `load` allow_edited_source=True"
        )


def _source(encoder: TransformerMixin) -> str | None:
    if module := _own_module(encoder):
        return user_code.source_fingerprint(user_code.find(module, "model.module"))
    kind: type = type(encoder)
    return None if kind in _BUILTIN.values() else user_code.source_fingerprint(kind)


def state_of(encoder: TransformerMixin) -> Arrays:
    """Any other transformer is saved as an `Encoder` is by default."""
    if isinstance(encoder, Encoder):
        return encoder.state()
    try:
        return Encoder.state(encoder)
    except StillgraphError as error:
        raise _unsavable(encoder, str(error).partition(";")[0]) from None


def load_state(encoder: TransformerMixin, arrays: Arrays) -> None:
    (type(encoder) if isinstance(encoder, Encoder) else Encoder).load_state(encoder, arrays)


def _unsavable(encoder: TransformerMixin, cause: str) -> StillgraphError:
    return StillgraphError(
        f"a {type(encoder).__name__} cannot be saved; subclass Encoder from stillgraph, and define "
        f"`state` and `load_state` ({cause})"
    )


class UnknownEncoder(StillgraphError):
    pass


def build_encoder(described: Json) -> TransformerMixin:
    """A user's class must already be imported: a model's folder never causes code to be loaded."""
    kind, params = described["kind"], dict(described["params"])
    if kind in _BUILTIN and params.get("device") == "cuda":  # this machine may have no GPU
        params["device"] = "auto"
    for name, dtype in described.get("dtypes", {}).items():
        params[name] = np.array(params[name], dtype)
    encoder = _encoder_class(kind)(**(params if kind in _BUILTIN else revealed(params)))
    if (module := _own_module(encoder)) and not _is_imported_module(module):
        raise _not_imported("torch module", module)
    return encoder


def _encoder_class(kind: str) -> Callable[..., TransformerMixin]:
    imported = [found for found in _subclasses(BaseEstimator) if hasattr(found, "transform")]
    known = {_full_name(found): found for found in imported} | _BUILTIN
    if kind not in known:
        raise _not_imported("encoder", kind)
    return known[kind]


def _not_imported(what: str, path: str) -> UnknownEncoder:
    return UnknownEncoder(
        f"the model uses the {what} {path}; import it, and then load again, or give "
        f"`stillgraph predict` the flag --import {path}"
    )


def _own_module(encoder: TransformerMixin) -> str | None:
    """The import path of the user's torch module, which a trained network would call."""
    own = isinstance(encoder, TrainedNetwork) and encoder.kind == "torch"
    return str(encoder.params["module"]) if own else None


def _is_imported_module(path: str) -> bool:
    module, _, name = path.rpartition(".")
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    return isinstance(found, type) and issubclass(found, torch.nn.Module)


def _subclasses(base: type[object]) -> Iterator[type]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _weights_name(content: Json) -> str:
    return Path(f"weights-{str(content['weights_sha256'])[:12]}.safetensors").name


def _checksum(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, np.random.RandomState):
        return None  # the weights that it drew are stored
    if not hasattr(value, "tolist"):
        raise StillgraphError(
            f"{value!r} cannot be saved; use numbers or strings for labels and settings"
        )
    return value.tolist()
