"""What a model's scores rest on, by column and by view. It reads no label of the given rows."""

from time import monotonic

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.encoding import Encoding
from stillgraph.explain.columns import Columns
from stillgraph.explain.effects import Effects
from stillgraph.explain.response import Response
from stillgraph.explain.scoring import Scorer
from stillgraph.files import Json
from stillgraph.graph.structure import Graph
from stillgraph.models.base import Predictor

_MOST_RUNS, _MOST_MEASURED = 8, 100  # for the linear response, and of columns
_MOST_GRAPHS, _MOST_NODES, _WORDS = 300, 2000, 10
_MOST_VALUES = 20_000_000  # that are not 0, in all nodes' features
_MOST_STREAMED = 150_000  # nodes; on more, the reasons would take longer than the hop means
_MOST_OUTPUTS = 200  # each one costs a regression
_TOO_LARGE = {"unavailable": "so large a table would slow the fit down"}


def overall_reasons(
    predictor: Predictor,
    dataset: Dataset,
    encoding: Encoding | None,
    scores: np.ndarray,
    rows: np.ndarray,
    carries_over: bool,
    seconds: float,
) -> Json:
    """On these rows of a dataset whose nodes are the fitted ones, within about this time.

    `scores` are the predictor's, of all rows.
    """
    if predictor.streams and len(scores) > _MOST_STREAMED:
        return {"columns": [], "erratic": False, "views": [], "blend": {}} | _TOO_LARGE
    deadline, rows = monotonic() + seconds, np.random.default_rng(0).permutation(rows)
    inputs = dataset.inputs
    if isinstance(inputs, Graph):
        rows = rows[:_MOST_NODES]
    else:
        rows = rows[:_MOST_GRAPHS]
        inputs, scores, rows = [inputs[row] for row in rows], scores[rows], np.arange(len(rows))
    scorer = Scorer(predictor, inputs, scores)
    columns = Columns(predictor, inputs, encoding, None)
    units = dataset.task.units(scores[rows])
    scorer.tame(carries_over, units)
    found = {"columns": [], "erratic": scorer.erratic, **by_part(scorer, rows, units)}
    if not columns.sources:
        return found | {"unavailable": "the model reads no column"}
    if columns.values > _MOST_VALUES:
        return found | _TOO_LARGE
    if scores.shape[1] > _MOST_OUTPUTS:
        return found | {"unavailable": "so many outputs would slow the fit down"}
    return found | {"columns": _by_column(_effects(scorer, columns, deadline), rows, units)}


def _effects(scorer: Scorer, columns: Columns, deadline: float) -> Effects:
    """One run of the model at least, and then as many as there is time for."""
    response, started = Response(scorer.predictor, scorer.scores, columns), monotonic()
    response.extend(scorer, 1)
    now = monotonic()
    left = max(0, int((deadline - now) / max(now - started, 1e-6)))
    spare = left if scorer.erratic else left - len(columns.sources)
    more = min(spare if spare >= 0 else left // 3, _MOST_RUNS - 1)
    response.extend(scorer, more)
    return Effects(scorer, response, min(left - more, _MOST_MEASURED))


def _by_column(effects: Effects, rows: np.ndarray, units: np.ndarray | float) -> list[Json]:
    """The mean absolute deviation of each column's effects, over that of the scores."""
    rows, sources = next(effects.columns.chunks(rows)), effects.columns.sources
    scores = effects.response.scores[rows]
    sums, of_features = np.zeros((3, len(sources))), np.zeros(effects.columns.x.shape[1])
    for output, unit in enumerate(np.broadcast_to(units, scores.shape[1])):
        own, others = (each - each.mean(axis=0) for each in effects.of_columns(rows, output))
        sums += np.abs([own + others, own, others]).sum(axis=1) / unit
        of_features += (effects.of_features(rows, output) ** 2).sum(axis=0) / unit**2
    sums /= (np.abs(scores - scores.mean(axis=0)) / units).sum() or 1
    found = []
    for number in np.argsort(-sums[0], kind="stable"):
        source, (whole, own, others) = sources[number], sums[:, number].tolist()
        entry: Json = {"name": source.column.name, "kind": source.kind, "effect": whole}
        if effects.response.means:
            entry |= {"own": own, "neighbours": others}
        if source.is_text:
            places = np.argsort(-of_features[source.features], kind="stable")[:_WORDS]
            entry["words"] = [source.column.categories[place] for place in places]
        found.append(entry | {"measured": number in effects.measured})
    return found


def by_part(scorer: Scorer, rows: np.ndarray, units: np.ndarray | float) -> Json:
    if not scorer.predictor.views:
        return {"views": [], "blend": {}}
    shares = scorer.shares(rows, units)
    views = [
        {"name": name, "share": shares[name], "held": name in scorer.held}
        for name in sorted(shares, key=lambda name: -shares[name])
    ]
    return {"views": views, "blend": dict(scorer.predictor.blend)}
