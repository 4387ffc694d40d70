"""Results sorted into sweeps and the rest, and those that the papers' claims are about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from stillgraph.report import published
from stillgraph.report.labels import ENTROPY, UNCOUPLED
from stillgraph.report.results import Result
from stillgraph.report.sweeps.finding import CURVE_POINTS, WIDTH, Sweep, find_sweeps, sweeps_over

# Keys of a dataset that change no score. Results of the first release lack them.
_DESCRIPTIVE = ("title", "published", "problem", "metric", "percents")


@dataclass(frozen=True)
class Findings:
    results: list[Result]

    @cached_property
    def by_accuracy(self) -> list[Result]:
        """The papers' claims are about no other metric, and about no changed model."""
        return [
            r for r in self.results if r.metric.name == "accuracy" and published.as_published(r)
        ]

    @cached_property
    def cells(self) -> dict[tuple[str, str], Result]:
        """By dataset and design, the study on the published splits with the largest budget."""
        studies = [r for r in self.by_accuracy if r.budget and r.published_splits]
        studies.sort(key=attrgetter("effort"))
        return {(study.dataset, study.design): study for study in studies}

    @cached_property
    def auto(self) -> dict[str, Result]:
        """By dataset, the study of the whole of `auto` with the largest budget."""
        studies = [r for r in self.results if r.model == "auto" and r.budget and not r.varied]
        found = {study.dataset: study for study in sorted(studies, key=attrgetter("effort"))}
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
        """By graph dataset, U-GCN's largest sweep over gain and units."""
        runs = [r for r in self.by_accuracy if r.unpenalised and r.model == "ugcn"]
        return _sweeps(runs, "gain", least_lines=1)

    @cached_property
    def richness(self) -> dict[str, Sweep]:
        """By node dataset, GESN's largest measured sweep over radius and units."""
        needed = {ENTROPY, UNCOUPLED}
        runs = [r for r in self.by_accuracy if r.model == "gesn" and needed <= r.measures.keys()]
        return _sweeps(runs, "radius", least_lines=2)

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """Of any model."""
        return find_sweeps(self.results)

    @cached_property
    def outside_sweeps(self) -> list[Result]:
        """To rank the points of a sweep would be to choose a model by its test score."""
        points = {point for sweep in self.sweeps for point in sweep.points}
        return [result for result in self.results if result not in points]

    def title(self, dataset: str) -> str:
        own = (result.names.get(dataset) for result in self.results)
        return next(own, None) or published.title(dataset)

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
                yield f"{self.title(dataset)}: {'; '.join(parts)}"
        if never := [self.title(name) for name in datasets if not self.has_runs(name)]:
            yield f"Not run: {'; '.join(never)}"


def _designs(dataset: str) -> tuple[str, ...]:
    return ("ugcn",) if dataset in published.GRAPH_DATASETS else published.COLUMNS


def _sweeps(results: list[Result], key: str, least_lines: int) -> dict[str, Sweep]:
    runs = [result for result in results if not result.budget]
    found = sorted(sweeps_over(runs, WIDTH, key, CURVE_POINTS), key=lambda sweep: len(sweep.points))
    return {sweep.example.dataset: sweep for sweep in found if len(sweep.lines) >= least_lines}
