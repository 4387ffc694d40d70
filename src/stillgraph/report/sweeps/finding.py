"""Find the sweeps among results: runs that differ in one or two settings and in nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from stillgraph.report.comparison.names import grouped, pairing_key
from stillgraph.report.results import PLUGGABLE, Result
from stillgraph.report.studies.lineup import dataset_order, design_order

WIDTH = "units"
CURVE_POINTS = 3  # the fewest


@dataclass(frozen=True, eq=False)
class Sweep:
    along: str  # the setting that changes within a line
    across: str  # the one that tells lines apart; empty if there is no such setting
    lines: dict[Any, list[Result]]  # by its value; both they and their points ascend

    @property
    def points(self) -> list[Result]:
        return [point for line in self.lines.values() for point in line]

    @property
    def example(self) -> Result:
        return self.points[0]

    @property
    def is_curve(self) -> bool:
        long = all(len(line) >= CURVE_POINTS for line in self.lines.values())
        return long and all(_is_number(point.given[self.along]) for point in self.points)

    @property
    def over_width(self) -> bool:
        return self.along == WIDTH and self.is_curve

    @property
    def has_unpenalised(self) -> bool:
        return all(point.unpenalised for point in self.points)

    @property
    def all_steps(self) -> list[Any]:
        return sorted(set(self.steps(self.points)), key=_ascending)

    def steps(self, line: list[Result]) -> list[Any]:
        return [point.given[self.along] for point in line]


def find_sweeps(results: Sequence[Result]) -> list[Sweep]:
    """A run belongs to one sweep at most. Those of more runs come first on each dataset."""
    sweeps = []
    runs = [result for result in results if not result.budget]
    for left in grouped(runs, lambda run: (pairing_key(run), run.variant)).values():
        while sweep := max(_candidates(left), key=_preference, default=None):
            sweeps.append(sweep)
            left = [run for run in left if run not in sweep.points]
    sweeps.sort(key=lambda s: (dataset_order(s.example), -len(s.points), design_order(s.example)))
    return sweeps


def sweeps_over(runs: Sequence[Result], along: str, across: str, least: int) -> Iterator[Sweep]:
    """Those with these two settings. A line of fewer than `least` points is left out."""

    def rest(run: Result) -> str:
        settings = sorted(item for item in run.given.items() if item[0] not in (along, across))
        return repr((pairing_key(run), run.seeds, run.seed, settings))

    held = [run for run in runs if _is_step(run.given.get(along))]
    held = [run for run in held if not across or _is_step(run.given.get(across))]
    for same in grouped(held, rest).values():
        lines = {}
        for value, line in grouped(same, lambda run: run.given.get(across)).items():
            points = {run.given[along]: run for run in line}
            if len(points) >= least:
                lines[value] = [points[step] for step in sorted(points, key=_ascending)]
        if lines:
            yield Sweep(along, across, {v: lines[v] for v in sorted(lines, key=_ascending)})


def _candidates(runs: list[Result]) -> Iterator[Sweep]:
    values = {
        key: {repr(run.given.get(key)) for run in runs}
        for key in dict.fromkeys(key for run in runs for key in run.given)
    }
    numbers = {key for run in runs for key, value in run.given.items() if _is_number(value)}
    varied = [key for key in values if len(values[key]) > 1]
    varied.sort(key=lambda key: (key != WIDTH, key not in numbers, -len(values[key])))
    for along, across in combinations(varied, 2):
        yield from (s for s in sweeps_over(runs, along, across, 2) if len(s.lines) > 1)
    for along in varied:
        # The papers' curves name their gain or radius even if they have only one.
        across = next((key for key in ("gain", "radius") if key in numbers - {along}), "")
        found = sweeps_over(runs, along, across, CURVE_POINTS)
        yield from (sweep for sweep in found if sweep.is_curve)
        if along not in PLUGGABLE:  # a multirun is a sweep even if it is too short for a curve
            yield from sweeps_over([run for run in runs if along in run.swept], along, "", 2)


def _preference(sweep: Sweep) -> tuple[bool, bool, int]:
    """Designs that each have a grid keep one each, and are not the rows of one."""
    grid = len(sweep.lines) > 1
    return grid and not {sweep.along, sweep.across} & set(PLUGGABLE), grid, len(sweep.points)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_step(value: object) -> bool:
    return isinstance(value, int | float | str)


def _ascending(value: Any) -> tuple[float, str]:
    return (value, "") if _is_number(value) else (float("inf"), str(value))
