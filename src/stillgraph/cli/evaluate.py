"""`stillgraph evaluate`"""

import argparse

from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.launching.jobs import evaluate_selection
from stillgraph.experiments.selection import load_selection
from stillgraph.experiments.stored import Gate
from stillgraph.files import check_writable
from stillgraph.outputs import ANOTHER_OUT


def main(given: argparse.Namespace) -> None:
    gate = Gate(given.imports, given.data_dir)
    selection = gate.admit_selection(load_selection(given.search))
    folder = given.out or given.search
    check_writable(folder, ANOTHER_OUT)
    with explained_store_errors():
        evaluate_selection(selection, folder)
