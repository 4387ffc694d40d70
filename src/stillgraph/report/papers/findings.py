"""Results sorted into the papers' tables and sweeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillgraph.measures.interpolation import InterpolationThreshold, threshold_of
from stillgraph.report.papers import published
from stillgraph.report.results import Result

_BUDGETS = {"quick": 1, "standard": 2, "paper": 3}
# Keys of a dataset that change no score. Results of the first release lack them.
_DESCRIPTIVE = ("title", "published", "problem", "metric", "percents")


@dataclass(frozen=True)
class Sweep:
    """Runs on one dataset that differ only in their units, and in gain or radius."""

    lines: dict[float, list[Result]]  # by gain or radius; both they and the units ascend

    @property
    def points(self) -> list[Result]:
        return [point for line in self.lines.values() for point in line]


@dataclass(frozen=True)
class Findings:
    results: list[Result]

    @cached_property
    def by_accuracy(self) -> list[Result]:
        """The papers' tables and sweeps take no other metric."""
        return [result for result in self.results if result.metric.name == "accuracy"]

    @cached_property
    def cells(self) -> dict[tuple[str, str], Result]:
        """By dataset and design, the study on the published splits with the largest budget."""
        studies = [r for r in self.by_accuracy if r.budget and r.published_splits and not r.varied]
        studies.sort(key=_size)
        return {(study.dataset, study.design): study for study in studies}

    @cached_property
    def auto(self) -> dict[str, Result]:
        """By dataset, the study of the whole of `auto` with the largest budget."""
        studies = [r for r in self.results if r.model == "auto" and r.budget and not r.varied]
        found = {study.dataset: study for study in sorted(studies, key=_size)}
        order = [*published.NODE_DATASETS, *published.GRAPH_DATASETS, *found]
        return {name: found[name] for name in order if name in found}

    def ablations(self, whole: Result) -> dict[str, Result]:
        """By the part that it lacks, each result that otherwise has the whole's settings."""

        def settings(result: Result) -> list[object]:
            given = result.dataset_config | result.params[0] | {"seed": result.seed}
            chosen = ("weights", "prior_shift", "blend", "rounds")
            free = (*_DESCRIPTIVE, *chosen, "name", "encoder", "n_splits", "without")
            return [
                result.dataset,
                result.metric.name,
                {k: v for k, v in given.items() if k not in free},
            ]

        return {
            result.params[0]["without"]: result
            for result in self.results
            if result.model == "auto" and result.varied and settings(result) == settings(whole)
        }

    @cached_property
    def widths(self) -> dict[str, Sweep]:
        """By graph dataset, its largest sweep over gain and units."""
        runs = [r for r in self.by_accuracy if r.unpenalised and r.model == "ugcn"]
        return _sweeps(runs, "gain", least_lines=1)

    @cached_property
    def richness(self) -> dict[str, Sweep]:
        """By node dataset, its largest measured sweep over radius and units."""
        needed = {"renyi_entropy", "uncoupled_features"}
        runs = [r for r in self.by_accuracy if r.model == "gesn" and needed <= r.measures.keys()]
        return _sweeps(runs, "radius", least_lines=2)

    @cached_property
    def outside_sweeps(self) -> list[Result]:
        sweeps = [*self.widths.values(), *self.richness.values()]
        points = {point for sweep in sweeps for point in sweep.points}
        return [result for result in self.results if result not in points]

    def has_runs(self, dataset: str) -> bool:
        """Whether one of the papers' datasets has a study or a sweep of its paper's models."""
        studied = any((dataset, design) in self.cells for design in _designs(dataset))
        return studied or dataset in self.widths or dataset in self.richness

    def missing(self, datasets: Sequence[str]) -> Iterator[str]:
        """What the papers' pipeline would add on these datasets."""
        for dataset in filter(self.has_runs, datasets):
            absent = [design for design in _designs(dataset) if (dataset, design) not in self.cells]
            parts = [f"no study of {', '.join(absent)}"] if absent else []
            if dataset in published.GRAPH_DATASETS and dataset not in self.widths:
                parts.append("no sweep over widths")
            if dataset == "squirrel" and dataset not in self.richness:
                parts.append("no sweep over radius and units")
            if parts:
                yield f"{published.title(dataset)}: {'; '.join(parts)}"
        if never := [published.title(name) for name in datasets if not self.has_runs(name)]:
            yield f"Not run: {'; '.join(never)}"


def _designs(dataset: str) -> tuple[str, ...]:
    return ("ugcn",) if dataset in published.GRAPH_DATASETS else published.COLUMNS


def _size(study: Result) -> tuple[int, ...]:
    return _BUDGETS.get(study.budget, 0), study.trials, study.seeds


def units(line: list[Result]) -> np.ndarray:
    return np.array([point.params[0]["units"] for point in line])


def units_to_match_rows(line: list[Result]) -> float:
    """The width at which there is a feature for each training graph."""
    return line[0].rows["train"] / (2 * line[0].params[0]["layers"])


def thresholds(line: list[Result]) -> list[InterpolationThreshold]:
    """Each split's interpolation threshold, among the widths that were run."""
    widths = units(line).tolist()
    saturated = widths[-1] >= units_to_match_rows(line)
    by_split = np.transpose([point.unpenalised["train"] / 100 for point in line])
    return [threshold_of(widths, scores.tolist(), saturated=saturated) for scores in by_split]


def median_threshold(line: list[Result]) -> float | None:
    widths = [found.width for found in thresholds(line)]
    return None if None in widths else float(np.median(np.array(widths)))


def _sweeps(results: list[Result], key: str, least_lines: int) -> dict[str, Sweep]:
    groups: dict[str, dict[tuple[float, int], Result]] = defaultdict(dict)
    for result in results:
        if not result.budget:
            rest = dict(result.params[0])
            point = (rest.pop(key), rest.pop("units"))
            groups[repr((result.data_fingerprint, result.seeds, rest))][point] = result
    sweeps = {}
    for group in sorted(groups.values(), key=len):
        lines = defaultdict(list)
        for point in sorted(group):
            lines[point[0]].append(group[point])
        sweep = Sweep({value: line for value, line in lines.items() if len(line) >= 3})
        if len(sweep.lines) >= least_lines:
            sweeps[sweep.points[0].dataset] = sweep
    order = {name: i for i, name in enumerate(published.GRAPH_DATASETS)}
    return {name: sweeps[name] for name in sorted(sweeps, key=lambda name: order.get(name, 9))}
