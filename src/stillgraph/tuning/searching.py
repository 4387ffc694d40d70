"""Search for the best model on one split, within a time budget. No test label gets here."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, cast

import numpy as np
from sklearn.base import TransformerMixin, clone

from stillgraph.calibration.outputs import Outputs
from stillgraph.calibration.thresholds import parse_threshold
from stillgraph.checks import check_choice, check_integer, check_number
from stillgraph.choices import BUDGET, MODELS
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders import HopMeans, Network
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import families
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.selecting import Labelled, Validation, Winner, select
from stillgraph.files import Json
from stillgraph.graph.database import Described
from stillgraph.graph.structure import Graph, Inputs, level_of
from stillgraph.models.auto.model import Auto
from stillgraph.models.auto.stacking.evidence import forget_labels
from stillgraph.models.base import Model, Predictor
from stillgraph.models.history.blend import Blend
from stillgraph.models.linear import Encoded, ridge_for
from stillgraph.models.untrained import Untrained
from stillgraph.readout.base import check_penalties
from stillgraph.resources import require_memory
from stillgraph.tasks import TASKS
from stillgraph.tasks.forecast import check_forecasting
from stillgraph.tasks.metric import find_metric
from stillgraph.tuning import planning
from stillgraph.tuning.final import calibrated, has_cheap_folds, model_like, output_names

log = logging.getLogger(__name__)

_ONE_FOLD_ABOVE = 5000  # rows: a fifth of these validates well enough
_ENOUGH_VAL = 50  # rows, to choose among all of auto's parts with no help from the training rows
_MOST_HELD = 50_000  # rows that validate hop means
_ENOUGH_TRIED = 1_000_000  # training rows, to compare the settings of hop means on
_SCORE_BYTES = 32  # for each node and output: its target, two scores and a working copy
_STREAMED_PENALTIES = check_penalties(10.0 ** np.arange(-7, 3))


@dataclass(frozen=True)
class SearchOptions:
    budget: float = BUDGET
    metric: str = "accuracy"
    class_weight: str | None = None
    inductive: bool = False
    seed: int = 0
    model: str = MODELS[0]
    threshold: str | None = None
    positive: str | float | None = None

    @classmethod
    def of(cls, problem: str, metric: str | None = None, **others: Any) -> "SearchOptions":
        """Checked, and by default with the problem's own metric."""
        options = cls(metric=metric or TASKS[problem].default_metric, **others)
        find_metric(options.metric, problem)
        check_number("--budget", options.budget, allow_zero=False)
        check_integer("--seed", options.seed, least=0)
        check_choice("model", options.model, MODELS)
        if options.model != "auto":
            check_forecasting(options.model, options.model == "dyngesn", problem)
        for flag, value in (
            ("--class-weight", options.class_weight),
            ("--threshold", options.threshold),
            ("--positive", options.positive),
        ):
            if value is not None and problem != "classification":
                raise StillgraphError(f"{flag} is for classes; leave it out for {problem}")
        if options.threshold is not None:
            parse_threshold(options.threshold)
        return options

    @property
    def settings(self) -> Json:
        """Those that are also an estimator's arguments."""
        names = ("metric", "class_weight", "threshold", "positive")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


@dataclass(frozen=True)
class Found:
    """A search's best model. It is fitted on the training and validation rows together."""

    predictor: Predictor
    first_scores: np.ndarray  # of all rows, from its first stage
    outputs: Outputs  # calibrated on rows that the choice, but no fit, has seen
    validation: Validation
    blind_scores: np.ndarray  # of the best model that ignores the edges, fitted likewise
    trials: int
    views: Grams | None = None  # those that a mixture chose, which its refit may use
    blind: Predictor | None = None  # that model, if it must score further rows


def search(reading: Reading, options: SearchOptions, split: Split) -> Found:
    """Choose on the validation rows, or if there are none, on folds of the training rows.

    The reading has labels only in those rows, and every class is among the training rows.
    Validation rows are given when random folds would flatter, as they do with groups or times.
    """
    searcher = _Searcher(reading, options, split)
    return searcher.auto() if options.model == "auto" else searcher.networks()


