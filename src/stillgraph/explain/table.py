"""The table of reasons for each prediction, which `predict --explain` writes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.explain.columns import Columns
from stillgraph.explain.effects import Effects
from stillgraph.explain.response import Response
from stillgraph.explain.scoring import Scorer
from stillgraph.explain.subject import Subject
from stillgraph.explain.training import similar_rows
from stillgraph.graph.structure import Graph, level_of

_COLUMNS, _WORDS, _NEIGHBOURS, _SIMILAR = 5, 5, 3, 3  # the most reasons for one prediction
_RUNS, _ERRATIC_RUNS = 8, 16  # of the model, for its linear response
_MEASURED, _MEASURED_CELLS = 24, 50_000  # columns; more are measured while columns × nodes are few
_FEW_NODES = 50
_MOST_PAIRS = 10**9  # of a row and a training row, in the search for similar ones
_LEAST_EFFECT = 0.02  # of the scores' deviation
_HEADER = ["id", "output", "kind", "name", "value", "effect"]

Line = tuple[int, int, str, object, str, float]  # as the header, with the numbers of the first two


def reasons_table(
    subject: Subject,
    scores: np.ndarray,
    outputs: Outputs,
    encoding: Encoding | None,
    carries_over: bool,
) -> pd.DataFrame:
    """`scores` are those that were predicted for the subject's rows."""
    scorer, task = subject.scorer, outputs.task
    columns = Columns(scorer, encoding, subject.centres)
    scorer.tame(carries_over, task.units(scores))
    explained = explained_outputs(outputs, scores)
    writer = _Writer(outputs, subject, explained, _LEAST_EFFECT * scores.std(axis=0))
    lines: list[Line] = []
    _check_what_can_be_given(subject, columns)
    if _has_inputs(scorer, columns):
        runs = _ERRATIC_RUNS if scorer.erratic else _RUNS
        most = max(_MEASURED, _MEASURED_CELLS // max(250, columns.x.shape[0]))
        lines += writer.of_inputs(Effects(Response(scorer, columns).extend(runs), most))
    lines += writer.of_training_rows()
    return table_of(lines, subject.ids, outputs)


def table_of(lines: list[Line], ids: np.ndarray, outputs: Outputs) -> pd.DataFrame:
    table = pd.DataFrame(lines, columns=_HEADER).astype(
        {"id": int, "output": int, "name": str, "effect": float}
    )
    table = table.sort_values(["id", "output"], kind="stable", ignore_index=True)
    return table.assign(id=ids[table.id], output=outputs.names[table.output]).infer_objects()


def _has_inputs(scorer: Scorer, columns: Columns) -> bool:
    """Whether there are columns to replace, or neighbours' labels to hide."""
    return bool(columns.sources or scorer.predictor.reads_labels)


def _check_what_can_be_given(subject: Subject, columns: Columns) -> None:
    scorer, notes = subject.scorer, []
    if not _has_inputs(scorer, columns) and subject.training is None:
        raise StillgraphError(
            "the model reads no column, and has no training rows here to point to, so it can give "
            "no reasons; "
            + (
                "give the graph that it was fitted on"
                if isinstance(scorer.inputs, Graph)
                else "fit again with --model auto, which keeps its training graphs"
            )
        )
    if not _has_inputs(scorer, columns):
        notes.append("the model reads no column, so its only reasons are similar training rows")
    elif scorer.erratic:
        notes.append(
            "any change of the input upsets this model, so the effects of columns, words and "
            "neighbours are rough linear estimates; a model fitted with --inductive is steadier"
        )
    elif scorer.held:
        notes.append(
            f"any change of the input upsets the view(s) {', '.join(sorted(scorer.held))}, so the "
            "effects of columns, words and neighbours leave that small part of the model out"
        )
    if isinstance(scorer.inputs, Graph) and scorer.inputs.nodes < _FEW_NODES:
        notes.append(
            f"the reasons compare each node with the others in this graph, which has only "
            f"{scorer.inputs.nodes}, so they are rough or missing"
        )
    if isinstance(scorer.inputs, list) and subject.centres is None:
        notes.append(
            "an earlier version fitted this model, so typical values are taken from these graphs, "
            "and no similar training graphs are named; fit it again to get those"
        )
    for note in notes:
        warnings.warn(note, stacklevel=4)


def explained_outputs(outputs: Outputs, scores: np.ndarray) -> np.ndarray:
    """[rows, outputs]: the predicted class, every target, or the predicted or likeliest labels."""
    task, decided = outputs.task, outputs.decided(scores)
    if task.problem == "regression":
        return np.ones(scores.shape, bool)
    if task.problem == "classification":
        return decided[:, None] == np.arange(task.outputs)
    return (decided == 1) | (scores.argmax(axis=1)[:, None] == np.arange(task.outputs))


@dataclass(frozen=True)
class _Writer:
    outputs: Outputs
    subject: Subject
    explained: np.ndarray
    least: np.ndarray  # for each output, the effect that is worth a line

    def of_inputs(self, effects: Effects) -> Iterator[Line]:
        for output, wanted in enumerate(self.explained.T):
            for rows in effects.chunks(np.flatnonzero(wanted)):
                yield from self._of_columns(effects, rows, output)
                yield from self._of_words(effects, rows, output)
                yield from self._of_neighbours(effects, rows, output)

    def of_training_rows(self) -> Iterator[Line]:
        ridge = self.subject.scorer.predictor.ridge
        features, training = self.subject.features, self.subject.training
        if training is None or features is None or ridge is None:
            return
        if len(features) * len(training.ids) > _MOST_PAIRS:
            warnings.warn(
                f"comparing {len(features):,} rows with {len(training.ids):,} training rows would "
                "take too long, so no similar rows are named",
                stacklevel=4,
            )
            return
        kind = f"similar {level_of(self.subject.scorer.inputs)}"
        shown, start = self._shown(training.labels), 0
        for nearest, terms in similar_rows(features, training, *ridge, self.outputs.task):
            for row, output in np.argwhere(self.explained[start : start + len(nearest)]):
                own = terms[row, :, output]
                for place in largest(own, _SIMILAR, -1):
                    other = nearest[row, place]
                    name, value = training.ids[other], shown[other][output]
                    yield start + row, output, kind, name, value, own[place]
            start += len(nearest)

    def _of_columns(self, effects: Effects, rows: np.ndarray, output: int) -> Iterator[Line]:
        sources, of_nodes = effects.columns.sources, isinstance(effects.columns.inputs, Graph)
        values = dense(effects.columns.x[rows]) if of_nodes else None
        weights = effects.of_features(rows, output).toarray()
        for i, both in enumerate(np.hstack(effects.of_columns(rows, output))):
            for place in largest(both, _COLUMNS, self.least[output]):
                source, own = sources[place % len(sources)], place < len(sources)
                value = ""
                if own and values is not None:
                    value = source.shown(values[i, source.features], weights[i, source.features])
                kind = source.kind if own else f"neighbours' {source.kind}"
                yield rows[i], output, kind, source.column.name, value, both[place]

    def _of_words(self, effects: Effects, rows: np.ndarray, output: int) -> Iterator[Line]:
        texts = [source for source in effects.columns.sources if source.is_text]
        if not texts:
            return
        words = [(text.column.name, word) for text in texts for word in text.column.categories]
        features = np.concatenate([text.features for text in texts])
        table = effects.of_features(rows, output)[:, features]
        for i, place, effect in _largest_cells(table, _WORDS, self.least[output]):
            yield rows[i], output, "word", *words[place], effect

    def _of_neighbours(self, effects: Effects, rows: np.ndarray, output: int) -> Iterator[Line]:
        table, labels = effects.of_neighbours(rows, output), self.subject.labels
        for i, node, effect in _largest_cells(table, _NEIGHBOURS, self.least[output]):
            value = "" if labels is None else self._shown(labels[[node]])[0][output]
            yield rows[i], output, "neighbour", self.subject.ids[node], value, effect

    def _shown(self, labels: np.ndarray) -> list[list[str]]:
        """Each row's label as text, for each output. It is blank where there is none."""
        if labels.ndim == 1:
            names = [*map(str, self.outputs.names), ""]
            return [[names[code]] * (len(names) - 1) for code in labels]
        return [["" if np.isnan(value) else f"{value:.15g}" for value in row] for row in labels]


def largest(effects: np.ndarray, count: int, least: float) -> np.ndarray:
    """The places of the largest effects in either direction, in order."""
    sizes = np.abs(effects)
    places = np.flatnonzero(sizes > least)
    return places[np.argsort(-sizes[places], kind="stable")[:count]]


def _largest_cells(
    table: sp.csr_array, count: int, least: float
) -> Iterator[tuple[int, int, float]]:
    for row in range(table.shape[0]):
        cells = slice(*table.indptr[row : row + 2])
        for place in largest(table.data[cells], count, least):
            yield row, table.indices[cells][place], table.data[cells][place]
