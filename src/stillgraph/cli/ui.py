"""`stillgraph ui`"""

import argparse

from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.tracking.browsing import PORT
from stillgraph.experiments.tracking.ui import serve


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph ui", description="Start the MLflow UI on loopback, and link to the run table."
    )
    parser.add_argument("--port", type=int, default=PORT, help=f"default: {PORT}")
    parser.add_argument("--experiment", default="stillgraph", help="default: stillgraph")
    options = parser.parse_args(arguments)
    with explained_store_errors("--experiment"):
        serve(options.experiment, options.port)
