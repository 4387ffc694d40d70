"""The features grouped into the user's columns, and inputs in which some values are typical."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.encoding import Column, Encoding
from stillgraph.encoders.views.rescaling import measure_scales, rescaled
from stillgraph.graph.structure import Graph, Inputs, Matrix, feature_count, stacked_features
from stillgraph.models.base import Predictor
from stillgraph.resources import require_memory

_SAMPLE = 20_000  # nodes, for the medians
_BYTES = 60  # for each value, while some are drawn to be replaced
_CHUNK_CELLS = 2**22
_DAY = 86_400  # seconds


@dataclass(frozen=True)
class Source:
    """A column of the user's tables, and the features that it gave."""

    column: Column
    features: np.ndarray
    summaries: tuple[Column, ...] = ()  # one for each feature, if it is a column of the edges

    @property
    def kind(self) -> str:
        return "edge column" if self.summaries else "column"

    @property
    def is_text(self) -> bool:
        return self.column.kind == "words"

    @property
    def is_categorical(self) -> bool:
        return self.column.role == "category" and not self.summaries

    def shown(self, values: np.ndarray, weights: np.ndarray) -> str:
        """One node's features as the user wrote them. Of summaries, that of the largest weight."""
        if self.summaries:
            summary = self.summaries[place := int(np.abs(weights).argmax())]
            name = summary.name.removeprefix(f"{self.column.name}: ")
            dated = self.column.kind == "dates" and not name.startswith("log count")
            return f"{name} = {_unscaled(summary, values[place], dated)}"
        if self.column.kind == "tags":
            return "; ".join(self.column.categories[place] for place in np.flatnonzero(values))
        if self.column.kind == "boolean":
            return {0: "false", 1: "true"}.get(values[0], "")
        if self.column.categories:
            chosen = self.is_categorical and values.any()
            return self.column.categories[values.argmax()] if chosen else ""
        kind = self.column.kind
        return _unscaled(self.column, values[0], kind == "dates", narrowed=kind == "rounded")


def _unscaled(column: Column, feature: float, dated: bool, narrowed: bool = False) -> str:
    """The shortest number that gives this feature. It is `narrowed` if it was read as float32."""
    value = float(feature) * column.scale + column.shift
    if dated:
        return str(np.datetime64(round(value * _DAY) + 60, "s").astype("M8[D]"))
    blur = float(np.spacing(np.float32(abs(feature)))) * column.scale
    step = float(np.spacing(np.float32(abs(value)))) if narrowed else 0
    if step > blur:  # only one float32 gives this feature
        value, blur = float(np.float32(value)), 0
    blur += step
    candidates = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 18)))
    shortest = next(number for number in candidates if abs(number - value) <= blur / 2)
    if blur > 1 and shortest:  # its last digits are lost, so no zeros may stand for them
        known = np.floor(np.log10(abs(value))) - np.ceil(np.log10(blur))
        return f"{value:.{max(0, int(known))}e}"
    return f"{shortest:.15g}"


def _sources(encoding: Encoding | None, features: int) -> Iterator[Source]:
    """A model that was fitted on arrays names its features x0, x1 and so on."""
    if encoding is None:
        yield from (Source(Column(f"x{i}"), np.array([i])) for i in range(features))
        return
    start = 0
    for column in encoding.columns:
        yield Source(column, np.arange(start, start := start + column.width))
    names = [column.name for column in encoding.edge_columns]
    owners = [
        max((name for name in names if summary.name.startswith(f"{name}: ")), key=len)
        for summary in encoding.summaries
    ]
    for column in encoding.edge_columns:
        if places := [i for i, owner in enumerate(owners) if owner == column.name]:
            summaries = tuple(encoding.summaries[i] for i in places)
            yield Source(column, (start or 1) + np.array(places), summaries)


def centres(x: Matrix) -> np.ndarray:
    """[2, features]: the medians, which count as 0 in a sparse matrix, and the means."""
    medians = np.zeros(x.shape[1])
    if isinstance(x, np.ndarray):
        sample = x[:: -(-len(x) // _SAMPLE)]
        filled = np.flatnonzero(2 * np.count_nonzero(sample, axis=0) >= len(sample))
        medians[filled] = np.quantile(sample[:, filled], 0.5, axis=0, method="lower")
    return np.array([medians, x.mean(axis=0)], np.float32)


class Columns:
    """The typical value is a number's median, the commonest category, or a text with no word.

    Those are measured on this input, unless the `centres` of another are given.
    """

    def __init__(
        self,
        predictor: Predictor,
        inputs: Inputs,
        encoding: Encoding | None,
        given: np.ndarray | None,
    ) -> None:
        self.inputs = inputs
        self._ranked = getattr(predictor.encoder, "reads_ranks", False)
        read = predictor.reads_features
        self.sources = list(_sources(encoding, feature_count(inputs))) if read else []
        self.x = inputs.x if isinstance(inputs, Graph) else stacked_features(inputs)
        medians, means = centres(self.x) if given is None else given
        self.typical = medians.copy()
        for source in self.sources:
            if source.column.categories and not source.summaries:
                self.typical[source.features] = 0
            if source.is_categorical:
                self.typical[source.features[means[source.features].argmax()]] = 1

    @cached_property
    def values(self) -> int:
        """How many features of all nodes are not 0."""
        return int(np.count_nonzero(self.x if isinstance(self.x, np.ndarray) else self.x.data))

    @cached_property
    def deviations(self) -> sp.csr_array:
        """[nodes, features]: each feature less its typical value."""
        require_memory(
            _BYTES * self.values, f"reasons from {self.values:,} values", "use fewer columns"
        )
        return sp.csr_array(self.x - self.typical if self.typical.any() else self.x)

    @cached_property
    def as_read(self) -> sp.csr_array:
        """The deviations on the model's scale, where its response to them is nearer to linear."""
        if not self._ranked or not isinstance(self.x, np.ndarray):
            return self.deviations
        both = [Graph(x, np.empty((2, 0), np.int64)) for x in (self.x, self.typical[None])]
        if not (scales := measure_scales(both[0])):
            return self.deviations
        x, typical = (cast(Graph, rescaled(graph, scales)).x for graph in both)
        return sp.csr_array(x - typical)

    @cached_property
    def membership(self) -> sp.csr_array:
        """[features, sources] of 0 and 1."""
        features = np.concatenate([np.arange(0), *(source.features for source in self.sources)])
        owners = np.repeat(range(len(self.sources)), [len(s.features) for s in self.sources])
        shape = (self.x.shape[1], len(self.sources))
        return sp.csr_array((np.ones(len(owners), np.float32), (features, owners)), shape)

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Of so few rows that a table of them by features is small."""
        step = max(1, _CHUNK_CELLS // self.x.shape[1])
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def less(self, change: sp.csr_array) -> Inputs:
        """The input with this [nodes, features] matrix taken off its features."""
        x = self.x - change
        if isinstance(self.inputs, Graph):
            return self.inputs.with_features(x)
        ends = np.cumsum([graph.nodes for graph in self.inputs])
        pairs = zip(self.inputs, ends, strict=True)
        return [graph.with_features(x[end - graph.nodes : end]) for graph, end in pairs]

    def without(self, number: int) -> Inputs:
        """The input in which every node has the typical value of this source."""
        return self.less(sp.csr_array(self.deviations * self.membership[:, [number]].toarray().T))
