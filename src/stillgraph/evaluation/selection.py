"""What a study keeps of each trial, and how each split chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from stillgraph.evaluation.candidate import Candidate
from stillgraph.files import Json
from stillgraph.models.base import Curve
from stillgraph.tasks.metric import Metric, all_metrics

Table = list[list[float]]  # [splits][penalties]


@dataclass(frozen=True)
class TrialRecord:
    """It is stored as JSON, and holds no test score."""

    config: Json
    penalties: list[float]
    train: Table  # in `metric`, as is `val`
    val: Table
    seconds: dict[str, float]
    started: float
    ended: float
    threads: int | None = None
    source: str | None = None  # `provenance.source` in the process that ran it
    chosen: list[Json] | None = None  # for each split, the settings that the model chose
    metric: str = "accuracy"
    accuracy: dict[str, Table] | None = None  # by part, for classes that another metric scores
    cpu_seconds: float | None = None
    curves: list[Curve] | None = None  # for each split, if it was trained by epochs
    pruned: bool = False  # then no split chooses it, and it may lack the later splits

    @property
    def objective(self) -> Metric:
        return all_metrics()[self.metric]

    @property
    def best_val(self) -> np.ndarray:
        """Each split's validation score at its best penalty."""
        return self.objective.best_value(self.val)

    def __float__(self) -> float:
        """What the sampler is told."""
        return float(self.best_val.mean())


@dataclass(frozen=True)
class Choice:
    trial: int
    candidate: Candidate  # with the chosen penalty alone
    val_accuracy: float | None  # for classes
    val_score: float


def choose(records: dict[int, TrialRecord], among: list[list[int]] | None = None) -> list[Choice]:
    """Each split's best trial and penalty, by its own validation rows and nothing else.

    Ties go to the earlier trial, then the stronger penalty. The mean over splits would be a better
    tie-breaker, but other splits validate on this one's test rows. `among` limits each split to
    some of the trials.
    """
    first, choices = next(iter(records.values())), []
    metric, best_val = first.objective, {n: record.best_val for n, record in records.items()}
    for split in range(len(first.val)):
        numbers = sorted(among[split] if among else records)
        number = numbers[metric.best([best_val[n][split] for n in numbers])]
        record = records[number]
        best = int(metric.best(record.val[split]))
        candidate = replace(
            Candidate.from_config(record.config), penalties=(record.penalties[best],)
        )
        if record.chosen:
            candidate.params.update(record.chosen[split])
        score = record.val[split][best]
        accuracy = score if metric.name == "accuracy" else None
        if record.accuracy:
            accuracy = record.accuracy["val"][split][best]
        choices.append(Choice(number, candidate, accuracy, score))
    return choices


def nominees(records: dict[int, TrialRecord], best: int, protocol: str) -> list[list[int]]:
    """For each split, the `best` narrow trials whose wide runs it may choose from.

    Under `strict` a split nominates by its own validation rows alone, so up to `best` times as many
    trials as there are splits run wide.
    """
    numbers = sorted(records)
    merits = np.array([records[n].objective.merit(records[n].best_val) for n in numbers]).T
    if protocol == "shared":
        merits[:] = merits.mean(axis=0)
    return [[numbers[i] for i in np.argsort(-row, kind="stable")[:best]] for row in merits]
