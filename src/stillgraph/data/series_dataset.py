"""A series as a dataset whose rows are nodes at origins, and its split by time."""

from collections.abc import Sequence

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.series import Series
from stillgraph.tasks.forecast import FORECAST

CHANNEL = "value"  # the name of the one that a wide table has
TEST_PERCENT = 20  # of the steps
_VAL_SHARE = 0.15  # of the steps before those
_LEAST_ORIGINS = 4  # for training


def series_dataset(series: Series, channels: Sequence[str]) -> Dataset:
    if 2 * series.horizon >= series.steps:
        raise _too_short(series)
    cells = series.steps * series.nodes * series.horizon * series.channels
    from stillgraph.resources import require_memory  # it imports torch, which `fetch` is spared

    require_memory(24 * cells, f"a backtest of {cells:,} forecasts", "lower --horizon")
    names = [f"{name}_{step + 1}" for step in range(series.horizon) for name in channels]
    return Dataset(series, series.labels(), problem=FORECAST, names=tuple(names))


def last_percent(series: Series, percent: float = TEST_PERCENT) -> int:
    """The first step of so much of the series."""
    return int(series.steps * (100 - percent) // 100)


def split_by_time(dataset: Dataset, test: int, val: int | None = None, end: int = 0) -> Split:
    """From the first steps that are forecast in the test and in validation. Any `end` is the step
    from which the test starts no more forecasts.

    All targets of a part come before the first origin of the next one.
    """
    series = dataset.whole
    assert isinstance(series, Series)
    rows = dataset.labelled
    origins, val_end = rows // series.nodes, test - 1 - series.horizon
    first = val_end - max(2, round(_VAL_SHARE * test)) if val is None else val - 1
    split = Split(
        rows[origins < first - series.horizon],
        rows[(origins >= first) & (origins < val_end)],
        rows[(origins >= test - 1) & (origins < (end or series.steps) - 1)],
    )
    if len(np.unique(split.train // series.nodes)) < _LEAST_ORIGINS or not len(split.val):
        raise _too_short(series)
    if not len(split.test):
        raise StillgraphError("no node of the test period has an earlier value; test a longer one")
    return split


def before_test(dataset: Dataset, split: Split) -> np.ndarray:
    """All rows whose targets come before the test's first origin."""
    rows = dataset.labelled
    return rows[rows <= split.val.max()]


def _too_short(series: Series) -> StillgraphError:
    return StillgraphError(
        f"{series.steps:,} step(s) leave too few values to train on and to validate with, for a "
        f"horizon of {series.horizon:,}; give a longer series, a shorter --horizon or longer parts"
    )
