"""`stillgraph sync`"""

import argparse

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.tracking.delivery import Courier
from stillgraph.experiments.tracking.leftovers import send_leftovers
from stillgraph.experiments.tracking.store import open_local_store


def main(given: argparse.Namespace) -> None:
    with explained_store_errors():
        open_local_store()
        sent = send_leftovers(Courier(), given.all, retry_refused=True)
    print(f"Sent {sent.entries} record(s), and closed {sent.closed} dead run(s).")
    if sent.in_use:
        print(f"{sent.in_use} record(s) belong to jobs that are still running, and will send them.")
    if sent.failures:
        raise StillgraphError(
            f"{len(sent.failures)} record(s) are left: {sent.failures[0]}; mend that and sync "
            "again, or give a record up by deleting its folder, which is named above"
        )
    if sent.elsewhere:
        raise StillgraphError(
            f"records wait for {', '.join(sorted(sent.elsewhere))}; set MLFLOW_TRACKING_URI to "
            "that, or add --all"
        )
