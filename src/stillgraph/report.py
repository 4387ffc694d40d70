"""The summary table, made from result files alone."""

import csv
import io
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from tabulate import tabulate

from stillgraph.errors import StillgraphError
from stillgraph.files import read_json, write_text


@dataclass(frozen=True)
class Row:
    """One result. Accuracies are in percent."""

    dataset: str
    model: str
    reservoir: str
    protocol: str
    budget: str
    trials: int
    splits: int
    seeds: int
    majority: float
    val_mean: float
    test_mean: float
    test_std: float
    test_std_seeds: float
    folder: str


def read_row(path: Path) -> Row:
    remedy = "run or evaluate that model again"
    result = read_json(path, "result", remedy)
    try:
        metrics, study = result["metrics"], result["study"]
        return Row(
            **{key: result[key] for key in ("dataset", "model", "reservoir", "protocol")},
            budget=result["config"]["search"]["budget"] if study else "",
            trials=study["n_trials"] if study else 1,
            splits=len(result["accuracy"]["test"]),
            seeds=len(result["seeds"]),
            majority=100.0 * result["majority_accuracy"],
            val_mean=100.0 * metrics["val_accuracy"],
            test_mean=100.0 * metrics["test_accuracy"],
            test_std=100.0 * metrics["test_std"],
            test_std_seeds=100.0 * metrics["test_std_seeds"],
            folder=path.parent.as_posix(),
        )
    except (KeyError, TypeError):
        raise StillgraphError(f"{path} is damaged; {remedy}") from None


def collect(folders: list[Path]) -> list[Row]:
    """Every result in or below the folders."""
    paths = [path for folder in folders for path in sorted(folder.rglob("result.json"))]
    if not paths:
        raise StillgraphError(
            f"there is no result.json under {', '.join(map(str, folders))}; "
            "name the folder of a `run` or a `search`, or run `dvc repro`"
        )
    return [read_row(path) for path in dict.fromkeys(paths)]


def markdown(rows: list[Row]) -> str:
    names = ["dataset", "model", "reservoir", "protocol", "budget"]
    if len({tuple(getattr(row, name) for name in names) for row in rows}) < len(rows):
        names.append("folder")  # a multirun's rows may differ in nothing else
    numbers = ["trials", "seeds", "majority %", "val %", "test %"]
    cells = [
        [str(getattr(row, name)).replace("|", r"\|") for name in names]
        + [str(row.trials), str(row.seeds), f"{row.majority:.1f}", f"{row.val_mean:.1f}"]
        + [f"{row.test_mean:.1f} ± {row.test_std:.1f}"]
        for row in rows
    ]
    align = ["left"] * len(names) + ["right"] * len(numbers)
    return tabulate(cells, names + numbers, "pipe", disable_numparse=True, colalign=align) + "\n"


def write_summary(rows: list[Row], folder: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.name for column in fields(Row))
    writer.writerows([_csv_cell(value) for value in asdict(row).values()] for row in rows)
    write_text(folder / "summary.csv", text.getvalue())
    write_text(folder / "summary.md", markdown(rows))


def _csv_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.2f}"
    # A spreadsheet would run such a name as a formula.
    return f"'{value}" if str(value).startswith(("=", "+", "-", "@")) else value
