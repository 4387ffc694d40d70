"""Fit a model's chosen settings again on later nodes, graphs or rows, and test only new labels."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.reading import Reading
from stillgraph.data.own.table import listing
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.models.history.blend import Blended
from stillgraph.persistence.label_models import GraphModel, LabelModel, NodeModel
from stillgraph.persistence.table_model import TableModel
from stillgraph.tasks.metric import metrics_for
from stillgraph.tuning.final import output_names
from stillgraph.tuning.searching import SearchOptions
from stillgraph.tuning.steps import fit_and_test

log = logging.getLogger(__name__)

_LEAST_TESTED = 50  # rows; fewer give neither a useful score nor a calibration


def refresh_labels(holdout: Holdout, options: SearchOptions, earlier: LabelModel) -> LabelModel:
    """Any label that the earlier model knew may have helped to choose its settings."""
    predictor, whole = earlier.predictor, holdout.whole
    if predictor.first_stage.ridge is None and not isinstance(predictor.encoder, Blended):
        raise StillgraphError(
            "this model is a study's baseline, which cannot be refreshed; run that study again"
        )
    _check_enough(earlier, labels := len(whole.dataset.labelled))
    names = output_names(whole.dataset, whole.encoding).tolist()
    _note_outputs(earlier, names)
    if (code := earlier.outputs.positive) is not None and len(names) == 2:
        positive = earlier.outputs.names[code]  # it need not be the rarer class any more
        options = replace(options, positive=positive if positive in names else options.positive)
    new = _newly_labelled(earlier, whole)
    model = fit_and_test(_testing_only(holdout, new), options, predictor)
    assert model.evaluation is not None
    evaluation = model.evaluation | {"labels": labels, "new_labels": len(new)}
    return replace(model, settings=earlier.settings, evaluation=evaluation)


def _check_enough(earlier: LabelModel, labels: int) -> None:
    """A file of only the new labels would make the model forget all others."""
    found = earlier.evaluation or {}
    rows = found.get("rows", {})
    before = found.get("labels", rows.get("search", 0) + rows.get("test", 0))
    if 2 * labels < before:
        raise StillgraphError(
            f"the model learnt from {before:,} labels, but these files have only {labels:,}; give "
            "the old and the new labels together, or fit a new model"
        )


def _note_outputs(earlier: LabelModel, names: list[object]) -> None:
    then, now = list(map(str, earlier.outputs.names)), list(map(str, names))
    if added := [name for name in now if name not in then]:
        log.warning("The model now also predicts %s", listing(added))
    if lost := [name for name in then if name not in now]:
        log.warning("No row has %s any more, so the model no longer predicts that", listing(lost))


def _testing_only(holdout: Holdout, new: np.ndarray) -> Holdout:
    """Of its test rows, the new ones. If they are too few, all its test rows validate instead."""
    split, dataset = holdout.split, holdout.whole.dataset
    test = np.intersect1d(split.test, new)
    metrics = metrics_for(dataset.problem).values()
    if len(test) >= _LEAST_TESTED and all(
        dataset.task.can_score(metric, dataset.labels[test]) for metric in metrics
    ):
        return replace(holdout, split=replace(split, test=test))
    return replace(holdout, split=Split(split.train_and_val, split.test))


def _newly_labelled(earlier: LabelModel, reading: Reading) -> np.ndarray:
    """The rows whose labels the model surely lacked. There are none if it cannot tell."""
    whole, labelled = reading.dataset.whole, reading.dataset.labelled
    if earlier.evaluation is None:  # not from `fit`, so it keeps no labels of validation rows
        return labelled[:0]
    if isinstance(earlier, TableModel) and isinstance(whole, Database):
        return _new_in_table(earlier.database, whole, labelled)
    if (known := _labelled_ids(earlier)) is None or _has_only_line_numbers(reading):
        return labelled[:0]
    return labelled[~pd.Index(list(reading.ids), object)[labelled].isin(known)]


def _labelled_ids(model: LabelModel) -> np.ndarray | list[str] | None:
    if isinstance(model, NodeModel) and model.graph.ids is not None:
        return np.array(list(model.graph.ids), object)[model.task.known(model.graph.labels)]
    return model.labelled_ids if isinstance(model, GraphModel) else None


def _has_only_line_numbers(reading: Reading) -> bool:
    """Molecules with no ids are numbered, and a later file may list them in another order."""
    options, numbers = reading.encoding.options, range(1, len(reading.ids) + 1)
    return bool(options.smiles and not options.graph_id) and reading.ids == list(map(str, numbers))


def _new_in_table(then: Database | None, now: Database, rows: np.ndarray) -> np.ndarray:
    """By their keys, or else by coming after every row that had a label."""
    if then is None:
        return rows[:0]
    known = ~np.isnan(then.labels).all(axis=1)
    earlier_keys, keys = then.tables[then.target].keys, now.tables[now.target].keys
    if earlier_keys is not None and keys is not None:
        return rows[~pd.Index(keys[rows], object).isin(earlier_keys[known])]
    if then.times is None or now.times is None:
        return rows[:0]
    return rows[now.times[rows] > then.times[known].max()]
