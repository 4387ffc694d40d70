"""Which result stands for each design on each dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from stillgraph.report import published
from stillgraph.report.comparison.names import dataset_names, grouped, pairing_key
from stillgraph.report.labels import design_labels, own_settings
from stillgraph.report.results import Result

LEVELS = ("node", "graph")


@dataclass(frozen=True)
class Lineup:
    level: str
    datasets: dict[str, dict[str, Result]]  # by the dataset's title and the design's label

    @property
    def results(self) -> list[Result]:
        return [result for designs in self.datasets.values() for result in designs.values()]

    @cached_property
    def labels(self) -> list[str]:
        cells = [cell for designs in self.datasets.values() for cell in designs.items()]
        cells.sort(key=lambda cell: design_order(cell[1]))
        return list(dict.fromkeys(label for label, _ in cells))


def lineup_of(results: Sequence[Result], level: str) -> Lineup:
    """The results with the largest budget are taken, never those with the best score."""
    own = sorted((result for result in results if result.level == level), key=dataset_order)
    labels = design_labels(own)
    groups = list(grouped(own, pairing_key).values())
    titles = dataset_names([same[0] for same in groups])
    datasets = {titles[same[0]]: dict(_largest(same, labels)) for same in groups}
    return Lineup(level, datasets)


def _largest(results: list[Result], labels: dict[Result, str]) -> Iterator[tuple[str, Result]]:
    for label, same in grouped(sorted(results, key=design_order), labels.__getitem__).items():
        most = max(result.effort for result in same)
        rivals = [result for result in same if result.effort == most]
        for result in rivals:
            settings = own_settings(result, rivals)
            yield f"{label}, {settings}" if settings else label, result


def dataset_order(result: Result) -> int:
    """The papers' datasets come first, in their order."""
    return _place(result.dataset, (*published.NODE_DATASETS, *published.GRAPH_DATASETS))


def design_order(result: Result) -> tuple[int, bool, str, bool]:
    """The papers' designs come first, in their order, and then any further reservoirs."""
    place = _place(result.design, (*published.COLUMNS, "ugcn"))
    return place, result.model != "gesn", result.design, result.varied or result.has_plugin


def _place(name: str, known: Sequence[str]) -> int:
    return known.index(name) if name in known else len(known)
