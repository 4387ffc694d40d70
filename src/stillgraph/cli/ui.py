"""`stillgraph ui`"""

import argparse

from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.tracking.ui import serve


def main(given: argparse.Namespace) -> None:
    with explained_store_errors("--experiment"):
        serve(given.experiment, given.port)
