import numpy as np

from stillgraph.drift.own_numbers import OwnNumbers
from stillgraph.graph.database import Database, Entities, Field


def payments(amounts):
    times = np.arange(len(amounts), dtype=float)
    table = Entities(len(amounts), (Field("amount", "number", amounts),), times=times)
    return Database.of({"payments": table}, "payments", labels=np.zeros((len(amounts), 1)))


def test_new_amounts_are_trusted_though_the_common_ones_repeat_fitted_ones():
    amounts = np.random.default_rng(0).lognormal(3, 1, 40_000).round(1)
    numbers = OwnNumbers.of(payments(amounts[:20_000]))
    assert not numbers.off_scale(payments(amounts)).any()
    amounts[20_000:] *= 100
    assert numbers.off_scale(payments(amounts))[20_000:].mean() > 0.9
