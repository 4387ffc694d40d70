"""The labels in a file to predict on that the model has not learnt from."""

import numpy as np

from stillgraph.data.own.reading import Reading
from stillgraph.drift.matching import match_ids
from stillgraph.persistence.label_models import LabelModel, NodeModel
from stillgraph.persistence.table_model import TableModel


def unused_labels(model: LabelModel, reading: Reading) -> str:
    """A phrase that counts them, or "" if there are none."""
    dataset, rows = reading.dataset, reading.dataset.labelled
    if not len(rows) or isinstance(model, TableModel):  # which reads them as history
        return ""
    if not isinstance(model, NodeModel) or model.graph.ids is None:
        return f"the labels of {len(rows):,} {model.level}(s)"  # it has no ids to compare by
    places = match_ids(reading.ids, model.graph.ids)[rows]
    given, learnt = dataset.labels[rows], model.graph.labels[places]
    if dataset.problem == "classification":  # the file numbers its classes in its own way
        alike = np.array(dataset.names).astype(str)[:, None] == model.outputs.names.astype(str)
        same = (learnt >= 0) & alike[given, learnt]
    else:
        same = (np.isnan(given) | (given == learnt)).all(axis=1)
    if not len(new := rows[(places < 0) | ~same]):
        return ""
    return f"the new or changed labels of {len(new):,} node(s), such as {reading.ids[new[0]]!r}"
