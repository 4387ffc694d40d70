"""Where a line of runs over the width starts to fit its training rows."""

import numpy as np

from stillgraph.measures.interpolation import InterpolationThreshold, threshold_of
from stillgraph.report.results import Result
from stillgraph.report.sweeps.finding import WIDTH, Sweep


def has_thresholds(sweep: Sweep) -> bool:
    return sweep.over_width and sweep.has_unpenalised and sweep.example.metric.name == "accuracy"


def units(line: list[Result]) -> np.ndarray:
    return np.array([point.given[WIDTH] for point in line])


def units_to_match_rows(line: list[Result]) -> float | None:
    """The width at which there is a feature for each training row, if the features were counted."""
    widest = line[-1]
    if not widest.n_features:
        return None
    return float(widest.rows["train"] * widest.given[WIDTH] / widest.n_features)


def thresholds(line: list[Result]) -> list[InterpolationThreshold]:
    """Each split's interpolation threshold, among the widths that were run."""
    saturated = line[-1].n_features >= line[-1].rows["train"]
    widths = units(line).tolist()
    by_split = np.transpose([point.unpenalised["train"] / 100 for point in line])
    return [threshold_of(widths, scores.tolist(), saturated=saturated) for scores in by_split]


def median_threshold(line: list[Result]) -> float | None:
    widths = [found.width for found in thresholds(line)]
    return None if None in widths else float(np.median(np.array(widths)))
