"""The kernel model of `auto`, followed by its second stage."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from sklearn.base import TransformerMixin

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.files import Json
from stillgraph.graph.database import Described
from stillgraph.graph.structure import Inputs
from stillgraph.models.auto.kernel import Kernel
from stillgraph.models.auto.stacking.stack import Stack
from stillgraph.models.base import ALL, Breakdown, Predictor, Rows


@dataclass(frozen=True, eq=False)
class TwoStages(Kernel):
    kind = "two_stages"
    stack: Stack
    places: np.ndarray  # each fitted node's row in the graph that is to be scored, or -1

    @classmethod
    def of(cls, first: Kernel, stack: Stack) -> Self:
        return cls(first.encoder, first.readout, first.path, stack, np.arange(len(stack.rest)))

    def state(self) -> tuple[Json, Arrays]:
        content, arrays = super().state()
        content["stack"], stacked = self.stack.stored()
        return content, arrays | prefixed("stack", stacked)

    @classmethod
    def restored(cls, encoder: TransformerMixin, content: Json, arrays: Arrays) -> Self:
        stack = Stack.restore(content["stack"], under("stack", arrays))
        return cls.of(Kernel.restored(encoder, content, arrays), stack)

    @property
    def reads_edges(self) -> bool:
        return self.stack.design.edges or super().reads_edges

    @property
    def reads_labels(self) -> bool:
        return self.stack.design.labels

    @property
    def first_stage(self) -> Predictor:
        return Kernel(self.encoder, self.readout, self.path)

    def after(self, first_stage: Predictor) -> Predictor:
        return replace(self.of(cast(Kernel, first_stage), self.stack), places=self.places)

    def finish(self, inputs: Inputs, first: np.ndarray) -> np.ndarray:
        return self.stack.scores(self.grams(inputs), first, self._places_in(inputs))

    def finish_fitted(self, first: np.ndarray) -> np.ndarray:
        return self.stack.fitted(first)

    def placed(self, places: np.ndarray, nodes: int) -> Predictor:
        return replace(self, places=np.where(self.places < 0, -1, places[self.places]))

    def only(self, rows: np.ndarray) -> Predictor:
        return self.of(self, self.stack.only(rows))

    def breakdown(
        self, inputs: Inputs, without: Collection[str] = (), rows: Rows = ALL
    ) -> Breakdown:
        grams = self.grams(inputs)

        def finish(first: np.ndarray, wanted: Rows) -> np.ndarray:
            return self.stack.scores(grams, first, self._places_in(inputs), wanted)

        return replace(self.breakdown_of(grams, without, rows), finish=finish)

    @property
    def blend(self) -> Mapping[str, float]:
        return {"kernel": self.stack.kernel_share, **self.stack.blend}

    def label_inputs(self, nodes: int) -> np.ndarray | None:
        if not self.reads_labels:
            return None
        return np.nan_to_num(self.stack.versions.moved(self.places, nodes).labels)

    def _places_in(self, inputs: Inputs) -> np.ndarray:
        """Any of a database's rows may be asked for, in any order, so each is scored as new."""
        return np.full_like(self.places, -1) if isinstance(inputs, Described) else self.places
