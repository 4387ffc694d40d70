"""Score forecasts from every origin of the test period, beside those of baselines."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import norm, t

from stillgraph.calibration.bands import Bands
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.assessment import COVERAGE
from stillgraph.evaluation.bootstrap import interval, resamples
from stillgraph.files import Json
from stillgraph.graph.series import Series
from stillgraph.tasks.forecast import FORECAST, Forecast
from stillgraph.tasks.metric import metrics_for

_LEAST_BLOCKS = 4  # fewer often agree by chance, and say nothing about the spread
_PLOTTED_NODES, _PLOTTED_ORIGINS = 3, 300


@dataclass(frozen=True)
class Backtest:
    series: Series
    rows: np.ndarray  # sorted
    labels: np.ndarray  # of those rows
    forecasts: Mapping[str, np.ndarray]  # like the labels, for `model` and each baseline

    def scores(self, outputs: slice = slice(None)) -> dict[str, dict[str, float | None]]:
        """By system and metric."""
        labels = self.labels[:, outputs]
        task, known = Forecast(labels.shape[1]), not np.isnan(labels).all()
        return {
            system: {
                name: task.score(metric, labels, own[:, outputs]) if known else None
                for name, metric in metrics_for(FORECAST).items()
            }
            for system, own in self.forecasts.items()
        }

    def by_step(self) -> list[Json]:
        size = self.series.channels
        return [
            {"step": step + 1} | self.scores(slice(step * size, (step + 1) * size))
            for step in range(self.series.horizon)
        ]

    def by_channel(self) -> list[Json]:
        size = self.series.channels
        return [self.scores(slice(channel, None, size)) for channel in range(size)]

    def intervals(self, metric: str, seed: int) -> Json:
        """Of each score, and of how much lower the model's `metric` is than each baseline's.

        Errors at nearby times are alike, so whole blocks of origins are drawn, with all nodes.
        """
        origins = self._origins - self._origins[0]
        count = origins[-1] + 1
        horizon = self.series.horizon
        length = max(horizon, min(2 * horizon, count // 5), round(count**0.5))
        blocks = origins * max(1, count // length) // count
        counts = np.hstack(list(resamples(np.arange(blocks[-1] + 1), 1, seed)))
        cells = np.bincount(blocks, (~np.isnan(self.labels)).sum(axis=1)) @ counts
        cells, widening = np.where(cells > 0, cells, np.nan), _widening(len(np.unique(blocks)))

        def resampled(errors: np.ndarray) -> np.ndarray:
            means = np.bincount(blocks, np.nansum(errors, axis=1)) @ counts / cells
            mean = np.nanmean(errors)
            return mean * np.exp(widening * np.log((means / (mean or 1)).clip(1e-300)))

        draws = {}
        for system, own in self.forecasts.items():
            mse, mae = (resampled(np.abs(own - self.labels) ** power) for power in (2, 1))
            draws[system] = {"rmse": mse**0.5, "mae": mae, "mse": mse}
        gains = {name: own[metric] - draws["model"][metric] for name, own in draws.items()}
        return {
            "intervals": {s: {m: interval(v) for m, v in own.items()} for s, own in draws.items()},
            "gains": {name: interval(own) for name, own in gains.items() if name != "model"},
        }

    def coverage(self, bands: Bands) -> Json | None:
        """The share of test values inside intervals from earlier errors, if those are enough."""
        try:
            ends = bands.around(self.series, self.rows, self.forecasts["model"], COVERAGE)
        except StillgraphError:
            return None
        inside = (ends[:, :, 0] <= self.labels) & (self.labels <= ends[:, :, 1])
        return {"wanted": COVERAGE, "reached": float(inside[~np.isnan(self.labels)].mean())}

    def examples(self) -> list[Json]:
        """The first channel's latest forecasts for the last step ahead, of the nodes with the
        lowest, the median and the highest error for their spread."""
        series, output = self.series, self.labels.shape[1] - self.series.channels
        truth, nodes = self.labels[:, output], self.rows % series.nodes
        known = ~np.isnan(truth)

        def means(values: np.ndarray) -> np.ndarray:
            return np.bincount(nodes[known], values[known]) / np.bincount(nodes[known]).clip(1)

        if not known.any():
            return []
        tested = np.unique(nodes[known])
        spreads = means(np.abs(truth - means(truth)[nodes.clip(max=tested[-1])]))
        errors = means(np.abs(self.forecasts["model"][:, output] - truth))
        order = tested[np.argsort((errors / spreads.clip(1e-300))[tested], kind="stable")]
        places = np.unique(np.linspace(0, len(order) - 1, _PLOTTED_NODES).round().astype(int))
        found = []
        for node in order[places]:
            own = np.flatnonzero(known & (nodes == node))[-_PLOTTED_ORIGINS:]
            steps = self._origins[own] + series.horizon
            curves = {"truth": truth[own], "model": self.forecasts["model"][own, output]}
            curves |= {"steps": steps, "times": series.times(steps)}
            found.append({"id": series.ids[node]} | {k: v.tolist() for k, v in curves.items()})
        return found

    @cached_property
    def _origins(self) -> np.ndarray:
        return self.rows // self.series.nodes


def _widening(blocks: int) -> float:
    """Resamples of few blocks vary too little, by the ratio of Student's quantile to the normal."""
    if blocks < _LEAST_BLOCKS:
        return np.nan
    return float(t.ppf(0.975, blocks - 1) / norm.ppf(0.975) * np.sqrt(blocks / (blocks - 1)))
