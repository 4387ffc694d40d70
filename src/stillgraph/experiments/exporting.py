"""From the folder of a search, an evaluation or a run to the fitted model of one split."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.addresses import masked
from stillgraph.calibration.outputs import Outputs
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.links import fetch_graph
from stillgraph.data.benchmarks.own_files import read_own_files
from stillgraph.data.benchmarks.own_series import table_form
from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.data.dataset import Dataset
from stillgraph.data.link_dataset import LinkSplit
from stillgraph.data.own.reading import Reading
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.selecting import Labelled, select
from stillgraph.evaluation.trial import visible_labels
from stillgraph.experiments import selection
from stillgraph.experiments.outdated import refuse_outdated
from stillgraph.experiments.overrides import concealed_command
from stillgraph.experiments.records import PREDICTIONS, RESULT, StoredResult, load_result
from stillgraph.experiments.settings import Settings, data_keys, read_benchmark
from stillgraph.experiments.stored import Gate, concealed_candidate, concealed_config
from stillgraph.experiments.verifying.predictions import Predictions, read_predictions
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.graph.links import PairGraph
from stillgraph.graph.series import Series
from stillgraph.models.base import Model
from stillgraph.models.history.on_database import description_of
from stillgraph.models.links.model import LinkBoosting
from stillgraph.persistence.fitted import FittedModel
from stillgraph.tasks import Task
from stillgraph.tuning.final import Origin, fit_model, output_names
from stillgraph.tuning.forecasts import forecast_model
from stillgraph.tuning.links import tested_link_model

_REMEDY = "give the folder of a finished `stillgraph search`, `evaluate` or `run`"
_ROUNDING = 1e-3  # of a target's standard deviation


@dataclass(frozen=True)
class Selected:
    """What a folder says about its models."""

    folder: Path
    settings: Settings
    candidates: list[Candidate]  # one for each split, with the first seed's penalty alone
    data_fingerprint: str
    command: str
    result: StoredResult | None  # if the models have been scored

    @property
    def threads(self) -> int | None:
        """The bits of a chaotic reservoir depend on them."""
        return self.result.threads if self.result else self.settings["threads"]

    @property
    def spec(self) -> DatasetSpec:
        return DatasetSpec.from_dict(self.settings["dataset"])

    def benchmark(self) -> Benchmark:
        config = self.settings.values
        benchmark = read_benchmark(data_keys(config), Path(config["data_dir"]))
        if benchmark.fingerprint != self.data_fingerprint:
            refuse_outdated(config, benchmark.dataset)
            raise StillgraphError(
                f"the data or splits of {self.spec.name} have changed since {self.folder} was "
                "written; restore them, or run that command again"
            )
        return benchmark

    def candidate(self, split: int) -> Candidate:
        if split not in range(len(self.candidates)):
            raise StillgraphError(
                f"{self.folder} has no split {split}; choose one from 0 to "
                f"{len(self.candidates) - 1}"
            )
        return self.candidates[split]

    def predictions(self, split: int) -> Predictions | None:
        """Those of the first seed, if they are stored."""
        if self.result is None or not (path := self.folder / PREDICTIONS).exists():
            return None
        return read_predictions(path).of(split, self.settings["seed"])


def read_selected(folder: Path, gate: Gate) -> Selected:
    stored = _read(folder)
    return replace(
        stored,
        settings=Settings(gate.admit(stored.settings.values, stored.candidates)),
        candidates=[concealed_candidate(candidate) for candidate in stored.candidates],
        command=concealed_command(stored.command),
    )


def read_dataset(folder: Path, gate: Gate) -> Dataset:
    """The data of the folder's study. Its model is not built, and so need not be named."""
    stored = _read(folder)
    settings = Settings(gate.admit_data(stored.settings.values))
    return replace(stored, settings=settings).benchmark().dataset


def _read(folder: Path) -> Selected:
    try:
        return _of_search(folder) if (folder / selection.FILE).exists() else _of_result(folder)
    except (AttributeError, LookupError, TypeError):
        raise StillgraphError(f"{folder / RESULT} is damaged; {_REMEDY}") from None


def _of_result(folder: Path) -> Selected:
    result = load_result(folder, _REMEDY)
    if result.protocol == "rerun":
        raise StillgraphError(f"{folder} is a rerun, which stores no choices; {_REMEDY}")
    about = (result.data_fingerprint, result.command, result)
    return Selected(folder, Settings(result.config), _candidates(result), *about)


