"""Points that have not been tried: blind ones for all splits, and each split's own."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, QMCSampler
from optuna.trial import TrialState

from stillgraph.experiments.study._compat import grid_choices
from stillgraph.files import Json
from stillgraph.tasks.metric import Direction

Distributions = dict[str, BaseDistribution]
# The points that a split has tried, each with its validation score, or None if it has none.
History = list[tuple[Json, float | None]]

_ATTEMPTS = 30  # at a point that is no repeat


def blind_points(space: Distributions, count: int, seed: int | None) -> list[Json]:
    """The start of a scrambled Sobol sequence, which covers the space evenly."""
    with warnings.catch_warnings(category=ExperimentalWarning, action="ignore"):
        sampler = QMCSampler(scramble=True, seed=seed)
    study, blank, points = optuna.create_study(), optuna.create_trial(value=0), list[Json]()
    for _ in range(count):
        points.append(untried(lambda: sampler.sample_relative(study, blank, space), points, space))
    return points


def own_point(
    space: Distributions, history: History, sampler: BaseSampler, direction: Direction
) -> Json:
    """What the sampler proposes next, in a study that holds one split's scores and no others.

    It sees a choice of numbers as their ranks, and so knows which values are neighbours.
    """
    ladders = {key: ladder for key in space if (ladder := _ladder(space[key]))}
    ranked = space | {key: IntDistribution(0, len(ladders[key]) - 1) for key in ladders}
    study = optuna.create_study(direction=direction, sampler=sampler)
    for point, score in history:
        params = point | {key: ladders[key].index(point[key]) for key in ladders}
        state = TrialState.PRUNED if score is None else TrialState.COMPLETE
        study.add_trial(
            optuna.create_trial(params=params, distributions=ranked, value=score, state=state)
        )

    def propose() -> Json:
        trial = study.ask(ranked)
        study.tell(trial, state=TrialState.PRUNED)  # if it is a repeat, the next one lies elsewhere
        return trial.params | {key: ladders[key][trial.params[key]] for key in ladders}

    return untried(propose, [point for point, _ in history], space)


def untried(propose: Callable[[], Json], tried: list[Json], space: Distributions) -> Json:
    """The first proposal that is no repeat. If there are only repeats, a point of the grid."""
    seen = {_key(point) for point in tried}
    for _ in range(_ATTEMPTS):
        point = propose()
        if _key(point) not in seen:
            return point
    grid = grid_of(space) or {}
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return next((other for other in points if other and _key(other) not in seen), point)


def grid_of(space: Distributions) -> dict[str, list[Any]] | None:
    """Each key's distinct values, or None if a range is continuous."""
    try:
        return {key: list(dict.fromkeys(grid_choices(space[key]))) for key in space}
    except ValueError:
        return None


def _key(point: Json) -> frozenset[tuple[str, Any]]:
    """A sampler and the grid may round the steps of a range differently."""
    return frozenset(
        (key, float(f"{value:.12g}") if isinstance(value, float) else value)
        for key, value in point.items()
    )


def _ladder(distribution: BaseDistribution) -> list[float]:
    """The values of a choice of numbers, in ascending order. Of any other range, none."""
    choices: Any = distribution.choices if isinstance(distribution, CategoricalDistribution) else ()
    return sorted(choices) if all(type(choice) in (int, float) for choice in choices) else []
