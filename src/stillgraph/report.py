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


def read_row(path: Path) -> Row:
    remedy = "run or evaluate that model again"
    result = read_json(path, "result", remedy)
    try:
        metrics, study = result["metrics"], result["study"]
        percent = ("val_accuracy", "test_accuracy", "test_std", "test_std_seeds")
        scores = [result["majority_accuracy"], *(metrics[key] for key in percent)]
        return Row(
            result["dataset"],
            result["model"],
            result["reservoir"],
            result["protocol"],
            result["config"]["search"]["budget"] if study else "",
            study["n_trials"] if study else 1,
            len(result["accuracy"]["test"]),
            len(result["seeds"]),
            *(100 * score for score in scores),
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
    headers = "dataset,model,reservoir,protocol,budget,trials,seeds,majority %,val %,test %"
    cells = [
        [str(cell).replace("|", r"\|") for cell in (r.dataset, r.model, r.reservoir, r.protocol)]
        + [r.budget, str(r.trials), str(r.seeds), f"{r.majority:.1f}", f"{r.val_mean:.1f}"]
        + [f"{r.test_mean:.1f} ± {r.test_std:.1f}"]
        for r in rows
    ]
    align = ["left"] * 5 + ["right"] * 5
    return tabulate(cells, headers.split(","), "pipe", disable_numparse=True, colalign=align) + "\n"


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
