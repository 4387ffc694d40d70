"""An encoder as a saved model describes it. A model's folder never causes code to be loaded."""

import json
import sys
from collections.abc import Callable, Iterator

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin

from stillgraph import user_code
from stillgraph.addresses import concealed_again, revealed
from stillgraph.encoders import Encoder
from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.batched import PooledNetwork
from stillgraph.encoders.pooling import parts_of
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.models.catalog import SAVED_ENCODERS
from stillgraph.models.trained.network import TrainedNetwork
from stillgraph.user_functions import (
    OF_ENCODERS,
    POOLING,
    NotImported,
    StoredPath,
    is_function,
    path_of,
)


def describe_encoder(encoder: TransformerMixin) -> Json:
    builtin: dict[type, str] = {kind: name for name, kind in SAVED_ENCODERS.items()}
    kind = builtin.get(type(encoder)) or _full_name(type(encoder))
    if not isinstance(encoder, BaseEstimator):
        raise _unsavable(encoder, "it is no BaseEstimator")
    params = encoder.get_params(deep=False)
    params |= {name: path_of(params[name]) for name in _function_settings(encoder)}
    for name, value in params.items():
        try:
            json.dumps(value, default=as_json)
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
    optional = {"dtypes": dtypes, "source": _source(encoder), "poolings": _pooling_sources(encoder)}
    params = concealed_again(params, "model")
    return {"kind": kind, "params": params} | {k: v for k, v in optional.items() if v}


class EditedSource(StillgraphError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"the source of {name} has changed since this model was saved, so its predictions may "
            "be wrong; restore it or fit again, or if it still computes the same, give `predict` "
            "the flag --allow-edited-source or `load` allow_edited_source=True"
        )


def check_source(described: Json) -> None:
    """The readout was fitted on the features that the user's code gave then."""
    for path, source in described.get("poolings", {}).items():
        if source != user_code.source_fingerprint(POOLING.function(StoredPath(path))):
            raise EditedSource(path)
    if not described.get("source"):
        return
    name = described["kind"]
    if name in SAVED_ENCODERS:  # only a trained network runs code of the user's
        name = described["params"]["params"]["module"]
        if not _is_imported_module(name):
            raise NotImported("torch module", name)
        code = user_code.find(name, "model.module")
    else:
        code = _encoder_class(name)
    if described["source"] != user_code.source_fingerprint(code):
        raise EditedSource(name)


def _function_settings(encoder: TransformerMixin) -> list[str]:
    """The settings that may name a function."""
    params = encoder.get_params(deep=False) if isinstance(encoder, BuiltinEncoder) else {}
    return [role.setting for role in OF_ENCODERS if role.setting in params]


def _own_poolings(encoder: TransformerMixin) -> list[user_code.Function]:
    """A design is not among the code that a model runs, since its matrix is stored."""
    parts = parts_of(encoder.pooling) if isinstance(encoder, PooledNetwork) else []
    return [POOLING.function(part) for part in parts if is_function(part)]


def _pooling_sources(encoder: TransformerMixin) -> dict[str, str]:
    sources = {}
    for pool in _own_poolings(encoder):
        if POOLING.imported(pool.path) is not pool.code:
            raise StillgraphError(
                f"a model with {pool} cannot be saved, since loading would not find that function; "
                "define it with `def`, at the top level of a file of your own"
            )
        sources[pool.path] = user_code.source_fingerprint(pool)
    return sources


def _source(encoder: TransformerMixin) -> str | None:
    if module := _own_module(encoder):
        return user_code.source_fingerprint(user_code.find(module, "model.module"))
    kind: type = type(encoder)
    return None if kind in SAVED_ENCODERS.values() else user_code.source_fingerprint(kind)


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


def build_encoder(described: Json) -> TransformerMixin:
    """A user's class must already be imported: a model's folder never causes code to be loaded."""
    kind, params = described["kind"], dict(described["params"])
    if kind in SAVED_ENCODERS and params.get("device") == "cuda":  # this machine may have no GPU
        params["device"] = "auto"
    for name, dtype in described.get("dtypes", {}).items():
        params[name] = np.array(params[name], dtype)
    encoder = _encoder_class(kind)(**(params if kind in SAVED_ENCODERS else revealed(params)))
    if (module := _own_module(encoder)) and not _is_imported_module(module):
        raise NotImported("torch module", module)
    for name in _function_settings(encoder):
        setattr(encoder, name, StoredPath(getattr(encoder, name)))
    _own_poolings(encoder)  # each must be imported
    return encoder


def _encoder_class(kind: str) -> Callable[..., TransformerMixin]:
    imported = [found for found in _subclasses(BaseEstimator) if hasattr(found, "transform")]
    imported.sort(key=_is_current)  # a reloaded module leaves its former classes in memory
    known = {_full_name(found): found for found in imported} | SAVED_ENCODERS
    if kind not in known:
        raise NotImported("encoder", kind)
    return known[kind]


def _is_current(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is not None and vars(module).get(kind.__name__) is kind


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


def as_json(value: object) -> object:
    if isinstance(value, np.random.RandomState):
        return None  # the weights that it drew are stored
    if not hasattr(value, "tolist"):
        raise StillgraphError(
            f"{value!r} cannot be saved; use numbers or strings for labels and settings"
        )
    return value.tolist()
