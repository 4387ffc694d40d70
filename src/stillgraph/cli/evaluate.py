"""`stillgraph evaluate`"""

import argparse
from pathlib import Path

from stillgraph.experiments.launching.jobs import evaluate_selection
from stillgraph.experiments.selection import load_selection
from stillgraph.experiments.tracking.store import explained_store_errors


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph evaluate", description="Score the models that a search selected on test."
    )
    parser.add_argument("search", type=Path, help="the search's folder, with its selection.json")
    parser.add_argument("--out", type=Path, help="where to write (default: the search's folder)")
    options = parser.parse_args(arguments)
    with explained_store_errors():
        evaluate_selection(load_selection(options.search), options.out or options.search)
