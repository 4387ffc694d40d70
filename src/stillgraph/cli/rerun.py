"""`stillgraph rerun`"""

import argparse
import time
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.rerun import rerun
from stillgraph.experiments.results import FILES
from stillgraph.experiments.stored import Gate
from stillgraph.files import check_writable
from stillgraph.outputs import ANOTHER_OUT, check_replaceable


def main(given: argparse.Namespace) -> None:
    folder = given.out or Path("outputs", time.strftime("rerun_%Y-%m-%d_%H-%M-%S"))
    check_writable(folder, ANOTHER_OUT)
    check_replaceable(folder, FILES, ANOTHER_OUT)
    with explained_store_errors():
        found = rerun(given.run_id, folder, Gate(given.imports, given.data_dir))
    for what, changes in found.changes.items():
        print(f"{what}: {'differs: ' + '; '.join(changes) if changes else 'the same'}")
    for name in found.differing:
        then, now = found.metrics[name]
        print(f"  {name}: {then:.6g} -> {now:.6g}")
    if found.differing:
        raise StillgraphError(f"{len(found.differing)} of {len(found.metrics)} metrics differ")
    print(f"metrics: all {len(found.metrics)} match")
