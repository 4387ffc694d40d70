"""A fitted classifier as a folder of JSON and safetensors. Nothing in it is pickled."""

import hashlib
import json
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import yaml
from sklearn.utils.validation import check_is_fitted

from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders import ENCODERS
from stillgraph.encoders.base import under
from stillgraph.errors import StillgraphError
from stillgraph.estimators.graphs import GraphClassifier
from stillgraph.estimators.guard import FittedGraph
from stillgraph.estimators.nodes import NodeClassifier
from stillgraph.files import read_json, write_bytes, write_json, write_text
from stillgraph.readout.ridge import RidgePath

INDEX = "model.json"
_CLASSIFIERS: dict[str, Any] = {"node": NodeClassifier, "graph": GraphClassifier}
_SCALARS = ("penalty_", "val_accuracy_", "val_score_", "sensitivity_", "evaluation_")
_REMEDY = "copy the model's whole folder again, or fit it again"


def check_target(folder: Path) -> None:
    """Saving replaces an earlier model, and nothing else."""
    if folder.exists() and not folder.is_dir():
        raise StillgraphError(f"{folder} is a file, but a model is a folder; choose another name")
    if (folder / INDEX).exists():
        ours = (folder / INDEX).read_bytes()[:64].find(b'"stillgraph-model/') >= 0
    else:
        ours = not (folder / "MLmodel").exists()
    if not ours:
        raise StillgraphError(f"{folder} holds another program's model; choose another folder")


def save(model: Any, folder: Path) -> list[Path]:
    """Returns the files, relative to the folder."""
    check_is_fitted(model)
    check_target(folder)
    encoder, kinds = model.encoder_, {kind: name for name, kind in ENCODERS.items()}
    if type(encoder) not in kinds:
        raise StillgraphError(f"a {type(encoder).__name__} cannot be saved; use pickle for it")
    arrays = {f"encoder.{name}": array for name, array in encoder._arrays().items()}
    arrays |= {"readout.weights": model._path.weights, "readout.intercept": model._path.intercept}
    params = model.get_params(deep=False) | {"encoder": None}
    if isinstance(model.encoder, str):
        params["encoder"] = model.encoder
    if isinstance(params["class_weight"], dict):  # JSON's keys are only strings
        params["class_weight"] = list(params["class_weight"].items())
    content = {
        "task": encoder._task,
        "params": params,
        "encoder": {"kind": kinds[type(encoder)], "params": encoder.get_params()},
        "classes": model.classes_,
        "encoding": model.encoding_ and asdict(model.encoding_),
        **{name: getattr(model, name) for name in _SCALARS},
    }
    if encoder._task == "node":
        remembered = vars(model._fitted).items()
        arrays |= {f"graph.{k}": v for k, v in remembered if isinstance(v, np.ndarray)}
        content["graph"] = {k: v for k, v in remembered if not isinstance(v, np.ndarray)}

    # The weights go under a new name and the index last, so a crash leaves the old model whole.
    weights = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()})
    content["weights_sha256"] = hashlib.sha256(weights).hexdigest()
    content = json.loads(json.dumps(content, default=_plain))
    name = _weights_name(content)
    write_bytes(folder / name, weights)
    write_json(folder / INDEX, "model", content | {"sha256": _checksum(content)})
    flavor = {
        "loader_module": "stillgraph.estimators.pyfunc",
        "python_version": platform.python_version(),
    }
    write_text(folder / "MLmodel", yaml.safe_dump({"flavors": {"python_function": flavor}}))
    for stale in set(folder.glob(f"weights-{'[0-9a-f]' * 12}.safetensors")) - {folder / name}:
        stale.unlink()
    return [Path(file) for file in (name, INDEX, "MLmodel")]


def load(path: str | Path) -> NodeClassifier | GraphClassifier:
    """Load the folder that `save` or `stillgraph fit` wrote. No code in it is run."""
    folder = Path(path)
    if not (folder / INDEX).is_file():
        raise StillgraphError(f"{folder} is not a model's folder: it has no {INDEX}")
    content = read_json(folder / INDEX, "model", _REMEDY, ("sha256", "weights_sha256"))
    if content.pop("sha256") != _checksum(content):
        raise StillgraphError(f"{folder / INDEX} is damaged or was edited; {_REMEDY}")
    file = folder / _weights_name(content)
    weights = file.read_bytes() if file.is_file() else b""
    if hashlib.sha256(weights).hexdigest() != content["weights_sha256"]:
        raise StillgraphError(f"{file} is missing or damaged; {_REMEDY}")
    try:
        return _restored(content, safetensors.numpy.load(weights))
    except (KeyError, TypeError, ValueError, safetensors.SafetensorError):
        raise StillgraphError(f"{folder} is not a whole model; {_REMEDY}") from None


def _restored(content: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    kind, settings = ENCODERS[content["encoder"]["kind"]], content["encoder"]["params"]
    if settings["device"] == "cuda":  # the next machine may have no GPU
        settings["device"] = "auto"
    params = content["params"] | {"encoder": content["params"]["encoder"] or kind(**settings)}
    if isinstance(params["class_weight"], list):
        params["class_weight"] = dict(params["class_weight"])
    model = _CLASSIFIERS[content["task"]](**params)
    model.encoder_ = kind(**settings)
    model.encoder_._restore(under("encoder", arrays))
    model.classes_ = np.array(content["classes"])
    model.encoding_ = content["encoding"] and Encoding.from_json(content["encoding"])
    for name in _SCALARS:
        setattr(model, name, content[name])
    model._path = RidgePath(
        (model.penalty_,), np.arange(len(model.classes_)), **under("readout", arrays)
    )
    if content["task"] == "node":
        model._fitted = FittedGraph(**content["graph"] | under("graph", arrays))
    return model


def _weights_name(content: dict[str, Any]) -> str:
    return Path(f"weights-{str(content['weights_sha256'])[:12]}.safetensors").name


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return None  # the weights that it drew are stored
    if not hasattr(value, "tolist"):
        raise StillgraphError(f"{value!r} cannot be saved; use numbers or strings for the labels")
    return value.tolist()
