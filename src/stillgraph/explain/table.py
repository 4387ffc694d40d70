"""The table of reasons for each prediction, which `predict --explain` writes."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.explain.ball_effects import BallEffects
from stillgraph.explain.balls import Balls
from stillgraph.explain.columns import Columns
from stillgraph.explain.effects import Effects
from stillgraph.explain.response import Response
from stillgraph.explain.scoring import Scorer
from stillgraph.explain.similar import similar_rows, similar_to_centres
from stillgraph.explain.subject import Subject
from stillgraph.explain.training import Similar
from stillgraph.graph.structure import Graph, level_of
from stillgraph.models.base import Predictor

_COLUMNS, _WORDS, _NEIGHBOURS, _SIMILAR = 5, 5, 3, 3  # the most reasons for one prediction
_RUNS, _ERRATIC_RUNS = 8, 16  # of the model, for its linear response
_OBSERVATIONS, _MOST_RUNS = 512, 64  # few rows get more runs, if effects must be estimated
_MEASURED, _MEASURED_CELLS = 24, 50_000  # columns; more are measured while columns × nodes are few
_FEW_NODES = 50
_LEAST_EFFECT = 0.02  # of the scores' deviation
_HEADER = ["id", "output", "kind", "name", "value", "effect"]

Line = tuple[int, int, str, object, str, float]  # as the header, with the numbers of the first two
Reason = tuple[int, str, object, str, float]  # a line of one output
AnyEffects = Effects | BallEffects


def reasons_table(
    subject: Subject,
    scores: np.ndarray,
    outputs: Outputs,
    encoding: Encoding | None,
    carries_over: bool,
    rows: np.ndarray | None = None,
) -> pd.DataFrame:
    """For these distinct rows in their order, or for all. `scores` were predicted for all."""
    rows = np.arange(len(scores)) if rows is None else rows
    predictor, units = subject.predictor, outputs.task.units(scores)
    columns = Columns(predictor, subject.inputs, encoding, subject.centres)
    explained = explained_outputs(outputs, scores[rows])
    writer = _Writer(outputs, subject, rows, explained, _LEAST_EFFECT * scores.std(axis=0))
    lines: list[Line] = []
    if balls := Balls.around(subject, rows, carries_over, units):
        _check_what_can_be_given(subject, columns, balls.held, erratic=False)
        guess = Response(predictor, scores, columns).guessed()
        lines += writer.of_inputs(BallEffects(balls, guess, explained))
        lines += writer.of_training_rows(similar_to_centres(subject, balls, outputs.task))
    else:
        scorer = Scorer(predictor, subject.inputs)
        scorer.tame(carries_over, units)
        _check_what_can_be_given(subject, columns, scorer.held, scorer.erratic)
        if _has_inputs(predictor, columns):
            lines += writer.of_inputs(_effects(scorer, columns))
        lines += writer.of_training_rows(similar_rows(subject, rows, outputs.task))
    return table_of(lines, subject.ids[rows], outputs)


def _effects(scorer: Scorer, columns: Columns) -> Effects:
    most = max(_MEASURED, _MEASURED_CELLS // max(250, columns.x.shape[0]))
    runs = _ERRATIC_RUNS if scorer.erratic else _RUNS
    if len(columns.sources) > most or any(source.is_text for source in columns.sources):
        runs = max(runs, min(_MOST_RUNS, _OBSERVATIONS // len(scorer.scores)))
    response = Response(scorer.predictor, scorer.scores, columns).extend(scorer, runs)
    return Effects(scorer, response, most)


def table_of(lines: list[Line], ids: np.ndarray, outputs: Outputs) -> pd.DataFrame:
    table = pd.DataFrame(lines, columns=_HEADER).astype(
        {"id": int, "output": int, "name": str, "effect": float}
    )
    table = table.sort_values(["id", "output"], kind="stable", ignore_index=True)
    return table.assign(id=ids[table.id], output=outputs.names[table.output]).infer_objects()


def _has_inputs(predictor: Predictor, columns: Columns) -> bool:
    """Whether there are columns to replace, or neighbours' labels to hide."""
    return bool(columns.sources or predictor.reads_labels)


