"""`stillgraph refresh`"""

import argparse

from stillgraph.cli.fit import run_and_save
from stillgraph.data.own.schema import FILES
from stillgraph.persistence.loading import load_model
from stillgraph.seeding import seeded
from stillgraph.tuning.refresh_job import read_refresh_job
from stillgraph.user_code import find


def main(given: argparse.Namespace) -> None:
    for path in given.imports:
        with seeded(0):  # its module may draw
            find(path, "--import")
    given.out = given.out or given.model
    files = {name: getattr(given, name) for name in (*FILES, "schema", "encoding")}
    paths = files | {"refreshed": given.model}
    run_and_save(lambda: read_refresh_job(load_model(given.model), files), given, paths)
