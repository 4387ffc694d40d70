import numpy as np
import pandas as pd
import pytest

from stillgraph import StillgraphError
from stillgraph.data.own.series.holdout import read_series_holdout
from stillgraph.encoders.series.seasons import find_seasons
from stillgraph.models.forecasts.predictors import Repeat


def read(nodes, edges=None, **options):
    return read_series_holdout(edges, nodes, {"problem": "forecast"} | options)


def wide(times):
    values = np.random.default_rng(0).normal(size=(len(times), 2)).round(3)
    return pd.DataFrame({"time": times, "a": values[:, 0], "b": values[:, 1]})


def long(times):
    return wide(times).melt("time", var_name="id", value_name="y")


def dates(start, freq, zone=None):
    return pd.date_range(start, periods=60, freq=freq, tz=zone)


@pytest.mark.parametrize(
    ("times", "step", "following"),
    [
        (np.arange(60) * 5 + 2, "5", 302),
        (np.arange(60) / 10, "0.1", 6.0),
        (dates("2024-01-01", "15min"), "15 minutes", "2024-01-01 15:00:00"),
        (dates("2024-01-01", "7D"), "1 week", "2025-02-24"),
        (dates("2024-01-01", "28D"), "4 weeks", "2028-08-07"),
        (dates("2024-01-01", "B"), "1 weekday", "2024-03-25"),
        (dates("2019-02-01", "ME"), "1 month", "2024-02-29"),
        (dates("2000-01-01", "QS"), "3 months", "2015-01-01"),
        (dates("2019-01-01", "MS").strftime("%Y-%m"), "1 month", "2024-01-01"),
        (dates("2019-01-01", "MS", "Europe/Berlin"), "1 month", "2024-01-01"),
        (dates("2024-03-01", "D", "Europe/Berlin"), "1 day", "2024-04-30"),
        (dates("2024-10-26", "h", "Europe/Berlin"), "1 hour", "2024-10-28 11:00:00+01:00"),
        (dates("2024-03-20", "6h").tz_localize("CET"), "6 hours", "2024-04-04 00:00:00+02:00"),
    ],
)
def test_the_step_is_found_despite_gaps(times, step, following):
    table = wide(times)
    table.drop([7, 8, 30]).sample(frac=1, random_state=0).to_csv("series.csv", index=False)
    series = read("series.csv").reading.series
    assert (str(series.clock), series.times(np.array([60]))[0]) == (step, following)
    table.loc[[7, 8, 30], ["a", "b"]] = np.nan
    np.testing.assert_array_equal(series.values[:, :, 0], table[["a", "b"]])


@pytest.mark.parametrize(("start", "steps"), [("2024-03-30", 61), ("2024-10-26", 59)])
def test_wall_times_without_a_zone_pass_through_daylight_saving(start, steps):
    times = dates(start, "h", "Europe/Berlin").tz_localize(None)
    assert read(long(times), label="y").reading.series.steps == steps


def test_a_long_table_gives_the_series_of_a_wide_one_and_sorts_its_other_columns():
    times = dates("2024-01-01", "h")
    table = long(times).assign(rain=np.arange(120) % 7, size=[3] * 60 + [9] * 60)
    found = read(table.sample(frac=1, random_state=0), label="y", horizon="3h").reading
    same = read(wide(times)).reading.series
    np.testing.assert_array_equal(found.series.values[:, :, :1], same.values)
    assert (found.layout.covariates, found.series.horizon) == (("rain",), 3)
    assert found.series.x.tolist() == [[-1], [1]]


@pytest.mark.parametrize("marked", [False, True])
def test_no_target_reaches_the_first_origin_of_a_later_part(marked):
    table = wide(range(60))
    if marked:
        table["part"] = ["train"] * 30 + ["val"] * 15 + ["test"] * 15
    train, val, test = (rows // 2 for rows in read(table, horizon=4).split.parts.values())
    assert (train.max() + 4, val.max() + 4) == (val.min() - 1, test.min() - 1)
    assert (test.min() + 1, test.max()) == (45 if marked else 48, 58)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (long([*range(59), 20]), {"label": "y"}, "row 60: 'a' has this time in row 21 too"),
        (wide([0.5, *range(1, 60)]), {}, "row 1: the time '0.5' lies between the steps of 1"),
        (wide([*range(59), None]), {}, "row 60: the time 'time' is blank"),
        (wide([*range(59), 9999]), {}, "row 60: most steps of 1 have no row"),
        (long(range(60)), {}, "name the values of a long table with --label"),
        (wide(range(60)), {"horizon": "2h"}, "the times are numbers"),
        (wide(dates("2024-01-01", "D")), {"horizon": "36h"}, "not one or more whole steps"),
        (wide(range(60)), {"horizon": 25}, "a shorter --horizon"),
        (wide(range(60)), {"random_split": True}, "leave out --random-split"),
        (wide(range(60)).assign(split=["train", "test"] * 30), {}, "row 2: this test row"),
        (wide(range(60)), {"edges": {"source": ["a"], "target": ["c"]}}, "'c'"),
    ],
)
def test_bad_tables_are_refused(table, options, cause):
    with pytest.raises(StillgraphError, match=cause):
        read(table, **options)


def test_a_season_is_found_under_a_trend_and_none_in_noise():
    table, steps = wide(range(400)), np.arange(400)
    assert find_seasons(read(table).reading.series) == []
    table["a"] += 3 * np.sin(2 * np.pi * steps / 37) + steps
    assert find_seasons(read(table).reading.series) == [37]


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_the_seasonal_value_follows_the_wall_clock(start):
    times = pd.date_range(start, periods=24 * 3, freq="h", tz="Europe/Berlin")
    series = read(pd.DataFrame({"time": times, "a": times.hour})).reading.series
    assert Repeat(24).scores(series)[-13:-1, 0].tolist() == times.hour[-12:].tolist()
