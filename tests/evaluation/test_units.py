"""What is resampled together, and how many such units an interval needs."""

from types import SimpleNamespace

import numpy as np
import pytest

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.splits import Split
from stillgraph.evaluation.backtest import Backtest
from stillgraph.evaluation.units import resampled_units, sample_of
from stillgraph.graph.database import Database, Entities, Reference
from stillgraph.report.forecast_page import headline

ROWS = np.arange(100)


def units_of(**references):
    table = Entities(100, references=tuple(Reference(n, n, own) for n, own in references.items()))
    database = Database.of({"visits": table}, "visits", labels=np.zeros((100, 1)))
    reading = SimpleNamespace(dataset=SimpleNamespace(whole=database))
    return resampled_units(Holdout(reading, Split(ROWS[:40], test=ROWS[40:]), {}))


def test_the_finest_entities_that_repeat_are_resampled():
    patient = np.where(ROWS < 97, ROWS % 20, -1)
    units, name = units_of(ward=ROWS % 6, patient=patient, bill=np.minimum(ROWS, 98))
    assert (name, len(set(units)), units[0] == units[20]) == ("patient", 23, True)
    assert units_of(country=ROWS % 3, bill=ROWS) == (None, None)


def test_a_sample_has_whole_units_if_enough_of_them_fit():
    units = np.arange(4000) % 1000
    rows, factor = sample_of(units, 1000, 0)
    assert (set(np.bincount(units[rows])), factor) == ({0, 4}, 0.5)
    rows, factor = sample_of(units % 10, 1000, 0)
    assert (len(set(units[rows] % 10)), factor) == (10, 1)


@pytest.mark.parametrize(("origins", "enough"), [(20, False), (24, True)])
def test_a_forecast_needs_four_blocks_for_an_interval(origins, enough):
    labels = np.random.default_rng(0).normal(size=(origins, 6))
    forecasts = {"model": 0 * labels, "seasonal": 0 * labels}
    test = Backtest(SimpleNamespace(nodes=1, horizon=6), np.arange(origins), labels, forecasts)
    found = test.intervals("rmse", 0)
    assert (found["intervals"]["model"]["rmse"] is not None) == enough
    text = headline(found | {"metric": "rmse", "chosen": "seasonal", "test": test.scores()})
    assert text.startswith("The model is the best baseline")
    assert "apart" not in text
