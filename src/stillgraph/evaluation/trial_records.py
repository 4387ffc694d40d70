"""What a study keeps of each trial, and how each split chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.files import Json
from stillgraph.models.base import Curve
from stillgraph.tasks.metric import Metric, all_metrics, stored_metric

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
    splits: list[int] | None = None  # those that it was solved for, if not all
    measures: dict[str, float] | None = None  # of a sample of its features

    @property
    def objective(self) -> Metric:
        return stored_metric(self.metric, self.config) or all_metrics()[self.metric]

    @property
    def best_val(self) -> np.ndarray:
        """Each split's validation score at its best penalty."""
        return self.objective.best_value(self.val)

    @property
    def solved(self) -> list[int]:
        """The split of each row of `train`, `val`, `chosen` and `curves`."""
        return self.splits or list(range(len(self.val)))

    def score_of(self, split: int) -> float | None:
        """A split's validation score at its best penalty, or None if it may not choose this."""
        if self.pruned or split not in self.solved:
            return None
        row = self.solved.index(split)
        return None if self.curves and self.curves[row]["pruned"] else float(self.best_val[row])

    def __float__(self) -> float:
        """The mean over the splits that it was solved for."""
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
    choices = []
    for split in range(_split_count(records)):
        offered = {number: records[number] for number in among[split]} if among else records
        number = _best(offered, split, 1)[0]
        choices.append(_choice(number, records[number], split))
    return choices


def nominees(records: dict[int, TrialRecord], best: int, protocol: str) -> list[list[int]]:
    """For each split, the `best` narrow trials whose wide runs it may choose from.

    Under `strict` a split nominates by its own validation rows alone.
    """
    splits = range(_split_count(records))
    if protocol == "strict":
        return [_best(records, split, best) for split in splits]
    merits = {n: record.objective.merit(record.best_val).mean() for n, record in records.items()}
    return [sorted(merits, key=lambda n: (-merits[n], n))[:best] for _ in splits]


def _split_count(records: dict[int, TrialRecord]) -> int:
    return 1 + max(split for record in records.values() for split in record.solved)


def _best(records: dict[int, TrialRecord], split: int, count: int) -> list[int]:
    """The best of the trials that a split may choose, in order."""
    scores = {number: records[number].score_of(split) for number in sorted(records)}
    left = {number: score for number, score in scores.items() if score is not None}
    if not left:
        raise StillgraphError(f"every trial diverged on split {split}; lower model.learning_rate")
    metric, found = next(iter(records.values())).objective, list[int]()
    while left and len(found) < count:
        found.append(list(left)[metric.best(list(left.values()))])
        del left[found[-1]]
    return found


def _choice(number: int, record: TrialRecord, split: int) -> Choice:
    row = record.solved.index(split)
    best = int(record.objective.best(record.val[row]))
    candidate = replace(Candidate.from_config(record.config), penalties=(record.penalties[best],))
    if record.chosen:
        candidate.params.update(record.chosen[row])
    score = record.val[row][best]
    accuracy = score if record.metric == "accuracy" else None
    if record.accuracy:
        accuracy = record.accuracy["val"][row][best]
    return Choice(number, candidate, accuracy, score)
