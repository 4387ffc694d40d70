"""A fitted model that forecasts a series."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self, cast

import numpy as np
import pandas as pd

from stillgraph.calibration.bands import Bands
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.data.own.series.reading import read_like
from stillgraph.data.own.sources import Source
from stillgraph.data.own.spelling import respelt
from stillgraph.data.own.table import listing
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.series import SERIES, Series
from stillgraph.models.forecasts.predictors import Changes, Repeat
from stillgraph.persistence import saved_encoders
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.forecast_signature import column_names
from stillgraph.tasks.forecast import FORECAST

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastModel(FittedModel):
    """It keeps no values: each forecast reads the series that it is given."""

    level = SERIES
    learns_from = "step"
    encoding: Encoding
    layout: SeriesLayout
    bands: Bands

    @property
    def problem(self) -> str:
        return FORECAST

    @property
    def params(self) -> Json:
        encoder = self.predictor.encoder
        own = {"kind": self.predictor.kind} if encoder is None else encoder.get_params()
        return own | {"horizon": self.layout.horizon, "step": str(self.layout.clock)}

    def read(self, edges: Source, nodes: Source) -> Series:
        return read_like(edges, nodes, self.encoding, self.layout).series

    def forecast(
        self, series: Series, ids: Sequence[object] | None = None, coverage: float | None = None
    ) -> pd.DataFrame:
        """A line for each node and each step after the last. It is blank for a channel that has
        never had a value."""
        nodes, horizon = _node_numbers(series, ids), series.horizon
        rows = (series.steps - 1) * series.nodes + nodes
        found = {"prediction": self.predictor.scores(series, rows)}
        if coverage is not None:
            ends = self.bands.around(series, rows, found["prediction"], coverage)
            found |= {"lower": ends[:, :, 0], "upper": ends[:, :, 1]}
        unseen = np.isnan(series.values[:, nodes, : series.channels]).all(axis=0)
        names = np.array(series.ids, object)[nodes]
        if unseen.any():
            blank = listing(names[unseen.any(axis=1)].tolist())
            log.warning("There is no value to forecast from for %s, so some cells are blank", blank)
        times = series.times(series.steps + np.arange(horizon))
        table = {"id": names.repeat(horizon), "time": np.tile(times, len(nodes))}
        for prefix, values in found.items():
            values = np.where(unseen[:, None], np.nan, values.reshape(len(nodes), horizon, -1))
            columns = values.reshape(-1, series.channels).T
            table |= dict(zip(column_names(prefix, self.encoding), columns, strict=True))
        return pd.DataFrame(table)

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        content |= {"layout": asdict(self.layout), "ids": self.bands.ids, "encoder": None}
        arrays |= {"errors": self.bands.errors, "factors": self.bands.factors}
        if (encoder := self.predictor.encoder) is not None:
            content["encoder"] = saved_encoders.describe_encoder(encoder)
            arrays |= prefixed("encoder", encoder.state())
        return content, arrays

    @classmethod
    def restored(cls, content: Json, arrays: Arrays) -> Self:
        encoder = content["encoder"] and saved_encoders.build_encoder(content["encoder"])
        if encoder is not None:
            saved_encoders.load_state(encoder, under("encoder", arrays))
        kind = Repeat if content["predictor"] == Repeat.kind else Changes
        return cls(
            **cls.common_fields(content),
            predictor=kind.restored(encoder, content, arrays),
            layout=SeriesLayout.from_json(content["layout"]),
            bands=Bands(arrays["errors"], arrays["factors"], tuple(content["ids"])),
        )


def _node_numbers(series: Series, ids: Sequence[object] | None) -> np.ndarray:
    if ids is None:
        return np.arange(series.nodes)
    if isinstance(ids, str) or not len(ids):
        raise StillgraphError("ids must be a list of one or more nodes")
    wanted = respelt(np.array([str(name).strip() for name in ids], object), series.ids)
    places = pd.Index(series.ids, object).get_indexer(pd.Index(wanted, object))
    if (places < 0).any():
        absent = listing(wanted[places < 0].tolist())
        raise StillgraphError(f"the series has no node {absent}; correct the ids")
    return cast(np.ndarray, pd.unique(places))
