"""A model as plain settings, which can be stored and sent between processes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from inspect import signature

from stillgraph.checks import check_choice
from stillgraph.data.dataset import Dataset, Memo
from stillgraph.encoders.series.base import SeriesEncoder
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.models.base import Model
from stillgraph.models.catalog import (
    AUTO_FORECAST,
    BASELINES,
    ENCODERS,
    forecasting_with,
    model_for,
)
from stillgraph.models.custom import Custom, custom_encoder
from stillgraph.models.history.blend import Blend
from stillgraph.models.history.on_database import OnDatabase
from stillgraph.models.trained.model import Pruning, Trained
from stillgraph.models.trained.settings import split_params
from stillgraph.readout.base import check_penalties
from stillgraph.resources import pick_device
from stillgraph.tasks.forecast import FORECAST
from stillgraph.user_code import find


@dataclass(frozen=True)
class Candidate:
    """An encoder's settings, and the penalties to try on its features."""

    encoder: str  # a key of `ENCODERS` or `BASELINES`, or the import path of the user's own
    params: Json
    penalties: tuple[float, ...]
    per_sample: bool

    @classmethod
    def from_config(cls, config: Json) -> "Candidate":
        params, readout = dict(config["model"]), config["readout"]
        del params["name"]
        if params["encoder"] == "auto" and config["dataset"].get("problem") == FORECAST:
            if params.get("without") or params.get("weights") or readout["penalty"] is not None:
                raise StillgraphError(
                    "for a series, auto mixes no views and chooses its own penalty; leave "
                    "model.without, model.weights and readout.* alone"
                )
            params = {"encoder": AUTO_FORECAST}
        penalties = readout["penalties"] if readout["penalty"] is None else readout["penalty"]
        return cls(params.pop("encoder"), params, check_penalties(penalties), readout["per_sample"])

    @property
    def user_code(self) -> Callable[..., object] | None:
        """The user's own encoder or torch module, if it is one."""
        if self.encoder == "torch":
            return find(self.params["module"], "model.module")
        builtin = self.encoder in ENCODERS or self.encoder in BASELINES
        return None if builtin else find(self.encoder, "model.encoder")

    def for_estimator(self, level: str, rows: int) -> "Candidate":
        """The same fit on so many rows. An estimator's penalty is per sample only for nodes."""
        if self.encoder in BASELINES or self.encoder == "auto":
            return self
        factor = float(rows) ** (self.per_sample - (level == "node"))
        penalties = tuple(penalty * factor for penalty in self.penalties)
        return replace(self, penalties=penalties, per_sample=level == "node")

    def for_dataset(
        self,
        dataset: Dataset,
        seed: int,
        device: str,
        metric: str,
        *,
        spectrum: bool = False,
        pruning: Pruning | None = None,
    ) -> Model:
        """The model for a study's trial. Later fits on the dataset reuse its work."""
        memo = dataset.memo
        if isinstance(dataset.whole, Database):
            return OnDatabase(self.for_described(dataset.whole, seed, device, metric), memo)
        return self.build(
            seed, device, spectrum=spectrum, metric=metric, pruning=pruning, memo=memo
        )

    def for_described(self, database: Database, seed: int, device: str, metric: str) -> Model:
        """The model for the database's described rows, which must carry over to further ones."""
        if self.encoder == "label_propagation":
            raise StillgraphError(
                "label propagation needs edges between the labelled rows, which a database's rows "
                "do not have; use model=auto"
            )
        if self.encoder != "auto":
            return self.build(seed, device, metric=metric)
        if database.times is None:
            stable = replace(self, params=self.params | {"stable": True})
            return stable.build(seed, device, metric=metric)
        if self.params.get("without") or self.params.get("weights") or self.penalties != (1,):
            raise StillgraphError(
                "for rows with times, auto mixes no views and chooses its own penalty; leave "
                "model.without, model.weights and readout.* alone"
            )
        return Blend(metric=metric, seed=seed)

    def build(
        self,
        seed: int,
        device: str,
        *,
        spectrum: bool = False,
        metric: str | None = None,
        pruning: Pruning | None = None,
        memo: Memo | None = None,
    ) -> Model:
        """`auto` optimises `metric`. With `pruning`, it tells a trained network when to stop.

        `memo` is that of the dataset, if later fits on it should reuse this one's work.
        """
        if self.encoder in BASELINES:
            return self._baseline(seed, device, metric, pruning)
        penalties = check_penalties(self.penalties)
        if self.encoder not in ENCODERS:
            own = custom_encoder(self.encoder, self.params, seed, device)
            return Custom(own, penalties, self.per_sample, spectrum, seed=seed)
        encoder = ENCODERS[self.encoder]()
        self._check_keys(encoder.get_params())
        encoder.set_params(**self.params, random_state=seed)
        if "device" in encoder.get_params():
            encoder.set_params(device=device)
        encoder.check_params()
        if isinstance(encoder, SeriesEncoder):
            return forecasting_with(encoder, penalties, self.per_sample)
        options: Json = {"per_sample": self.per_sample, "spectrum": spectrum, "memo": memo}
        model = model_for(encoder, penalties, metric, exact=True, **options)
        if self.per_sample and not model.readout.per_sample:
            raise StillgraphError("the penalties of auto are not per sample; use readout=auto")
        return model

    def _baseline(
        self, seed: int, device: str, metric: str | None, pruning: Pruning | None
    ) -> Model:
        if tuple(self.penalties) != (1,) or self.per_sample:
            raise StillgraphError(f"{self.encoder} has no ridge readout; leave readout.* alone")
        kind = BASELINES[self.encoder]
        if not issubclass(kind, Model):
            split_params(self.encoder, self.params)
            pick_device(device)
            return Trained(self.encoder, self.params, seed, device, metric, pruning)
        keys = signature(kind).parameters
        self._check_keys(keys)
        return kind(**self.params, **({"random_state": seed} if "random_state" in keys else {}))

    def _check_keys(self, arguments: Iterable[str]) -> None:
        for key in self.params:
            check_choice("model key", key, sorted({*arguments} - {"random_state", "device"}))
