"""`stillgraph predict`"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph import user_code
from stillgraph.cli.forecast_predict import predict_forecast
from stillgraph.cli.inputs import completed, for_model, input_paths
from stillgraph.cli.link_predict import predict_links, refuse_link_flags
from stillgraph.cli.unused_labels import unused_labels
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import fetch
from stillgraph.data.conf_folder import dataset_names
from stillgraph.data.dataset import Dataset
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import Reading, read
from stillgraph.data.own.rereading import holds_arrays, read_unscaled
from stillgraph.data.own.table import listing
from stillgraph.data.own.writing import write_blocks, write_table
from stillgraph.encoders.history.encoder import as_database
from stillgraph.errors import StillgraphError, UsageError
from stillgraph.graph.database import Database
from stillgraph.graph.structure import level_of
from stillgraph.models.custom import blamed_on
from stillgraph.outputs import check_prediction_file
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.persistence.label_models import LabelModel, Prediction
from stillgraph.persistence.link_model import LinkModel
from stillgraph.persistence.loading import load_model
from stillgraph.persistence.row_forms import row_ids
from stillgraph.persistence.table_model import TableModel
from stillgraph.seeding import seeded
from stillgraph.serving.additions import Index
from stillgraph.serving.table import Lines, check_coverage_of, prediction_table

_BLOCK_VALUES = 2**22  # of the scores or embeddings that are written at a time


def main(arguments: argparse.Namespace) -> None:
    given = _completed(arguments)
    _check_outputs(given)
    for path in given.imports:
        with seeded(0):  # as a loader is imported, since its module may draw
            user_code.find(path, "--import")
    with _warnings_as_notes():
        model = load_model(given.model, allow_edited_source=given.allow_edited_source)
    if model.encoding is not None:
        model = replace(model, encoding=model.encoding.for_text_in(given.encoding))
    given = for_model(given, model.encoding)
    if given.schema and model.encoding:
        given.schema.check(model.encoding, fitted=True)
    if isinstance(model, ForecastModel):
        return predict_forecast(given, model)
    if isinstance(model, LinkModel):
        return predict_links(given, model)
    assert isinstance(model, LabelModel)
    refuse_link_flags(given, model.level)
    check_coverage_of(model.outputs, given.coverage)
    reading = _read_files(given, model) if given.dataset is None else None
    dataset = reading.dataset if reading else _dataset(given, model)
    level = "row" if isinstance(dataset.whole, Database) else level_of(dataset.inputs)
    if level != model.level:
        raise StillgraphError(f"the model labels {model.level}s, but this is a {level} dataset")
    blame = blamed_on(" or ".join(given.imports)) if given.imports else nullcontext()
    with _warnings_as_notes(), blame:
        prediction, lines, input_rows = _predict(model, dataset, reading, given.ids)
    if reading and (unused := unused_labels(model, reading)):
        print(
            f"Note: predict does not learn from labels, so it ignored {unused}; to use them, run "
            "`stillgraph refresh` or `stillgraph fit` on these files"
        )
    digits = 15 if model.task.problem == "regression" else 7  # a target may have a large offset
    empty_sets = []

    def predictions(rows: slice) -> pd.DataFrame:
        table = prediction_table(model.outputs, lines.only(rows), given.coverage)
        empty_sets.append(int((table["set"] == "").sum()) if "set" in table else 0)
        return table

    write_blocks(map(predictions, _blocks(lines.scores.shape)), given.out, digits)
    blank = lines.ids[:0] if lines.causes is None else lines.ids[lines.causes != ""]
    print(f"{len(lines.ids) - len(blank):,} predictions -> {given.out}")
    if len(blank):
        print(
            f"Note: {len(blank):,} further row(s) are left blank, and the column `cause` says why: "
            f"{listing(blank.tolist())}"
        )
    _explain_gaps(model, sum(empty_sets))
    if given.embeddings:
        _write_embeddings(_features_of(model, dataset), input_rows, lines.ids, given.embeddings)
    if given.explain:
        if given.ids is None:
            print("Measuring the reasons of every row; --ids is quicker for a few", flush=True)
        with _warnings_as_notes():
            table = prediction.reasons()
        table = table[~table["id"].isin(blank)]
        write_table(table, given.explain, digits=4)
        print(f"{len(table):,} reasons -> {given.explain}")


def _predict(
    model: LabelModel, dataset: Dataset, reading: Reading | None, ids: list[str] | None
) -> tuple[Prediction, Lines, np.ndarray]:
    """Also the lines of the `ids` or of all rows, and each one's row of the input, or -1."""
    data = reading.inputs() if reading else dataset.inputs
    if ids is None:
        prediction, rows = model.predict(data), np.arange(len(dataset.labels))
    else:
        rows, reading = _asked(ids, dataset, reading, model.level)
        prediction = model.predict(data, rows)
    lines = Lines.of(prediction, reading)
    if reading and reading.unread:
        rows = pd.Index(reading.ids).get_indexer(lines.ids)
    return prediction, lines, rows


