"""`stillgraph evaluate`"""

import argparse
from pathlib import Path

from stillgraph.cli.imports import add_import_flag
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.launching.jobs import evaluate_selection
from stillgraph.experiments.selection import load_selection
from stillgraph.experiments.stored import Gate
from stillgraph.files import check_writable
from stillgraph.outputs import ANOTHER_OUT


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph evaluate",
        description="Score the models that a search selected on test.",
        fromfile_prefix_chars="@",
    )
    parser.add_argument("search", type=Path, help="the search's folder, with its selection.json")
    parser.add_argument("--out", type=Path, help="where to write (default: the search's folder)")
    parser.add_argument("--data-dir", type=Path, help="default: the study's own")
    add_import_flag(parser)
    options = parser.parse_args(arguments)
    gate = Gate(options.imports, options.data_dir)
    selection = gate.admit_selection(load_selection(options.search))
    folder = options.out or options.search
    check_writable(folder, ANOTHER_OUT)
    with explained_store_errors():
        evaluate_selection(selection, folder)
