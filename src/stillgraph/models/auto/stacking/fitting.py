"""Fit the second stage, and choose each part's share on held-out rows."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from stillgraph.data.splits import Split, folds_of
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.graph.database import Described
from stillgraph.models.auto.criterion import Criterion, least_gain
from stillgraph.models.auto.prior import featureless, neighbours_are_alike
from stillgraph.models.auto.stacking.aggregates import is_table, table_columns
from stillgraph.models.auto.stacking.boosting import boost
from stillgraph.models.auto.stacking.evidence import forget_labels
from stillgraph.models.auto.stacking.stack import Design, Stack, Stage, Versions
from stillgraph.models.base import HeldOut
from stillgraph.models.boosted import Boosted
from stillgraph.resources import require_memory
from stillgraph.threads import side_by_side, threads_for

log = logging.getLogger(__name__)

# From sets of training rows to the kernel model's scores of all rows, for each set.
FirstStage = Callable[[Sequence[np.ndarray]], Sequence[np.ndarray]]

_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_LEAST_TREE_ROWS = 100
_LEAST_ROWS_FOR_WORDS = 5000  # with fewer, trees on single words learn too little
_FEW_IN_A_CLASS = 20
_STACK_FROM = 0.75  # the trees' share, from which another round is tried


def fit_stack(
    mixture: Mixture,
    grams: Grams,
    first: FirstStage,
    targets: np.ndarray,
    split: Split,
    criterion: Criterion,
) -> tuple[Stack, HeldOut]:
    """With `mixture.blend`, its shares and `rounds` hold. Without, they are chosen.

    The held-out scores are of the training and validation rows that judged.
    """
    stage = cross_fitted(mixture, grams, first, targets, split.train, criterion, split.groups)
    rows = split.val if criterion.only_val else np.r_[split.train, split.val]
    blender = _Blender(mixture, stage, criterion, rows, targets[rows])
    blender.choose() if mixture.blend is None else blender.follow(mixture.blend)
    return blender.finished()


def cross_fitted(
    mixture: Mixture,
    grams: Grams,
    first: FirstStage,
    targets: np.ndarray,
    train: np.ndarray,
    criterion: Criterion,
    groups: np.ndarray | None = None,
) -> Stage:
    """Only the targets of the training rows are read."""
    forget_labels(grams.context)
    task, own = criterion.task, np.ma.masked_invalid(targets[train])
    means, units = own.mean(axis=0).filled(0), np.ones(task.outputs)
    if task.problem == "regression":
        units = np.where(own.ptp(axis=0).filled(0) > 0, own.std(axis=0).filled(1), 1)
    labels, fold = np.full(targets.shape, np.nan), np.full(len(targets), -1)
    labels[train] = (targets[train] - means) / units
    groups = None if groups is None else groups[train]
    folds = folds_of(task, task.labels(targets[train]), np.arange(len(train)), groups=groups)
    for number, part in enumerate(folds):
        fold[train[part.val]] = number
    whole, *others = first([train, *(train[part.train] for part in folds)])
    offsets = np.array([(scores - whole) / units for scores in others], np.float32)
    edges = not (mixture.leaves_out("aggregates") or isinstance(grams.context.given, Described))
    reads_labels = edges and not (mixture.stable or mixture.leaves_out("labels"))
    design = Design(task.problem, means.tolist(), units.tolist(), edges, reads_labels)
    return Stage(grams, design, Versions(labels, fold, offsets), (whole - means) / units)


@dataclass
class _Blender:
    mixture: Mixture
    stage: Stage
    criterion: Criterion
    rows: np.ndarray  # that judge
    truth: np.ndarray  # their targets
    shares: dict[str, float] = field(default_factory=lambda: {"kernel": 1.0})
    tables: dict[str, np.ndarray] = field(default_factory=dict)  # held-out scores, by part
    rounds: list[list[Boosted]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tables["kernel"] = self._merged(self.stage.kernel)

    def follow(self, blend: dict[str, float]) -> None:
        self.shares = {"kernel": 1 - sum(blend.values())} | blend
        if "own_trees" in blend:
            self.stage = replace(self.stage, own=self._own_trees(self.stage.folds))
        for part in blend.keys() - {"trees"}:
            self.tables[part] = self._merged(getattr(self.stage, part))
        latest = [self.stage.kernel(fold) for fold in self.stage.folds]
        for _ in range(self.mixture.rounds if "trees" in blend else 0):
            models, latest = self._round(latest)
            self.rounds.append(models)
            self.tables["trees"] = self.stage.versions.merged(latest)

    def choose(self) -> None:
        stage, mixture, context = self.stage, self.mixture, self.stage.grams.context
        trained = (stage.versions.fold >= 0).sum()
        if stage.design.labels:
            few = trained <= _FEW_IN_A_CLASS * self.criterion.task.outputs
            few = few and stage.design.problem == "classification"
            if few and not mixture.leaves_out("diffusion") and context.shared(neighbours_are_alike):
                self._offer("self_training", assumed=1)
            if not mixture.leaves_out("propagation"):
                self._offer_propagation()
        if trained < _LEAST_TREE_ROWS or not mixture.rounds:
            return
        wanted = not mixture.leaves_out("own_trees") and not context.shared(featureless)
        tabular = wanted and is_table(context)
        if tabular or (wanted and min(trained, mixture.tree_rows) >= _LEAST_ROWS_FOR_WORDS):
            self._offer_own_trees()
        if not mixture.leaves_out("trees") and (stage.design.edges or not tabular):
            self._offer_trees()

    def finished(self) -> tuple[Stack, HeldOut]:
        stage, criterion, scores = self.stage, self.criterion, self._blended()
        blend = {part: share for part, share in self.shares.items() if part != "kernel"}
        if stage.own:  # with no share left, they still give the later trees a column
            blend.setdefault("own_trees", 0.0)
        shift = 0.0
        if blend and criterion.shifts_by_metric and not self.mixture.leaves_out("prior_shift"):
            shift = criterion.best_shift(scores, self.truth)
        scores = scores - shift * np.array(stage.design.means)
        alone = {part: self._judged(table) for part, table in self.tables.items()}
        state = {k: v for k, v in stage.grams.context.state.items() if "network." not in k}
        fitted = (self.rounds, stage.versions, state, scores, stage.own)
        stack = Stack(stage.design, blend, shift, *fitted)
        values = {k: criterion.value(v, self.truth) for k, v in (alone | {"blend": scores}).items()}
        trees = self.tables.get("trees", stage.first)
        return stack.on(stage, trees), HeldOut(self.rows, scores, values)

    def _offer(self, part: str, assumed: float) -> None:
        """The part gets the assumed share, unless another is clearly better."""
        self.tables[part] = self._merged(getattr(self.stage, part))
        errors = self._errors(self.tables[part])
        errors[assumed] -= least_gain(len(self.rows))
        self._take(part, min(errors, key=errors.__getitem__))

    def _offer_propagation(self) -> None:
        assumed = self.stage.grams.context.shared(featureless)
        few = (self.stage.versions.fold >= 0).sum() < _LEAST_TREE_ROWS  # for one fold to tell
        if assumed or few or self._first_fold_gain(self.stage.propagation(0)) > 0:
            self._offer("propagation", assumed=float(assumed))

    def _offer_own_trees(self) -> None:
        log.info("Trying trees on each node's own columns")
        without, first = self.stage, self._own_trees(self.stage.folds[:1])
        if self._first_fold_gain(replace(without, own=first).own_trees(0)) <= 0:
            return
        self.stage = replace(without, own=first + self._own_trees(without.folds[1:]))
        self._offer("own_trees", assumed=0)
        self.stage = self.stage if "own_trees" in self.shares else without

    def _own_trees(self, folds: range) -> list[Boosted]:
        """They see no label of their fold, not even to stop, since their scores become inputs."""
        train, targets = self._lessons()
        x = self.stage.grams.context.shared(table_columns)[train]
        task, metric = self.criterion.task, self.criterion.metric.name

        def fit(fold: int) -> Boosted:
            kept = self.stage.versions.fold[train] != fold
            return boost(x[kept], targets[kept], np.zeros(kept.sum(), bool), task, metric, fold)

        return side_by_side(fit, folds)

    def _lessons(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that trees are fitted on, and their targets."""
        train = np.flatnonzero(self.stage.versions.fold >= 0)
        train = np.sort(np.random.default_rng(0).permutation(train)[: self.mixture.tree_rows])
        targets = self.stage.versions.labels[train] + self.stage.offset
        return train, targets if self.stage.design.problem == "regression" else targets.round()

    def _offer_trees(self) -> None:
        latest, share = [self.stage.kernel(fold) for fold in self.stage.folds], 0.0
        best, margin = np.inf, 10 * least_gain(len(self.rows))
        for number in range(self.mixture.rounds if self.stage.design.labels else 1):
            log.info("Trying round %d of trees on the neighbourhoods", number + 1)
            trial = partial(self._beats, latest[0], margin) if number else self._is_harmless
            models, latest = self._round(latest, trial)
            if not models:
                break
            table = self.stage.versions.merged(latest)
            errors = self._errors(table)
            if (error := min(errors.values())) > best - margin:
                break
            best, share, self.tables["trees"] = error, self._largest_share(table, errors), table
            self.rounds.append(models)
            if min(errors, key=errors.__getitem__) < _STACK_FROM:
                break
        self.rounds = self.rounds if share else []
        self._take("trees", share)

    def _largest_share(self, table: np.ndarray, errors: dict[float, float]) -> float:
        """The largest that is within a standard error of the best.

        These rows chose the kernel's weights, and judge one fold's trees where other rows get the
        mean of five. Both make the trees look worse than they are.
        """
        share = min(errors, key=errors.__getitem__)
        best = self._with(table, share)
        for larger in (other for other in _SHARES if other > share):
            noise = self.criterion.standard_error(self._with(table, larger), best, self.truth)
            if errors[larger] > min(errors.values()) + noise:
                break
            share = larger
        return share

    def _round(
        self, latest: list[np.ndarray], trial: Callable[[np.ndarray], bool] | None = None
    ) -> tuple[list[Boosted], list[np.ndarray]]:
        """Trees for each fold and their scores, or none if the first ones' fail the `trial`."""
        stage, fold = self.stage, self.stage.versions.fold
        train, targets = self._lessons()
        columns = [stage.label_columns(0, latest[0])]
        plain, others = stage.plain_columns.shape[1], columns[0].shape[1]
        working = (plain + others) * max(len(fold), 3 * len(train))  # of each thread
        cells = len(fold) * (2 * plain + 5 * others) + threads_for(len(stage.folds)) * working
        require_memory(4 * cells, f"the trees' inputs for {len(fold):,} nodes", "set rounds to 0")
        columns += [stage.label_columns(k, latest[k]) for k in stage.folds[1:]]
        own = np.choose(fold[train, None], [table[train] for table in columns])
        x = np.hstack([stage.plain_columns[train], own])
        task, metric = self.criterion.task, self.criterion.metric.name

        def fit(k: int) -> tuple[Boosted, np.ndarray]:
            model = boost(x, targets, fold[train] == k, task, metric, k)
            return model, stage.trees(model, columns[k])

        fitted = [] if trial is None else [fit(0)]
        if trial is not None and not trial(fitted[0][1]):
            return [], []
        fitted += side_by_side(fit, stage.folds[len(fitted) :])
        return [model for model, _ in fitted], [scores for _, scores in fitted]

    def _is_harmless(self, table: np.ndarray) -> bool:
        """One fold's trees look worse than the mean of five, so a loss must be a clear one."""
        new = self.stage.versions.fold[self.rows] <= 0
        before, after = (self._with(table, share)[new] for share in _SHARES[:2])
        criterion, truth = self.criterion, self.truth[new]
        loss = criterion(after, truth) - criterion(before, truth)
        return loss <= 1.5 * criterion.standard_error(after, before, truth)

    def _beats(self, earlier: np.ndarray, margin: float, table: np.ndarray) -> bool:
        return self._first_fold_gain(table) >= self._first_fold_gain(earlier) + margin

    def _first_fold_gain(self, table: np.ndarray) -> float:
        """What the first version of a part takes off the error at its best share, on the rows
        whose labels it has not seen. It says whether to compute the other versions."""
        new = self.stage.versions.fold[self.rows] <= 0
        errors = [self.criterion(self._with(table, s)[new], self.truth[new]) for s in _SHARES]
        return errors[0] - min(errors[1:])

    def _take(self, part: str, share: float) -> None:
        shares = {name: (1 - share) * own for name, own in self.shares.items()} | {part: share}
        self.shares = {name: own for name, own in shares.items() if own}

    def _errors(self, table: np.ndarray) -> dict[float, float]:
        return {share: self.criterion(self._with(table, share), self.truth) for share in _SHARES}

    def _with(self, table: np.ndarray, share: float) -> np.ndarray:
        return (1 - share) * self._blended() + share * self._judged(table)

    def _blended(self) -> np.ndarray:
        parts = [share * self._judged(self.tables[part]) for part, share in self.shares.items()]
        return np.sum(parts, axis=0)

    def _judged(self, table: np.ndarray) -> np.ndarray:
        """The rows that judge, in the targets' own units."""
        return table[self.rows] * self.stage.design.units + self.stage.design.means

    def _merged(self, part: Callable[[int], np.ndarray]) -> np.ndarray:
        return self.stage.versions.merged(map(part, self.stage.folds))
