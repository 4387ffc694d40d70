"""A user's series as a dataset, with the split that `stillgraph fit` would make of it."""

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.own_files import naming_keys
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import Options
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.series.holdout import SeriesHoldout, read_series_holdout
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.data.series_dataset import CHANNEL
from stillgraph.errors import StillgraphError
from stillgraph.graph.series import SERIES, Series


def read_own_series(spec: DatasetSpec) -> SeriesHoldout:
    if spec.nodes is None:
        raise StillgraphError("dataset.nodes is not set; give a table of values in time")
    given = {"label": spec.label, "graphs": spec.graphs} | spec.options | {"problem": spec.problem}
    with naming_keys():
        return read_series_holdout(spec.edges, spec.nodes, given)


def table_form(spec: DatasetSpec, series: Series) -> tuple[Encoding, SeriesLayout]:
    """How an exported model reads later tables. That of a packaged series takes a wide one."""
    if spec.reader == "files":
        with without_notes():
            reading = read_own_series(spec).reading
        return reading.encoding, reading.layout
    options, weighted = Options(problem=spec.problem), series.weights is not None
    encoding = Encoding(SERIES, options, (), weighted, (CHANNEL,), ends=("source", "target"))
    return encoding, SeriesLayout("time", series.clock, series.horizon)
