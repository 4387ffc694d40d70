"""Compare results with a reference, which is a table like the report's accuracy.csv."""

import csv
import io
import math
import shlex
from dataclasses import dataclass
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.files import write_text
from stillgraph.report.formats import Table, csv_text
from stillgraph.report.published import catalogue
from stillgraph.report.results import Result, collect
from stillgraph.report.summary import accuracy_table

Row = dict[str, str]

PUBLISHED = Path(__file__).with_name("published.csv")
_NEEDED = ("dataset", "model", "test_mean")
_MATCHED = ("dataset", "model", "reservoir", "protocol", "budget", "splits", "metric")
# Overrides that the columns above already show, and those that change at most the random draw.
_SHOWN = ("dataset", "dataset.n_splits", "model", "model.reservoir", "search", "search.protocol")
_INCIDENTAL = (
    *("seed", "n_seeds", "threads", "device", "measures", "resume", "mlflow_experiment"),
    *("metric", "search.evaluate", "hydra.sweeper.n_jobs", "hydra.sweeper.study_name"),
)
_LEAST_POINTS, _LEAST_SHARE = 1.0, 0.02


@dataclass(frozen=True)
class Difference:
    """In the report's units, which are percent for metrics of classes and labels."""

    result: Result
    score: float
    reference: float
    tolerance: float

    @property
    def value(self) -> float:
        return float(f"{self.score - self.reference:.9g}")  # without the subtraction's rounding

    @property
    def within(self) -> bool:
        return abs(self.value) <= self.tolerance


def read_reference(source: str) -> list[Row]:
    """From `published`, a CSV file or a folder of results."""
    path = PUBLISHED if source == "published" else Path(source)
    if path.is_dir():
        return _rows(collect([path]))
    if not path.is_file():
        raise StillgraphError(
            f"there is no reference {source}; give a CSV file, a folder of results, or published"
        )
    return _read_table(path)


def differences(result: Result, reference: list[Row], tolerance: float | None) -> list[Difference]:
    """One for each row of the reference that describes the same experiment."""
    (own,) = _rows([result])
    return [
        Difference(
            result,
            float(own["test_mean"]),
            float(row["test_mean"]),
            _default_tolerance(result, row) if tolerance is None else tolerance,
        )
        for row in reference
        if _alike(own, row)
    ]


def differences_table(found: list[Difference]) -> Table:
    header = ["result", "metric", "test", "reference", "difference", "tolerance", "verdict"]
    rows = []
    for one in found:
        metric, verdict = one.result.metric, "within" if one.within else "BEYOND"
        form = ".2f" if metric.percent else ".5g"
        numbers = [f"{one.score:{form}}", f"{one.reference:{form}}", f"{one.value:+{form}}"]
        numbers.append(f"{one.tolerance:.3g}")
        rows.append([one.result.folder, metric.title + metric.unit, *numbers, verdict])
    return Table("differences", "Differences from the reference", header, rows)


def update_reference(path: Path, results: list[Result]) -> None:
    """Add a row for each result, in place of any rows for the same experiment."""
    new, old = _rows(results), _read_table(path) if path.exists() else []
    if lacking := [name for name in _MATCHED if old and name not in old[0]]:
        raise StillgraphError(f"{path} has no column {lacking[0]}; add it, or name a new file")
    rows = [row for row in old if not any(_alike(own, row) for own in new)] + new
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in header] for row in rows]
    write_text(path.resolve(), csv_text(Table("reference", "", header, cells)))


def _default_tolerance(result: Result, row: Row) -> float:
    least = _LEAST_POINTS if result.metric.percent else _LEAST_SHARE * abs(float(row["test_mean"]))
    return max(least, float(row.get("test_std") or 0) / 2)


def _alike(own: Row, row: Row) -> bool:
    """A column that the reference lacks matches anything."""
    if any(row.get(name, own[name]) != own[name] for name in _MATCHED):
        return False
    return not row.get("command") or _settings(row) == _settings(own)


def _settings(row: Row) -> dict[str, str]:
    """The command's overrides that make it another experiment, such as `model.units=32`."""
    words = (word.lstrip("+").partition("=") for word in shlex.split(row["command"])[2:])
    given = {key: value for key, _, value in words if key not in _SHOWN + _INCIDENTAL}
    spec = catalogue().get(row["dataset"])
    if given.get("dataset.splits") in ("default", spec.splits if spec else None):
        given.pop("dataset.splits", None)
    return given


def _rows(results: list[Result]) -> list[Row]:
    """Through the report's own CSV text, so that both sides are spelt and rounded alike."""
    return list(csv.DictReader(io.StringIO(csv_text(accuracy_table("reference", results)))))


def _read_table(path: Path) -> list[Row]:
    remedy = "give a table like the report's accuracy.csv"
    try:
        reader = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig")))
        numbered = [(reader.line_num, row) for row in reader]
    except (UnicodeDecodeError, csv.Error):
        raise StillgraphError(f"{path} is not a CSV file; {remedy}") from None
    if lacking := [name for name in _NEEDED if name not in (reader.fieldnames or ())]:
        raise StillgraphError(f"{path} has no column {lacking[0]}; {remedy}")
    for line, row in numbered:
        if not _is_valid(row):
            raise StillgraphError(f"{path}, line {line} is damaged or has no score; {remedy}")
    # The first release's tables name no metric.
    return [row | {"metric": row.get("metric") or "accuracy"} for _, row in numbered]


def _is_valid(row: Row) -> bool:
    if None in row or None in row.values() or not all(row[name] for name in _NEEDED):
        return False
    try:
        shlex.split(row.get("command", ""))
        return math.isfinite(float(row["test_mean"]) + float(row.get("test_std") or 0))
    except ValueError:
        return False