def _of_search(folder: Path) -> Selected:
    chosen = selection.load_selection(folder)
    result = load_result(folder, _REMEDY) if (folder / RESULT).exists() else None
    # An earlier search may have left its scores in the same folder.
    if result and (
        _work(result.config) != _work(chosen.config)
        or masked(list(map(vars, result.chosen))) != masked(list(map(vars, chosen.candidates)))
    ):
        result = None
    about = (chosen.data_fingerprint, chosen.command, result)
    return Selected(folder, Settings(chosen.config), chosen.candidates, *about)


def _work(config: Json) -> Json:
    """`evaluate` may have found the data in another folder."""
    return concealed_config(config) | {"data_dir": None}


def _candidates(result: StoredResult) -> list[Candidate]:
    if result.study:
        return [Candidate(**vars(stored)) for stored in result.chosen]
    tried = Candidate.from_config(result.config)
    mixtures = result.mixtures or [{}] * len(result.penalties)
    return [
        replace(tried, params=tried.params | mixture, penalties=(by_seed[0],))
        for mixture, by_seed in zip(mixtures, result.penalties, strict=True)
    ]


def fit_split(selected: Selected, benchmark: Benchmark, number: int) -> FittedModel:
    """The split's model with the first seed, fitted on the split's training rows."""
    settings, spec, metric = selected.settings, selected.spec, selected.settings.metric.name
    dataset, split = benchmark.dataset, benchmark.splits[number]
    task = dataset.task
    if isinstance(dataset.whole, Database):
        return _fit_table(selected, dataset, split, number)
    candidate = selected.candidate(number).for_estimator(spec.task, len(split.train))
    model = candidate.build(settings["seed"], settings["device"], metric=metric)
    if isinstance(model, LinkBoosting):
        with without_notes():
            given = fetch_graph(spec, Path(settings["data_dir"]), model.bipartite).given
        return tested_link_model(
            model, given, cast(PairGraph, dataset.whole), cast(LinkSplit, split)
        )
    if isinstance(dataset.whole, Series):
        data = Labelled(dataset.whole, dataset.labels, dataset.task)
        winner = select([model], data, split, settings.metric)
        return forecast_model(winner, *table_form(spec, dataset.whole))
    origin = Origin.of(_reading(spec)) if spec.reader == "files" else Origin(dataset.inputs)
    data = Labelled(dataset.inputs, visible_labels(dataset.labels, [split], task), task)
    return _as_studied(model, data, split, dataset, metric, origin)


def _fit_table(selected: Selected, dataset: Dataset, split: Split, number: int) -> FittedModel:
    """The model keeps every label of the database, since new rows have them as their history."""
    settings, metric, task = selected.settings, selected.settings.metric.name, dataset.task
    database = cast(Database, dataset.whole)
    found = description_of(database, task.targets(dataset.labels), split, task, dataset.memo)
    candidate = selected.candidate(number).for_estimator("node", len(found.split.train))
    model = candidate.for_described(database, settings["seed"], settings["device"], metric)
    data = Labelled(replace(found.graph, database=database), dataset.labels[found.graph.rows], task)
    origin = replace(Origin.of(_reading(selected.spec)), history=found.history)
    return _as_studied(model, data, found.split, dataset, metric, origin)


def _as_studied(
    model: Model, data: Labelled, split: Split, dataset: Dataset, metric: str, origin: Origin
) -> FittedModel:
    outputs = Outputs(data.task, output_names(dataset, origin.encoding))
    fitted = fit_model(model, data, split, outputs, {"metric": metric}, origin)
    again = {"encoder": clone(fitted.predictor.encoder), "penalties": fitted.predictor.penalty}
    outputs = fitted.outputs.deciding_by_scores()  # as the study did
    return replace(fitted, outputs=outputs, settings=fitted.settings | again)


def differing_rows(task: Task, scores: np.ndarray, stored: Predictions) -> int:
    """How many stored predictions the scores of all rows do not give."""
    then = stored.columns("prediction")
    if not then.size or stored.rows.max() >= len(scores) or stored.rows.min() < 0:
        raise StillgraphError(f"{stored.path} is damaged; `stillgraph verify` names the place")
    now = task.decode(scores[stored.rows]).reshape(len(then), -1)
    allowed = _ROUNDING * task.units(scores) if now.dtype.kind == "f" else 0
    return int((np.abs(now - then) > allowed).any(axis=1).sum())


def _reading(spec: DatasetSpec) -> Reading:
    with without_notes():
        return read_own_files(spec)[0]