def search_like(
    chosen: Predictor,
    reading: Reading,
    options: SearchOptions,
    split: Split,
    *,
    to_calibrate: bool,
    to_test: bool,
) -> Found:
    """`search` with one candidate, which has a predictor's settings, and with no blind model.

    Unless it is `to_test`, the predictor stays the given one.
    """
    return _Searcher(reading, options, split).like(chosen, to_calibrate, to_test)


class _Searcher:
    def __init__(self, reading: Reading, options: SearchOptions, split: Split) -> None:
        self.reading, self.options, self.split = reading, options, split
        self.dataset, self.level = reading.dataset, level_of(reading.dataset.inputs)
        names = output_names(self.dataset, reading.encoding)
        outputs = Outputs.of(self.dataset.problem, names, options.class_weight)
        labels = self.dataset.labels[self.dataset.labelled]
        self.outputs = outputs.seeking(options.positive, options.threshold, labels)
        self.data = Labelled(self.dataset.inputs, self.dataset.labels, self.outputs.task)
        self.metric = self.outputs.task.metric(options.metric)
        self.whole = split.train_and_val
        self.started, self.trials = monotonic(), 0

    def auto(self) -> Found:
        """A small graph gets a mixture, and a very large one hop means. Others try both."""
        if isinstance(self.data.inputs, Described):
            return self._of_database(self.data.inputs)
        budget, seed = self.options.budget, self.options.seed
        both = planning.can_mix(self.dataset, budget)
        encoder = planning.plan_hops(
            self.dataset, len(self.whole), budget / (4 if both else 1), seed
        )
        if encoder is None:
            return self._mixture(budget)
        found = self._found(self._hops(encoder, self.data), np.empty(0))
        if both:
            mixed = self._mixture(0.75 * budget)
            if self._merit(mixed) >= self._merit(found):
                return replace(mixed, trials=self.trials)
        blind = self._hops(clone(encoder).set_params(hops=0), self._edgeless())
        return replace(found, blind_scores=self._scores(blind), trials=self.trials)

    def networks(self) -> Found:
        options, split = self.options, self.split
        if (options.model == "gesn") != (self.level == "node"):
            raise StillgraphError(
                f"--model {options.model} cannot label {self.level}s; leave it out"
            )
        folds = (
            [split] if len(split.val) else self.data.folds(self.whole, options.seed, split.groups)
        )
        folds = folds[:1] if len(self.whole) > _ONE_FOLD_ABOVE else folds

        def best_of(encoders: Sequence[Network], until: float, data: Labelled) -> Winner:
            return select(self._in_time(encoders, until), data, split, self.metric, folds)

        sizes = (len(folds[0].train), len(folds))
        plan = planning.plan(self.dataset, *sizes, options.budget, options.inductive, options.seed)
        log.info(
            "Trying %d setting(s) at %d units, then the best at %d",
            *(len(plan.narrow), plan.narrow[0].units, plan.wide_units),
        )
        nominees = best_of(plan.narrow, 0.6, self.data).ranking[: planning.CONFIRMED]
        wide = [clone(plan.narrow[i]).set_params(units=plan.wide_units) for i in nominees]
        best = best_of(wide, 0.8, self.data)

        encoder, edgeless = clone(wide[best.ranking[0]]), self._edgeless()
        if isinstance(edgeless.inputs, Graph):
            encoder.set_params(reservoir="none")
        else:
            bare = [Graph(graph.x, graph.edges[:, :0]) for graph in edgeless.inputs]
            edgeless = replace(edgeless, inputs=bare)
        blind = best_of([encoder], np.inf, edgeless)
        if edgeless is self.data and blind.merit > best.merit:  # they take the same input
            best = blind
        return self._found_beside(best, blind)

    def like(self, chosen: Predictor, to_calibrate: bool, to_test: bool) -> Found:
        """It gives no validation score, since these rows may have chosen the settings."""
        options, split, inputs = self.options, self.split, self.data.inputs
        found = Found(chosen, np.empty(0), self.outputs, Validation(), np.empty(0), trials=1)
        if not to_calibrate and not to_test:
            return found
        model = model_like(chosen, inputs, options.budget, options.metric, options.seed)
        if isinstance(model, Auto):
            model = replace(model, views=Grams(model.encoder.context(inputs)))
            found = replace(found, views=model.views)
        if not len(split.val) and not has_cheap_folds(chosen):
            split = self.data.folds(split.train, options.seed, split.groups)[0]
        winner = select([model], self.data, split, self.metric)
        found = replace(found, outputs=self._calibrated(winner))
        if not to_test:
            return found
        if len(split.val):
            del winner
            winner = select([model], self.data, Split(self.whole, groups=split.groups), self.metric)
        scores = winner.first_scores(winner.predictor)
        return replace(found, predictor=winner.predictor, first_scores=scores)

    def _of_database(self, rows: Described) -> Found:
        """Rows with no times also try a mixture, whose views follow the references."""
        options, split = self.options, self.split
        if not len(split.val):
            split = self.data.folds(split.train, options.seed, split.groups)[0]
        blend = Blend(options.budget, options.metric, options.seed)
        best, blind = (
            select([blend], data, split, self.metric) for data in (self.data, self._edgeless())
        )
        self.trials += 2
        if rows.times is None and len(self.whole) < planning.HOPS_FROM:
            mixed = self._mixture(options.budget)
            if self._merit(mixed) >= best.merit:
                return replace(mixed, blind=blind.fit_on(self.whole).predictor(0))
        return self._found_beside(best, blind)

    def _in_time(self, encoders: Sequence[TransformerMixin], until: float) -> Iterator[Model]:
        """The first in any case, and the others up to this share of the budget."""
        penalties = check_penalties(planning.PENALTIES[self.level])
        for number, encoder in enumerate(encoders):
            if number and monotonic() - self.started > until * self.options.budget:
                log.warning(
                    "The budget ran short, so %d setting(s) were not tried; another run may differ",
                    len(encoders) - number,
                )
                return
            self.trials += 1
            yield Untrained(encoder, penalties, per_sample=self.level == "node")

    def _hops(self, encoder: HopMeans, data: Labelled) -> Winner:
        """With its random layer or without it. Every readout is streamed, and there is one fold."""
        task, split, rng = data.task, self.split, np.random.default_rng(self.options.seed)
        require_memory(
            _SCORE_BYTES * len(data.labels) * task.outputs,
            f"scoring {len(data.labels):,} nodes for {task.outputs:,} outputs",
            "use fewer nodes or outputs, or a machine with more memory",
        )
        if len(split.val):
            split = Split(split.train, np.sort(rng.permutation(split.val)[:_MOST_HELD]))
        elif split.is_grouped:
            split = data.folds(split.train, self.options.seed, split.groups)[0]
        else:
            dealt = task.shuffled(data.labels, split.train, rng)
            held = np.arange(len(dealt)) % max(5, -(-len(dealt) // _MOST_HELD)) == 1
            split = Split(np.sort(dealt[~held]), np.sort(dealt[held]))
        also_on: np.ndarray | None = self.whole
        if (step := len(split.train) // _ENOUGH_TRIED) > 1:  # only the winner is fitted on all
            tried = np.sort(task.shuffled(data.labels, split.train, rng)[::step])
            split, also_on = Split(tried, split.val), None
        if encoder.hops:
            log.info("Taking the means of the features over %d hops", encoder.hops)
        parts = encoder.rows(data.inputs, fit=True).parts

        def candidates() -> Iterator[Model]:
            for units in dict.fromkeys([0, encoder.units]):
                own = clone(encoder).set_params(units=units)
                own.load_state(encoder.state())
                features = cast(np.ndarray, own.on(parts))
                blind = "" if encoder.hops else ", without the edges"
                log.info("Fitting a readout on %d columns%s", features.shape[1], blind)
                yield Encoded(own, features, ridge_for(own, _STREAMED_PENALTIES, per_sample=True))

        self.trials += 1
        return select(candidates(), data, split, self.metric, also_on=also_on)

    def _mixture(self, budget: float) -> Found:
        options, split, edgeless = self.options, self.split, self._edgeless()
        mixture = planning.plan_auto(
            self.dataset, len(self.whole), 5, budget, options.inductive, options.seed
        )
        views, only_val = Grams(mixture.context(self.data.inputs)), len(split.val) >= _ENOUGH_VAL
        model = Auto(mixture, (1.0,), metric=options.metric, only_val=only_val, views=views)
        log.info("Fitting a model without the edges, to compare with")
        blind_scores = self._blind_scores(model, edgeless)
        log.info("Mixing views, with networks of %d units", mixture.units)
        winner = final = select([model], self.data, split, self.metric)
        outputs, validation = self._calibrated(winner), winner.validation
        views.keep_only(winner.predictor.views)
        if len(split.val):
            model = replace(model, encoder=clone(winner.predictor.encoder), only_val=False)
            del winner, final
            final = select([model], self.data, Split(self.whole, groups=split.groups), self.metric)
        forget_labels(views.context)
        self.trials += 2
        scores = final.first_scores(final.predictor)
        return Found(final.predictor, scores, outputs, validation, blind_scores, self.trials, views)

    def _blind_scores(self, model: Auto, data: Labelled) -> np.ndarray:
        """Of `auto` without any part that reads the edges."""
        parts = families(self.level, using_edges=True) + ["aggregates"] * (self.level == "node")
        mixture = clone(model.encoder).set_params(without="+".join([model.encoder.without, *parts]))
        views = model.views if data is self.data else Grams(mixture.context(data.inputs))
        model = replace(model, encoder=mixture, views=views)
        (found,) = data.fit(model, [self.split])
        if len(self.split.val):
            mixture.set_params(**found.chosen)
            (found,) = data.fit(replace(model, only_val=False), [Split(self.whole)])
        return found.scores(np.arange(len(data.labels)))[:, 0]

    def _edgeless(self) -> Labelled:
        """Without the features that summarise the edges' columns."""
        inputs, encoding = self.data.inputs, self.reading.encoding
        if isinstance(inputs, Described):
            return replace(self.data, inputs=inputs.alone())
        if not encoding.summaries:
            return self.data
        strip = encoding.of_node_columns
        plain: Inputs = strip(inputs) if isinstance(inputs, Graph) else list(map(strip, inputs))
        return replace(self.data, inputs=plain)

    def _found(self, winner: Winner, blind_scores: np.ndarray) -> Found:
        predictor = winner.fit_on(self.whole).predictor(0)
        outputs = self._calibrated(winner)
        scores = winner.first_scores(predictor)
        return Found(predictor, scores, outputs, winner.validation, blind_scores, self.trials)

    def _found_beside(self, winner: Winner, blind: Winner) -> Found:
        predictor = blind.fit_on(self.whole).predictor(0)
        return replace(self._found(winner, blind.first_scores(predictor)), blind=predictor)

    def _calibrated(self, winner: Winner) -> Outputs:
        """The errors on random folds would flatter where validation rows are given."""
        outputs, held_out = calibrated(self.outputs, winner, self.options.settings), winner.held_out
        if not len(self.split.val):
            return outputs
        val = np.isin(held_out.rows, self.split.val)
        return outputs.following(self.data.labels[held_out.rows[val]], held_out.scores[val])

    def _scores(self, winner: Winner) -> np.ndarray:
        return winner.first_scores(winner.fit_on(self.whole).predictor(0))

    def _merit(self, found: Found) -> float:
        return float(self.metric.merit(cast(float, found.validation.score)))
