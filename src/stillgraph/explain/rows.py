"""The reasons for the predictions of a database's rows. Each rests on that row's features alone."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.history.encoder import History
from stillgraph.encoders.history.features import Feature, Value
from stillgraph.explain.scoring import Scorer
from stillgraph.explain.table import Line, explained_outputs, largest, table_of
from stillgraph.graph.database import Database, Described
from stillgraph.models.base import Predictor

_MEASURED = 16  # groups of features, for each row
_FEATURES, _PATHS = 5, 3  # the most reasons for one prediction
_LEAST_SHARE = 0.02  # of the row's largest effect
_USUAL_ROWS = 256  # whose mean a path's part is compared with
_CHUNK_CELLS = 2**22


def row_reasons(
    predictor: Predictor,
    history: History,
    outputs: Outputs,
    encoding: Encoding | None,
    database: Database,
    rows: np.ndarray,
    ids: np.ndarray,
) -> pd.DataFrame:
    """`ids` are those of the `rows`."""
    names, lines = history.names(database, class_column(encoding)), list[Line]()
    writer = _Writer(predictor, history, outputs, database, names)
    step = _CHUNK_CELLS // max(1, len(history.features_))
    for start in range(0, len(rows), step):
        lines += writer.lines(rows[start : start + step], start)
    return table_of(lines, ids, outputs)


def class_column(encoding: Encoding | None) -> str | None:
    return encoding.options.label_names[0] if encoding and encoding.classes else None


def importances(predictor: Predictor, history: History) -> np.ndarray:
    """Of each feature, roughly. They only say which effects are worth measuring."""
    count = len(history.features_)
    return getattr(predictor.encoder, "feature_importances_", np.ones(count))[:count]


def feature_scorer(predictor: Predictor, described: Described) -> Scorer:
    """It holds the views of paths, which no feature changes."""
    scorer = Scorer(predictor, described)
    scorer.held = {view.name for view in predictor.views if view.family == "paths"}
    return scorer


def effect_of(scorer: Scorer, history: History, replaced: np.ndarray) -> np.ndarray:
    """[rows, outputs]: what the scores lose if the cells of this mask become typical."""
    described = scorer.inputs
    assert isinstance(described, Described)
    return scorer.effect(described.with_features(np.where(replaced, history.typical, described.x)))


class _Writer:
    def __init__(
        self,
        predictor: Predictor,
        history: History,
        outputs: Outputs,
        database: Database,
        names: list[str],
    ) -> None:
        self.predictor, self.history, self.outputs = predictor, history, outputs
        self.database, self.names = database, names
        subjects = list(map(_subject, history.features_))
        numbers = {subject: number for number, subject in enumerate(dict.fromkeys(subjects))}
        self.groups = np.array([numbers[subject] for subject in subjects], int)  # of each feature
        self.usual_parts = self._usual_parts() if predictor.views else {}

    def lines(self, rows: np.ndarray, start: int) -> Iterator[Line]:
        """`start` is the place of the first of these rows among all that are explained."""
        scorer = feature_scorer(self.predictor, self.history.described(self.database, rows))
        leaders, of_features = self._of_features(scorer)
        paths, of_paths = list(self.usual_parts), self._of_paths(scorer)
        sizes = np.abs(np.hstack([of_features, of_paths])).max(axis=1, initial=0)
        raw = self.history.raw(self.database, rows)
        for row, output in np.argwhere(explained_outputs(self.outputs, scorer.scores)):
            least = max(_LEAST_SHARE * sizes[row, output], 1e-12)
            for place in largest(effects := of_features[row, :, output], _FEATURES, least):
                number = leaders[row, place]
                feature, name = self.history.features_[number], self.names[number]
                value = _shown(feature, raw[row, number])
                yield start + row, output, _kind(feature), name, value, effects[place]
            for place in largest(effects := of_paths[row, :, output], _PATHS, least):
                yield start + row, output, "path", paths[place], "", effects[place]

    def _of_features(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        """For the groups that stand out most in each row: the feature that leads each, as
        [rows, groups], and their effects, as [rows, groups, outputs]."""
        assert isinstance(scorer.inputs, Described)
        count, groups = len(self.groups), self.groups
        salience = np.abs(scorer.inputs.x[:, :count] - self.history.typical)
        salience *= importances(self.predictor, self.history)
        shape = count, groups.max(initial=-1) + 1
        totals = salience @ sp.csr_array((np.ones(count), (np.arange(count), groups)), shape)
        chosen = np.argsort(-totals, axis=1, kind="stable")[:, :_MEASURED]
        leaders = np.empty_like(chosen)
        effects = np.empty((*chosen.shape, self.outputs.task.outputs))
        for rank, group in enumerate(chosen.T):
            members = groups == group[:, None]
            leaders[:, rank] = np.where(members, salience, -1).argmax(axis=1)
            effects[:, rank] = effect_of(scorer, self.history, members)
        return leaders, effects

    def _of_paths(self, scorer: Scorer) -> np.ndarray:
        """[rows, paths, outputs]"""
        effects = np.empty((len(scorer.scores), len(self.usual_parts), self.outputs.task.outputs))
        for place, (name, usual) in enumerate(self.usual_parts.items()):
            effects[:, place] = scorer.parts[name] - usual
        return effects * self.predictor.blend.get("kernel", 1.0)

    def _usual_parts(self) -> dict[str, np.ndarray]:
        """Only rows with no times have paths, so no later row gets in here."""
        rows = np.arange(0, self.database.nodes, 1 + self.database.nodes // _USUAL_ROWS)
        scorer = feature_scorer(self.predictor, self.history.described(self.database, rows))
        return {name: scorer.parts[name].mean(axis=0) for name in sorted(scorer.held)}


def _subject(feature: Feature) -> Hashable:
    """It is the same for all statistics of one column of the same rows, over any length of time.
    They say much the same, so each alone would seem not to matter."""
    if not isinstance(feature, Value):
        return feature.path, feature.events, feature.of and _subject(feature.of)
    if feature.kind in ("key", "label"):
        return replace(feature, name="")
    return replace(feature, kind="field" if feature.kind == "blank" else feature.kind, member=None)


def _kind(feature: Feature) -> str:
    if not isinstance(feature, Value):
        return "summary"
    return "linked column" if feature.path else "column"


def _shown(feature: Feature, value: float) -> str:
    if np.isnan(value):
        return ""
    if isinstance(feature, Value) and (feature.member or feature.kind in ("blank", "key")):
        return "yes" if value else "no"
    return np.format_float_positional(value, 6, fractional=False, trim="-")
