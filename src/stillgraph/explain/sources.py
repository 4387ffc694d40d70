"""Which of a database's columns a model's scores rest on. It reads no label of the given rows."""

from dataclasses import replace
from time import monotonic

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.history.encoder import History
from stillgraph.explain.overall import by_part
from stillgraph.explain.rows import class_column, effect_of, feature_scorer, importances
from stillgraph.explain.scoring import Scorer
from stillgraph.files import Json
from stillgraph.graph.database import Described
from stillgraph.models.base import Predictor

_MOST_ROWS = 300
_LEAST_MEASURED, _MOST_MEASURED = 5, 40  # columns


def overall_sources(
    predictor: Predictor,
    history: History,
    dataset: Dataset,
    encoding: Encoding,
    rows: np.ndarray,
    seconds: float,
) -> Json:
    """As `overall_reasons`, on these rows of a dataset that the history has described.

    All features that are computed from one column count as that column.
    """
    deadline, rows = monotonic() + seconds, np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    described, label = dataset.whole, class_column(encoding)
    assert isinstance(described, Described)
    sample = replace(described, x=described.x[rows], rows=described.rows[rows])
    scorer = feature_scorer(predictor, sample)
    units = dataset.task.units(scorer.scores)
    found = {"columns": [], "erratic": False}
    found |= by_part(Scorer(predictor, sample), np.arange(len(rows)), units)
    if not history.features_:
        return found | {"unavailable": "the model reads no column"}

    def spread(values: np.ndarray) -> float:
        return float((np.abs(values - values.mean(axis=0)) / units).sum())

    names, columns = history.names(sample.database, label), list[Json]()
    sources, codes = np.unique(history.sources(sample.database, label), return_inverse=True)
    salience = importances(predictor, history) * sample.x.std(axis=0)
    for code in np.argsort(-np.bincount(codes, salience), kind="stable")[:_MOST_MEASURED]:
        if len(columns) >= _LEAST_MEASURED and monotonic() > deadline:
            break
        effect = spread(effect_of(scorer, history, codes == code)) / (spread(scorer.scores) or 1)
        leader = names[np.where(codes == code, salience, -1).argmax()]
        about = {"name": str(sources[code]), "kind": "column", "feature": leader}
        columns.append(about | {"effect": effect, "measured": True})
    return found | {"columns": sorted(columns, key=lambda column: -column["effect"])}
