"""An encoder of the user's own, which a config names by its import path."""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sklearn.base import TransformerMixin, clone

from stillgraph import user_code
from stillgraph.addresses import knows_passwords, revealed, scrubbed
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Stopwatch
from stillgraph.models.linear import Encoded
from stillgraph.models.untrained import Untrained
from stillgraph.seeding import seeded


@dataclass(frozen=True)
class Custom(Untrained):
    seed: int = 0  # of the global generators, for an encoder that has no `random_state`

    def _encoded(self, inputs: Inputs, splits: Sequence[Split], watch: Stopwatch) -> Encoded:
        with seeded(self.seed), blamed_on(type(self.encoder).__name__):
            return super()._encoded(inputs, splits, watch)


def custom_encoder(path: str, params: Json, seed: int, device: str) -> TransformerMixin:
    """Each `random_state` and `device` that `params` leaves open gets the run's."""
    make = user_code.find(path, "model.encoder")
    check_arguments(make, path, params)
    with seeded(seed), blamed_on(path):
        encoder = make(**revealed(params))
    if not all(hasattr(encoder, name) for name in ("get_params", "transform", "fit_transform")):
        raise StillgraphError(
            f"{path} is no scikit-learn transformer; let it subclass stillgraph.Encoder and "
            "define fit and transform, or for a torch module use model=torch model.module=..."
        )
    try:
        names = clone(encoder).get_params()
    except (AttributeError, RuntimeError) as error:
        raise StillgraphError(
            f"{path} cannot be copied: {scrubbed(user_code.describe(error))}; its constructor "
            "must store each argument unchanged, under the argument's own name"
        ) from None
    with blamed_on(path):
        keys = {key: key.rpartition("__")[2] for key in names.keys() - params.keys()}
        runs = {"random_state": seed, "device": device}
        return encoder.set_params(**{key: runs[name] for key, name in keys.items() if name in runs})


def check_arguments(
    make: Callable[..., object], path: str, params: Json, filled: Collection[str] = ()
) -> None:
    """Refuse keys that the constructor lacks, or needs. The `filled` ones are not the user's."""
    signature = inspect.signature(make)
    try:
        signature.bind(**params, **dict.fromkeys(filled))
    except TypeError as error:
        keys = ", ".join(name for name in signature.parameters if name not in filled) or "none"
        raise StillgraphError(
            f"{path} cannot be built: {error}; set each of its arguments ({keys}) as in "
            "+model.name=value"
        ) from None


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn an error of the user's code into one line that points at it."""
    try:
        yield
    except StillgraphError:
        raise
    except (Exception, SystemExit) as error:
        cause = None if knows_passwords() else error  # Hydra writes a cause to the job's log
        raise StillgraphError(f"{name} failed: {scrubbed(user_code.describe(error))}") from cause
