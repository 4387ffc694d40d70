"""The config keys of a trained network."""

from dataclasses import dataclass, fields
from inspect import signature

from stillgraph import user_code
from stillgraph.checks import check_choice, check_flag, check_integer, check_number
from stillgraph.encoders.scaling import SCALINGS
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.adjacency import DIRECTIONS
from stillgraph.models.custom import check_arguments

LAYERS = ("mlp", "gcn", "sage", "gat", "gin")
CHANNELS = ("in_channels", "out_channels")  # the arguments of a module that the data decide


@dataclass
class Training:
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 300
    patience: int = 40  # training stops after this many epochs without a better validation score
    batch_size: int = 64  # graphs; the nodes of one graph are a single batch
    pooling: str = "sum"  # of a graph's nodes
    direction: str = "undirected"
    scaling: str = "standard"

    def check(self) -> None:
        check_number("model.learning_rate", self.learning_rate, allow_zero=False)
        check_number("model.weight_decay", self.weight_decay)
        for name in ("epochs", "patience", "batch_size"):
            check_integer(f"model.{name}", getattr(self, name))
        check_choice("model.pooling", self.pooling, ("sum", "mean", "max"))
        check_choice("model.direction", self.direction, DIRECTIONS)
        check_choice("model.scaling", self.scaling, SCALINGS)


@dataclass
class Stacked(Training):
    """A network of one of `LAYERS`."""

    units: int = 64
    layers: int = 2
    dropout: float = 0.5
    input_dropout: float = 0.0
    norm: str = "none"
    residual: bool = False
    heads: int = 4  # of GAT, among which the units are shared out

    def check(self) -> None:
        super().check()
        for name in ("units", "layers", "heads"):
            check_integer(f"model.{name}", getattr(self, name))
        for name in ("dropout", "input_dropout"):
            check_number(f"model.{name}", share := getattr(self, name))
            if share >= 1:
                raise StillgraphError(f"model.{name} must be below 1, not {share}")
        check_choice("model.norm", self.norm, ("none", "layer", "batch"))
        check_flag("model.residual", self.residual)


@dataclass
class OwnModule(Training):
    """The user's torch module. Any further key is an argument of its constructor."""

    module: str = "???"  # Hydra's mark for a value that must be given


def split_params(kind: str, params: Json) -> tuple[Training, Json]:
    """The checked settings, and the arguments of the user's module."""
    settings = OwnModule if kind == "torch" else Stacked
    keys = [key.name for key in fields(settings)]
    training = settings(**{key: params[key] for key in keys if key in params})
    training.check()
    others = {key: value for key, value in params.items() if key not in keys}
    if isinstance(training, OwnModule):
        _check_module(training.module, others)
        return training, others
    for key in others:
        check_choice("model key", key, keys)
    if kind == "gat" and training.units % training.heads:
        raise StillgraphError(
            f"model.units is {training.units}; make it a multiple of model.heads, {training.heads}"
        )
    return training, {}


def _check_module(path: str, arguments: Json) -> None:
    make = user_code.find(path, "model.module")
    if given := arguments.keys() & set(CHANNELS):
        raise StillgraphError(f"the data decide model.{min(given)}; leave it out")
    try:
        signature(make).bind_partial(**dict.fromkeys(CHANNELS))
    except TypeError:
        raise StillgraphError(
            f"{path} must take the arguments in_channels and out_channels, as PyG's models do"
        ) from None
    check_arguments(make, path, arguments, CHANNELS)
