"""Train a network on each split, and keep the epoch with the best validation score."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stillgraph.data.splits import Split
from stillgraph.encoders.products import tensor
from stillgraph.encoders.scaling import Scaler
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs, feature_count, level_of
from stillgraph.models.base import Curve, Direct, Fit, Fitted, Model, Stopwatch
from stillgraph.models.trained.batches import Batch
from stillgraph.models.trained.network import TrainedNetwork
from stillgraph.models.trained.settings import Training, split_params
from stillgraph.seeding import seeded
from stillgraph.tasks import Task

_DIVERGED_ABOVE = 1e4  # guessing has a loss of about 1


class Diverged(StillgraphError):
    pass


class Pruning:
    """What a search says to stop early. This one stops nothing."""

    def stops_split(self, split: int, val: list[float]) -> bool:
        """Given the split's validation score after each epoch so far."""
        return False

    def stops_trial(self, curves: list[Curve]) -> bool:
        """Given the curves of the splits so far."""
        return False


@dataclass(frozen=True)
class Trained(Model):
    kind: str
    params: Json
    seed: int
    device: str
    metric: str | None = None  # what chooses the epoch; by default the problem's own
    # Given in a search, where a split that diverges counts as pruned. Failing the whole trial
    # would let one split's labels decide what the others may choose.
    pruning: Pruning | None = None

    @property
    def settings(self) -> Training:
        return split_params(self.kind, self.params)[0]

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, scaler = Stopwatch(), Scaler.fit(self.settings.scaling, inputs)
        level = level_of(inputs)
        fitted, curves, failures, whole = [], [], [], None
        for number, split in enumerate(splits):
            network = TrainedNetwork(self.kind, self.params, level, task.problem, self.device)
            shift, scale = _standard_units(targets[split.train], task)
            with seeded(self.seed):  # afresh, so that a split's result does not depend on others
                network.start(feature_count(inputs), scaler, shift, scale)
                whole = whole or network.batch(inputs)
                lessons = tensor(((targets - shift) / scale).astype(np.float32), whole.device)
                try:
                    curve = self._train(network, whole, lessons, targets, split, number, task)
                except Diverged as failure:
                    failures.append(failure)
                    if self.pruning is None or len(failures) == len(splits):
                        raise
                    curve = Curve(loss=[], val=[], pruned=True)
            curves.append(curve)
            scores = network.scores(whole.in_parts()) if curve["val"] else np.zeros(targets.shape)
            fitted.append(Fitted.of(Direct(network), scores, curve))
            if len(curves) < len(splits) and self.pruning and self.pruning.stops_trial(curves):
                break
        watch.lap("train")
        return Fit(fitted, watch.seconds)

    def _train(
        self,
        network: TrainedNetwork,
        whole: Batch,
        lessons: Tensor,  # the targets in standard units
        targets: np.ndarray,
        split: Split,
        number: int,
        task: Task,
    ) -> Curve:
        settings, module = self.settings, network.module_
        metric = task.metric(self.metric or task.default_metric)
        labels, parts = task.labels(targets[split.val]), list(whole.in_parts(split.val))

        def validate() -> float:
            scores = network.scores(parts)[split.val if whole.sizes is None else slice(None)]
            return task.score(metric, labels, scores) if np.isfinite(scores).all() else math.nan

        optimiser = torch.optim.Adam(
            module.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        curve, best = Curve(loss=[], val=[], pruned=False), {}
        for epoch in range(settings.epochs):
            module.train()
            total = 0.0
            for out, rows in _passes(module, whole, split.train, settings.batch_size):
                loss = _loss(task.problem, out, lessons[rows])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total += loss.item() * len(rows) / len(split.train)
            curve["loss"].append(total)
            curve["val"].append(validate())
            if not math.isfinite(total + curve["val"][-1]):
                raise _diverged(f"its output is NaN or infinite in epoch {epoch + 1}", settings)
            since_best = epoch - int(metric.best(curve["val"]))
            if not since_best:
                best = deepcopy(module.state_dict())
            if since_best >= settings.patience or epoch + 1 == settings.epochs:
                break
            if self.pruning and self.pruning.stops_split(number, curve["val"]):
                curve["pruned"] = True
                break
        if curve["loss"][-1] > _DIVERGED_ABOVE:
            raise _diverged(f"its last training loss is {curve['loss'][-1]:.1g}", settings)
        module.load_state_dict(best)
        return curve


def _diverged(sign: str, settings: Training) -> Diverged:
    return Diverged(
        f"the network diverged: {sign}; lower model.learning_rate, which is "
        f"{settings.learning_rate:.3g}"
    )


def _passes(
    module: torch.nn.Module, whole: Batch, train: np.ndarray, batch_size: int
) -> Iterator[tuple[Tensor, np.ndarray]]:
    """One epoch's outputs, each with the training rows that they belong to."""
    if whole.sizes is None:
        yield module(whole)[train], train
        return
    order = train[torch.randperm(len(train)).numpy()]
    for rows in np.array_split(order, math.ceil(len(train) / batch_size)):
        yield module(whole.graphs(rows)), rows


def _standard_units(targets: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The shift and scale that standardise a regression's targets, and leave others as they are."""
    if task.problem != "regression":
        return np.zeros(task.outputs), np.ones(task.outputs)
    known = np.ma.masked_invalid(targets)
    deviations = known.std(axis=0).filled(0)
    return known.mean(axis=0).filled(0), np.where(deviations > 0, deviations, 1)


def _loss(problem: str, out: Tensor, targets: Tensor) -> Tensor:
    if problem == "classification":
        return functional.cross_entropy(out, targets)
    known = ~targets.isnan()
    if problem == "multilabel":
        return functional.binary_cross_entropy_with_logits(out[known], targets[known])
    return functional.mse_loss(out[known], targets[known])