def _check_what_can_be_given(
    subject: Subject, columns: Columns, held: set[str], erratic: bool
) -> None:
    notes = []
    if not _has_inputs(subject.predictor, columns) and subject.training is None:
        raise StillgraphError(
            "the model reads no column, and has no training rows here to point to, so it can give "
            "no reasons; "
            + (
                "give the graph that it was fitted on"
                if isinstance(subject.inputs, Graph)
                else "fit again with --model auto, which keeps its training graphs"
            )
        )
    if not _has_inputs(subject.predictor, columns):
        notes.append("the model reads no column, so its only reasons are similar training rows")
    elif erratic:
        notes.append(
            "any change of the input upsets this model, so the effects of columns, words and "
            "neighbours are rough linear estimates; a model fitted with --inductive is steadier"
        )
    elif held:
        notes.append(
            f"any change of the input upsets the view(s) {', '.join(sorted(held))}, so the "
            "effects of columns, words and neighbours leave that small part of the model out"
        )
    if isinstance(subject.inputs, Graph) and subject.inputs.nodes < _FEW_NODES:
        notes.append(
            f"the reasons compare each node with the others in this graph, which has only "
            f"{subject.inputs.nodes}, so they are rough or missing"
        )
    if isinstance(subject.inputs, list) and subject.centres is None:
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
    rows: np.ndarray  # that are asked for; a line names a row by its place among them
    explained: np.ndarray  # [rows, outputs]
    least: np.ndarray  # for each output, the effect that is worth a line

    def of_inputs(self, effects: AnyEffects) -> Iterator[Line]:
        for output, wanted in enumerate(self.explained.T):
            for places in effects.columns.chunks(np.flatnonzero(wanted)):
                for lines_of in (self._of_columns, self._of_words, self._of_neighbours):
                    for i, kind, name, value, effect in lines_of(
                        effects, self.rows[places], output
                    ):
                        yield places[i], output, kind, name, value, effect

    def of_training_rows(self, chunks: Iterable[Similar]) -> Iterator[Line]:
        if (training := self.subject.training) is None:
            return
        kind, start = f"similar {level_of(self.subject.inputs)}", 0
        for similar in chunks:
            for row, output in np.argwhere(self.explained[start : start + len(similar.nearest)]):
                own = similar.effects[row, :, output]
                for place in largest(own, _SIMILAR, -1):
                    other = similar.nearest[row, place]
                    value = self._shown(training.labels[other], output)
                    yield start + row, output, kind, training.ids[other], value, own[place]
            start += len(similar.nearest)

    def _of_columns(self, effects: AnyEffects, rows: np.ndarray, output: int) -> Iterator[Reason]:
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
                yield i, kind, source.column.name, value, both[place]

    def _of_words(self, effects: AnyEffects, rows: np.ndarray, output: int) -> Iterator[Reason]:
        texts = [source for source in effects.columns.sources if source.is_text]
        if not texts:
            return
        words = [(text.column.name, word) for text in texts for word in text.column.categories]
        features = np.concatenate([text.features for text in texts])
        table = effects.of_features(rows, output)[:, features]
        for i, place, effect in _largest_cells(table, _WORDS, self.least[output]):
            yield i, "word", *words[place], effect

    def _of_neighbours(
        self, effects: AnyEffects, rows: np.ndarray, output: int
    ) -> Iterator[Reason]:
        table, labels = effects.of_neighbours(rows, output), self.subject.labels
        for i, node, effect in _largest_cells(table, _NEIGHBOURS, self.least[output]):
            value = "" if labels is None else self._shown(labels[node], output)
            yield i, "neighbour", self.subject.ids[node], value, effect

    def _shown(self, label: np.ndarray, output: int) -> str:
        """One row's label as text. It is blank where there is none."""
        if not label.ndim:
            return "" if label < 0 else str(self.outputs.names[label])
        return "" if np.isnan(label[output]) else f"{label[output]:.15g}"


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
