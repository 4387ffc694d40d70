"""Each trial's values. They are drawn in memory, where a sampler sees only what the schedule lets
it see, so every worker draws the same."""

from functools import cached_property

import optuna
from optuna.trial import TrialState

from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments.study import proposals, studies
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.schedule import Schedule
from stillgraph.files import Json
from stillgraph.tasks.metric import Direction


class Points:
    def __init__(self, sampling: Sampling, schedule: Schedule, direction: Direction) -> None:
        self._sampling, self._schedule, self._direction = sampling, schedule, direction
        self._space = sampling.distributions
        self._study = optuna.create_study(direction=direction)
        self._drawn: list[optuna.Trial] = []  # in `_study`, by position
        self._told = 0

    def after(self, earlier: list[Json], outcomes: studies.Outcomes) -> Json:
        """The next trial's point. `outcomes` holds at least those that the schedule needs."""
        number = len(earlier)
        if self._schedule.blind is None:
            while len(self._drawn) <= number:  # a sampler has a state, so it repeats others' draws
                self._draw(earlier, outcomes)
            return self._drawn[number].params
        if (split := self._schedule.owner(number)) is None:
            return self._blind_points[number]
        scores = {n: _score(outcomes[n], split) for n in self._schedule.needs(number)}
        history = [(earlier[n], scores.get(n)) for n in self._schedule.related(number)]
        sampler = self._sampling.sampler(number)
        return proposals.own_point(self._space, history, sampler, self._direction)

    @cached_property
    def _blind_points(self) -> list[Json]:
        count = self._sampling.limited(self._schedule.blind or 0, self._schedule.splits)
        return proposals.blind_points(self._space, count, self._sampling.config.get("seed"))

    def _draw(self, earlier: list[Json], outcomes: studies.Outcomes) -> None:
        study, position = self._study, len(self._drawn)
        if position == self._schedule.batch_start(position):
            while self._schedule.follows_scores and self._told < position:
                studies.finish_trial(study, self._drawn[self._told], outcomes[self._told])
                self._told += 1
            study.sampler = self._sampling.sampler(position)
        asked: list[optuna.Trial] = []

        def propose() -> Json:
            if asked:  # that was a repeat, and this sends the sampler elsewhere
                study.tell(asked[-1], state=TrialState.PRUNED)
            asked.append(study.ask(self._space))
            return asked[-1].params

        point = proposals.untried(propose, earlier[:position], self._space)
        if position < len(earlier):  # it differs if there is no seed, or the batches have changed
            point = earlier[position]
        if point != asked[-1].params:
            study.tell(asked[-1], state=TrialState.FAIL)
            study.enqueue_trial(point)
            asked.append(study.ask(self._space))
        self._drawn.append(asked[-1])


def _score(outcome: TrialRecord | str, split: int) -> float | None:
    """None stands for any trial that the split may not choose, so that it cannot tell why."""
    return None if isinstance(outcome, str) else outcome.score_of(split)