def _asked(
    ids: list[str], dataset: Dataset, reading: Reading | None, level: str
) -> tuple[np.ndarray, Reading | None]:
    """The rows of those ids that could be read, and a reading that lists only the ids."""
    every = (reading.listed or reading.ids) if reading else range(len(dataset.labels))
    if isinstance(dataset.whole, Database):
        every = row_ids(dataset.whole, np.arange(dataset.whole.nodes))
    index = Index(list(map(str, every)), range(len(every)))
    places = pd.unique(index.require(np.array(ids, object), level))
    if not reading or not reading.unread:
        return places, reading
    listed = [reading.listed[place] for place in places]
    rows = pd.Index(reading.ids).get_indexer(listed)
    if (rows < 0).all():
        cause = reading.unread[listed[0]]
        raise StillgraphError(f"the {level} {listed[0]!r} could not be read: {cause}")
    return rows[rows >= 0], replace(reading, listed=listed)


def _features_of(model: LabelModel, dataset: Dataset) -> Callable[[np.ndarray], pd.DataFrame]:
    if isinstance(model, TableModel):
        return partial(model.named_features, as_database(dataset.whole))
    return partial(_numbered_features, model.predictor.features(dataset.inputs))


def _blocks(shape: tuple[int, ...]) -> list[slice]:
    step = max(1, _BLOCK_VALUES // max(1, shape[1]))
    return [slice(start, start + step) for start in range(0, shape[0], step)]


def _numbered_features(features: np.ndarray, places: np.ndarray) -> pd.DataFrame:
    """`places` holds each line's row of features, or -1 if it could not be read."""
    return pd.DataFrame(np.where(places[:, None] < 0, np.nan, features[places])).add_prefix("h")


def _write_embeddings(
    features_of: Callable[[np.ndarray], pd.DataFrame], rows: np.ndarray, ids: np.ndarray, path: Path
) -> None:
    """A line for each of the `ids`, with the features of its entry of `rows`."""

    def block(lines: slice) -> pd.DataFrame:
        names = pd.DataFrame({"id": ids[lines].tolist()})
        return pd.concat([names, features_of(rows[lines])], axis=1)

    width = features_of(rows[:1]).shape[1]
    write_blocks(map(block, _blocks((len(ids), width))), path)
    print(f"{width:,} columns of embeddings -> {path}")


def _explain_gaps(model: LabelModel, empty: int) -> None:
    if model.outputs.calibration is None and model.task.problem != "regression":
        print("An earlier version fitted this model; fit it again to get probabilities too")
    if empty:
        print(
            f"Note: {empty:,} set(s) are empty, since no class is probable enough for them; "
            "a higher --coverage leaves fewer"
        )


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        print(f"Note: {warning.message}")


def _completed(arguments: argparse.Namespace) -> argparse.Namespace:
    given = completed(arguments)
    if not (given.dataset or given.edges or given.graphs or given.nodes):
        raise UsageError("give --edges or --data, --schema, --dataset, or for molecules --graphs")
    if given.dataset and (given.edges or given.nodes or given.graphs or given.undirected):
        raise UsageError("--edges, --nodes, --graphs and --undirected do not go with --dataset")
    if given.data_dir and not given.dataset:
        raise UsageError("--data-dir goes with --dataset")
    return given


def _read_files(given: argparse.Namespace, model: LabelModel) -> Reading:
    if model.encoding is not None:
        if given.undirected and not model.encoding.options.undirected:
            raise StillgraphError("the model reads edges as it was fitted; leave out --undirected")
        return read(given.edges, given.nodes, given.graphs, Options(), model.encoding, partly=True)
    if given.nodes or given.graphs or not holds_arrays(given.edges):
        raise StillgraphError(
            f"{given.model} was fitted on arrays, so it knows no columns; give one NPZ file, a TU "
            "folder or --dataset, predict in Python, or fit on what read_graph gives"
        )
    options = Options(problem=model.task.problem, undirected=given.undirected)
    return read_unscaled(given.edges, options)


def _dataset(given: argparse.Namespace, model: LabelModel) -> Dataset:
    if model.encoding is not None:
        raise StillgraphError(f"{given.model} was fitted on tables; give them with --edges")
    if given.dataset in dataset_names() or not Path(given.dataset).is_dir():
        return fetch(find_spec(given.dataset), given.data_dir or Path("data"))
    from stillgraph.experiments.exporting import read_dataset  # slow, since it loads Hydra
    from stillgraph.experiments.stored import Gate

    return read_dataset(Path(given.dataset), Gate(given.imports, given.data_dir))


def _check_outputs(given: argparse.Namespace) -> None:
    taken = [path.resolve() for path in (*input_paths(given), given.pairs) if path]
    for path in filter(None, (given.out, given.embeddings, given.explain)):
        if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
            raise StillgraphError(f"{path} must end in .csv, .tsv or .parquet")
        if path.resolve() in taken:
            raise StillgraphError(f"{path} is an input or another output; choose another name")
        check_prediction_file(path)
        taken.append(path.resolve())
