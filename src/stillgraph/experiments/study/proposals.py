"""The points of a `strict` study: blind ones for all splits, and then each split's own."""

import warnings
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, QMCSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from stillgraph.files import Json
from stillgraph.tasks.metric import Direction

Distributions = dict[str, BaseDistribution]
# The points that a split has tried, each with its validation score, or None if it has none.
History = list[tuple[Json, float | None]]

_ATTEMPTS = 30  # at a point that is no repeat


class Proposed(RandomSampler):
    """Gives a study's trial a point that was chosen elsewhere."""

    def __init__(self, point: Json) -> None:
        super().__init__()
        self._point = point

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._point[param_name]


def blind_points(space: Distributions, count: int, seed: int | None) -> list[Json]:
    """The start of a scrambled Sobol sequence, which covers the space evenly."""
    with warnings.catch_warnings(category=ExperimentalWarning, action="ignore"):
        sampler = QMCSampler(scramble=True, seed=seed)
    study, blank, points = optuna.create_study(), optuna.create_trial(value=0), list[Json]()
    for _ in range(count):
        points.append(_new(lambda: sampler.sample_relative(study, blank, space), points))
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

    return _new(propose, [point for point, _ in history])


def _new(propose: Callable[[], Json], tried: list[Json]) -> Json:
    """A point that has not been tried, unless the space seems to have none left."""
    for _ in range(_ATTEMPTS):
        point = propose()
        if point not in tried:
            break
    return point


def _ladder(distribution: BaseDistribution) -> list[float]:
    """The values of a choice of numbers, in ascending order. Of any other range, none."""
    choices: Any = distribution.choices if isinstance(distribution, CategoricalDistribution) else ()
    return sorted(choices) if all(type(choice) in (int, float) for choice in choices) else []
