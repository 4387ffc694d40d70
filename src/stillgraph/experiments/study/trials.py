"""A finished study's trials as a table, and what they say about the searched ranges."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution

from stillgraph.experiments.records import MeasuredTrial
from stillgraph.experiments.study import studies
from stillgraph.experiments.study.space import Space
from stillgraph.files import Json
from stillgraph.tasks.metric import Metric

_EDGE = 0.05  # of an interval's length, on the scale on which it is sampled


@dataclass(frozen=True)
class Row:
    number: int
    state: str  # complete, pruned or failed
    params: Json
    score: float | None  # the mean validation score, if it is complete
    cpu_seconds: float | None
    split: int | None = None  # the only one that may use it
    measures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Trials:
    rows: list[Row]
    space: Space
    metric: Metric
    cpu_seconds: float | None  # of the trials that gave a score, and of their wide runs
    winners: Sequence[int] = ()  # each split's chosen trial

    @classmethod
    def of(
        cls,
        study: optuna.Study,
        owners: list[int | None],
        winners: Sequence[int],
        space: Space,
        metric: Metric,
    ) -> "Trials":
        """`owners` has an entry for each trial, as `Row.split`."""
        rows, wide = [], studies.wide_outcomes(study).values()
        for trial, owner in zip(study.get_trials(deepcopy=False), owners, strict=False):
            record = studies.outcome_of(trial)
            if isinstance(record, str):
                rows.append(Row(trial.number, "failed", trial.params, None, None, owner))
            else:
                state, score = ("pruned", None) if record.pruned else ("complete", float(record))
                spent, measures = record.cpu_seconds, record.measures or {}
                rows.append(Row(trial.number, state, trial.params, score, spent, owner, measures))
        seconds = [one.cpu_seconds for one in (*rows, *wide) if not isinstance(one, str)]
        return cls(rows, space, metric, sum(filter(None, seconds)) or None, winners)

    @property
    def scored(self) -> list[tuple[Row, float]]:
        """The trials of all splits. One split's score cannot be compared with their means."""
        return [
            (row, row.score) for row in self.rows if row.score is not None and row.split is None
        ]

    @property
    def measured(self) -> list[MeasuredTrial]:
        return [
            MeasuredTrial(r.number, score, r.measures) for r, score in self.scored if r.measures
        ]

    @property
    def best(self) -> Row:
        return self.scored[int(self.metric.best([score for _, score in self.scored]))][0]

    def best_so_far(self) -> list[float | None]:
        """After each trial."""
        found: list[float | None] = []
        for row in self.rows:
            new = row.score if row.split is None else None
            scores = [score for score in (*found[-1:], new) if score is not None]
            found.append(float(self.metric.best_value(scores)) if scores else None)
        return found

    def csv(self) -> str:
        text, keys = io.StringIO(), list(self.space.distributions)
        writer = csv.writer(text, lineterminator="\n")
        header = ["trial", "state", "val_score", "best_val_score", "cpu_seconds"]
        names = list(dict.fromkeys(name for row in self.rows for name in row.measures))
        writer.writerow([*header, *keys, "split", "selected_by", *names])
        for row, best in zip(self.rows, self.best_so_far(), strict=True):
            seconds = row.cpu_seconds and round(row.cpu_seconds, 3)
            values = [row.params.get(key) for key in keys]
            won = " ".join(str(s) for s, winner in enumerate(self.winners) if winner == row.number)
            cells = [row.number, row.state, row.score, best, seconds, *values, row.split, won]
            writer.writerow([*cells, *map(row.measures.get, names)])
        return text.getvalue()

    def importances(self) -> dict[str, float]:
        """Each key's share of the variance of the scores, by Optuna's fANOVA. It is empty unless
        at least two trials differ in their scores."""
        study, distributions = optuna.create_study(), self.space.distributions
        varied = {
            key: distribution
            for key, distribution in distributions.items()
            if len({row.params[key] for row, _ in self.scored}) > 1
        }
        if not varied or len({score for _, score in self.scored}) < 2:
            return {}
        if len(varied) == 1:
            return dict.fromkeys(varied, 1.0)
        for row, score in self.scored:
            params = {key: row.params[key] for key in varied}
            study.add_trial(optuna.create_trial(params=params, distributions=varied, value=score))
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)

    def at_an_edge(self) -> list[str]:
        """Each key whose value is at the same end of its range in all trials that tie for best."""
        params = self.best.params
        ties = [row.params for row, score in self.scored if score == self.best.score]
        return [
            f"{key}={params[key]:.3g} is at the {end} end of {self.space.ranges[key]}"
            for key, distribution in self.space.distributions.items()
            if (end := _end(params[key], distribution))
            and all(_end(tie[key], distribution) == end for tie in ties)
        ]


def _numeric_range(distribution: BaseDistribution) -> tuple[float, float] | None:
    if not isinstance(distribution, CategoricalDistribution):
        return distribution.low, distribution.high  # type: ignore[attr-defined]
    numbers = [
        c for c in distribution.choices if isinstance(c, int | float) and type(c) is not bool
    ]
    return (min(numbers), max(numbers)) if len(numbers) == len(distribution.choices) else None


def _end(value: float, distribution: BaseDistribution) -> str | None:
    ends = _numeric_range(distribution)
    if ends is None or ends[0] == ends[1]:
        return None
    scale = math.log if getattr(distribution, "log", False) else float
    place = (scale(value) - scale(ends[0])) / (scale(ends[1]) - scale(ends[0]))
    margin = 0 if isinstance(distribution, CategoricalDistribution) else _EDGE
    if place <= margin and ends[0] != 0:  # a range that starts at 0 seldom can go lower
        return "lower"
    return "upper" if place >= 1 - margin else None
