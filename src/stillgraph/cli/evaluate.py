"""`stillgraph evaluate`"""

import argparse
from pathlib import Path

from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.launching.jobs import evaluate_selection
from stillgraph.experiments.selection import load_selection
from stillgraph.files import check_writable


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph evaluate", description="Score the models that a search selected on test."
    )
    parser.add_argument("search", type=Path, help="the search's folder, with its selection.json")
    parser.add_argument("--out", type=Path, help="where to write (default: the search's folder)")
    options = parser.parse_args(arguments)
    selection, folder = load_selection(options.search), options.out or options.search
    check_writable(folder, "choose another folder with --out")
    with explained_store_errors():
        evaluate_selection(selection, folder)
