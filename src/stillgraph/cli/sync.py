"""`stillgraph sync`"""

import argparse

from stillgraph.errors import StillgraphError
from stillgraph.experiments.tracking.delivery import Courier
from stillgraph.experiments.tracking.outbox import send_leftovers
from stillgraph.experiments.tracking.store import explained_store_errors, open_local_store


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph sync",
        description="Send MLflow what it missed, and close the runs of jobs that were killed.",
    )
    parser.add_argument(
        "--all", action="store_true", help="also send the records that were meant for another store"
    )
    any_store = parser.parse_args(arguments).all
    with explained_store_errors():
        open_local_store()
        sent = send_leftovers(Courier(), any_store)
    print(f"Sent {sent.entries} record(s), and closed {sent.closed} dead run(s).")
    if sent.stuck:
        raise StillgraphError("some records are still waiting; the cause is above")
    if sent.elsewhere:
        raise StillgraphError(
            f"records wait for {', '.join(sorted(sent.elsewhere))}; set MLFLOW_TRACKING_URI to "
            "that, or add --all"
        )
