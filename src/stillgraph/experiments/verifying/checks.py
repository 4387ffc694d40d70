"""The checks of one result's folder. The first that fails raises an error that names the place."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from stillgraph.data.benchmarks.catalog import link_keys, problem_of
from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.errors import StillgraphError
from stillgraph.experiments import link_results
from stillgraph.experiments.records import (
    METRICS,
    PREDICTIONS,
    RESULT,
    StoredResult,
    Summary,
    load_result,
    load_summary,
)
from stillgraph.experiments.results import FILES, checksum
from stillgraph.experiments.stored import Gate, Refused
from stillgraph.experiments.verifying.local_data import NotAtHand, local_benchmark
from stillgraph.experiments.verifying.predictions import Predictions, read_predictions
from stillgraph.tasks import TASKS
from stillgraph.tasks.links import LINKS
from stillgraph.tasks.metric import Metric, find_metric, stored_metric
from stillgraph.user_functions import is_function

_REMEDY = "restore it, or evaluate that model again"
# How each of a result's files begins, which tells them from other programs' files of those names.
_OPENINGS = {METRICS: b'"stillgraph-metrics/', PREDICTIONS: b"split,seed,row,"}


@dataclass(frozen=True)
class Verified:
    scores: int  # how many test scores of single splits and seeds were computed again
    predictions: int
    unchecked: list[str]  # what could not be checked, and why


def result_folders(root: Path) -> list[Path]:
    """The folders at or below `root` that hold any of a result's files."""
    root = root.parent if root.name in FILES and root.is_file() else root
    found = {path.parent for path in root.rglob(RESULT)}
    found |= set(link_results.link_folders([root]))
    for name, opening in _OPENINGS.items():
        for path in filter(Path.is_file, root.rglob(name)):
            with path.open("rb") as file:
                found |= {path.parent} if opening in file.read(64) else set()
    if not found:
        raise StillgraphError(
            f"there is no result.json under {root}; name the folder of a `run` or a `search`"
        )
    return sorted(found)


class Verifier:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._benchmark = lru_cache(maxsize=1)(
            lambda data, wanted: local_benchmark(json.loads(data), gate, wanted)
        )

    def verify(self, folder: Path) -> Verified:
        path = folder / RESULT
        if not path.exists() and (folder / link_results.RESULT).exists():
            return _verify_pairs(folder)
        stored, summary = load_result(folder, _REMEDY), load_summary(folder, _REMEDY)
        predictions = read_predictions(folder / PREDICTIONS)
        try:
            result = _Result(path, stored, predictions)
            done = self._verify(result, summary)
        except StillgraphError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise StillgraphError(
                f"{path} is damaged, or does not fit the columns of predictions.csv "
                f"({type(error).__name__}: {str(error).partition(chr(10))[0]})"
            ) from None
        return _verify_pairs(folder, *done.unchecked) if result.problem == LINKS else done

    def _verify(self, result: "_Result", summary: Summary) -> Verified:
        config, unchecked = result.stored.config, []
        data = {key: config[key] for key in ("dataset", "data_dir")} | {"links": link_keys(config)}
        if is_function(name := result.metric.name):
            try:
                self._gate.check_named([name])
                result.metric = find_metric(name, result.problem)
            except Refused as cause:
                unchecked.append(f"the scores by {name}, since {cause}")
        result.check_lines()
        try:
            benchmark = self._benchmark(json.dumps(data), result.stored.data_fingerprint)
        except StillgraphError as error:
            raise StillgraphError(f"{result.path}: its data cannot be read: {error}") from None
        except NotAtHand as cause:
            unchecked.append(f"the rows, the labels and the constant's score, since {cause}")
        else:
            result.check_data(benchmark)
        result.check_counts()
        count = result.check_scores()
        result.check_summary(summary)
        if checksums := result.stored.predictions_sha256:
            result.check_checksums(checksums)
        else:
            unchecked.append("changes that keep every score, since result.json has no checksums")
        return Verified(count, len(result.predictions.table), unchecked)


def _verify_pairs(folder: Path, *unchecked: str) -> Verified:
    ranks = "the ends of the pairs in pairs.csv, hard negatives, and the ranks among all candidates"
    return Verified(*link_results.verify_link_result(folder), [*unchecked, ranks])


