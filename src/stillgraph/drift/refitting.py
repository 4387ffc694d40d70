"""Fit the readout again on a changed graph, from the training labels that the model stores."""

from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.drift.changes import Changes
from stillgraph.evaluation.selecting import Labelled
from stillgraph.models.base import Model, Predictor
from stillgraph.tasks import Classification, Task

_ENOUGH_NODES = 100
_MOST_NODES = 200_000  # for a held-out score


@dataclass(frozen=True)
class Refit:
    train: np.ndarray  # rows of the changed graph
    account: str  # the nodes that it rests on, or else why there is none
    predictor: Predictor | None = None
    scores: np.ndarray | None = None
    failed: bool = False  # whether it was tried, and could not predict the held-out nodes
    figures: str = ""  # the held-out scores
    weaker: bool = False  # whether it passed, but scores clearly below the fitted readout
    loss: str = ""  # names the outputs that had to be left out


def refit(
    changes: Changes, states: np.ndarray, first: Predictor, task: Task, names: np.ndarray
) -> Refit:
    """`states` are the features that the `first` stage gives the changed graph."""
    if not first.refits:
        return Refit(np.arange(0), "a trained model has no readout to refit")
    fitted, graph, labels = changes.fitted, changes.graph, changes.labels(task)
    train, trained = np.flatnonzero(task.known(labels)), task.known(fitted.labels).sum()
    present = f"{len(train):,} of the {trained:,} training nodes"
    kept, classes = _teachable(task, labels[train], fitted.labels), isinstance(task, Classification)
    if len(train) < min(_ENOUGH_NODES, trained / 2):
        return Refit(train, f"this one has only {present}, too few to refit on")
    lost = ", ".join(map(repr, names[~kept].tolist()))
    loss = f"too few training nodes are left to learn the {task.output} {lost}" if lost else ""
    if kept.sum() < 1 + classes:
        return Refit(train, f"this one has only {present}, so {loss}")

    # A class without examples gets a constant score. A column without any cannot be fitted.
    own = task if classes else replace(task, outputs=int(kept.sum()))
    data = Labelled(graph, labels if classes else labels[:, kept], own)
    train = np.flatnonzero(own.known(data.labels))
    model = first.refitter(graph, states, train)
    # Another graph may use the same ids. Its states would then say nothing about the labels.
    now, then = held_out_score(model, data), fitted.held_out
    metric, chance = task.metric(task.skill_metric), 1 / kept.sum() if classes else task.chance
    later, earlier = (metric.shown(score) + metric.unit for score in (now, then))
    figures = f"held-out {metric.title} {later}, and {earlier} at first"
    if now < min(then - 0.05, (then + chance) / 2):
        failure = f"a refit on the {present} that this one seems to have fails ({figures})"
        return Refit(train, failure + (f", and {loss}" if loss else ""), failed=True)

    if loss and classes:
        loss += ", which is now never predicted"
    elif loss:
        loss += ", for which every node now gets the training nodes' mean"
        labels[np.ix_(train, ~kept)] = task.constant_scores(fitted.labels, 1)[0, ~kept]
    (again,) = Labelled(graph, labels, task).fit(model, [Split(train)])
    scores = again.scores(np.arange(graph.nodes))[:, 0]
    noise = np.sqrt(8 / len(train))  # 2.5 standard errors of a share, on a fifth of these nodes
    weaker = then - now > max((then - chance) / 4, noise)
    return Refit(
        train, present, again.predictor(0), scores, figures=figures, weaker=weaker, loss=loss
    )


def held_out_score(model: Model, data: Labelled) -> float:
    """The task's skill metric on a fifth of the labelled rows, of a readout fitted on the rest."""
    rows = np.flatnonzero(data.task.known(data.labels))
    if len(rows) > _MOST_NODES:
        dealt = data.task.shuffled(data.labels, rows, np.random.default_rng(0))
        rows = np.sort(dealt[:: -(-len(rows) // _MOST_NODES)])
    fold = data.folds(rows)[0]
    scores = data.fit(model, [fold])[0].scores(fold.val)[:, 0]
    return data.task.score(data.task.metric(data.task.skill_metric), data.labels[fold.val], scores)


def _teachable(task: Task, labels: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Which outputs these labels can teach as the `whole` of them could."""
    if isinstance(task, Classification):
        return np.isin(np.arange(task.outputs), labels)
    present = ~np.isnan(labels).all(axis=0)
    return present & [task.covers(labels[:, [i]], whole[:, [i]]) for i in range(task.outputs)]
