"""`stillgraph report`"""

import argparse
from pathlib import Path

import yaml

from stillgraph.errors import StillgraphError
from stillgraph.report import Row, collect, markdown, write_summary


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph report", description="Gather results in one table."
    )
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        default=[Path("results")],
        metavar="FOLDER",
        help="where to look for results (default: results)",
    )
    parser.add_argument("--out", type=Path, help="also write summary.md and summary.csv here")
    parser.add_argument(
        "--params", type=Path, help="keep only the studies that this params.yaml lists"
    )
    options = parser.parse_intermixed_args(arguments)
    rows = collect(options.folders)
    if options.params:
        rows = _listed(rows, options.params)
    if options.out:
        write_summary(rows, options.out)
    print(markdown(rows), end="")


def _listed(rows: list[Row], path: Path) -> list[Row]:
    """The rows in the file's order. DVC leaves the results of removed stages behind."""
    try:
        params = yaml.safe_load(path.read_bytes())
        tasks = [params[task] for task in ("node", "graph")]
        wanted = [(d, m) for task in tasks for d in task["datasets"] for m in task["models"]]
    except (yaml.YAMLError, KeyError, TypeError):
        raise StillgraphError(
            f"{path} must list datasets and models under node and graph"
        ) from None
    return [row for pair in wanted for row in rows if (row.dataset, row.model) == pair]