class _Result:
    def __init__(self, path: Path, stored: StoredResult, predictions: Predictions) -> None:
        self.path, self.stored, self.predictions = path, stored, predictions
        self.problem = problem_of(stored.config)
        if (metric := stored_metric(stored.metric, stored.config)) is None:
            raise StillgraphError(f"{path} has the unknown metric {stored.metric!r}; {_REMEDY}")
        self.metric = metric if is_function(metric.name) else find_metric(metric.name, self.problem)
        self.seeds, self.sizes = stored.seeds, stored.rows["test"]

    def _parts(self) -> Iterator[tuple[int, int, Predictions]]:
        """The split, the seed's place among the seeds, and their lines."""
        for split, (column, seed) in product(range(len(self.sizes)), enumerate(self.seeds)):
            yield split, column, self.predictions.of(split, seed)

    def _place(self, split: int, column: int) -> str:
        return f"{self.predictions.path}, split {split}, seed {self.seeds[column]}"

    def _recorded(self) -> dict[str, Metric]:
        """The metrics by their key in result.json."""
        recorded = {"scores": self.metric}
        if self.problem == "classification" or self.stored.accuracy:
            recorded["accuracy"] = find_metric("accuracy", self.problem)
        return recorded

    def _computed(self) -> dict[str, Metric]:
        """Those that have their code, which a user's has only once it is named."""
        return {key: metric for key, metric in self._recorded().items() if metric.functions}

    def check_lines(self) -> None:
        lines, table = self.predictions, self.predictions.table
        known = table["split"].isin(range(len(self.sizes))) & table["seed"].isin(self.seeds)
        lines.refuse(~known.to_numpy(), "result.json has no such split or seed")
        lines.refuse(table.duplicated(["split", "seed", "row"]).to_numpy(), "the row is repeated")
        labels, predicted, scores = map(lines.columns, ("label", "prediction", "score"))
        if self.problem == "classification":
            classes = np.hstack([labels, predicted])
            lines.refuse((classes < 0) | (classes % 1 != 0), "a class must be a whole number")
        if scores.size:
            decoded = TASKS[self.problem](scores.shape[1]).decode(scores).reshape(predicted.shape)
            lines.refuse(decoded != predicted, "the prediction does not follow from the scores")

    def check_data(self, benchmark: Benchmark) -> None:
        if benchmark.fingerprint != self.stored.data_fingerprint:
            raise StillgraphError(
                f"{self.path}, data_fingerprint: the data or splits of {self.stored.dataset} "
                "here are not those of this result; give those with --data-dir"
            )
        if (sizes := [len(split.test) for split in benchmark.splits]) != self.sizes:
            raise StillgraphError(f"{self.path}, rows.test: the stored splits have {sizes} rows")
        dataset = replace(benchmark.dataset, positive=self.stored.sought)
        labels, task = dataset.labels, dataset.task
        for split, column, lines in self._parts():
            test = benchmark.splits[split].test
            lines.refuse(~np.isin(lines.rows, test), "this is no test row of the stored split")
            if len(lost := np.setdiff1d(test, lines.rows)):
                raise StillgraphError(f"{self._place(split, column)}: row {lost[0]} is missing")
            truth = labels[lines.rows].reshape(len(test), -1)
            same = np.isclose(lines.columns("label"), truth, rtol=0, atol=0, equal_nan=True)
            lines.refuse(~same, "the label is not the dataset's")
        constants = [task.constant_scores(labels[s.train], len(s.test)) for s in benchmark.splits]
        for key, metric in self._computed().items():
            name = "baseline_score" if key == "scores" else "majority_accuracy"
            pairs = zip(benchmark.splits, constants, strict=True)
            found = float(np.mean([task.score(metric, labels[s.test], c) for s, c in pairs]))
            if (stated := getattr(self.stored, name)) is not None:
                _check_number(self.path, name, stated, found, "the data give")

    def check_counts(self) -> None:
        for split, column, lines in self._parts():
            if len(lines.rows) != self.sizes[split]:
                raise StillgraphError(
                    f"{self._place(split, column)}: there are {len(lines.rows):,} rows, but "
                    f"result.json counts {self.sizes[split]:,}"
                )

    def check_scores(self) -> int:
        shape, recorded = (len(self.sizes), len(self.seeds)), self._computed()
        for key in self._recorded():
            if np.shape(getattr(self.stored, key)["test"]) != shape:
                raise StillgraphError(f"{self.path}, {key}.test: its shape is not {list(shape)}")
        for (split, column, lines), (key, metric) in product(self._parts(), recorded.items()):
            found = lines.score(metric, self.problem, self.stored.sought)
            stated = getattr(self.stored, key)["test"]
            if not _equal(found, stated[split][column]):
                raise StillgraphError(
                    f"{self._place(split, column)}: the predictions give {metric.name} "
                    f"{found!r}, but result.json has {stated[split][column]!r}"
                )
        return math.prod(shape) * len({metric.name for metric in recorded.values()})

    def check_summary(self, summary: Summary) -> None:
        """The means and deviations, from the scores of the splits and seeds."""
        test, own = np.array(self.stored.scores["test"]), self.stored.metrics
        expected = {"test_std": test.mean(axis=1).std(), "test_std_seeds": test.mean(axis=0).std()}
        names = [(metric.name, key) for key, metric in self._recorded().items()]
        names.append(("score", "scores"))
        for part, (name, key) in product(("test", "val"), names):
            expected[f"{part}_{name}"] = np.mean(getattr(self.stored, key)[part])
        beside = self.path.with_name(METRICS)
        for name, value in expected.items():
            for path, stated in ((self.path, own), (beside, summary.numbers)):
                _check_number(path, name, stated.get(name), float(value), "the splits' scores give")
        for name, value in Summary(own, self.metric.name).flat.items():
            if (given := summary.flat.get(name, value)) != value:
                raise StillgraphError(
                    f"{beside}, {name}: it is {given!r}, but result.json has {value!r}"
                )

    def check_checksums(self, checksums: list[list[str]]) -> None:
        for split, column, lines in self._parts():
            if checksum(lines.table) != checksums[split][column]:
                raise StillgraphError(
                    f"{self._place(split, column)}: lines {lines.table.index[0]} to "
                    f"{lines.table.index[-1]} have changed; their checksum is not result.json's"
                )


def _equal(found: float, stated: object) -> bool:
    """Sums may round differently on another CPU."""
    return isinstance(stated, int | float) and math.isclose(found, stated, abs_tol=1e-14)


def _check_number(path: Path, name: str, stated: object, found: float, source: str) -> None:
    if not _equal(found, stated):
        raise StillgraphError(f"{path}, {name}: it is {stated!r}, but {source} {found!r}")
