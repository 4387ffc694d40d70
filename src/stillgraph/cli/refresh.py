"""`stillgraph refresh`"""

import argparse
from pathlib import Path

from stillgraph.cli.fit import check_out, run_and_save
from stillgraph.cli.imports import add_import_flag
from stillgraph.cli.inputs import add_files
from stillgraph.cli.storing import add_upload_flag
from stillgraph.data.own.schema import FILES
from stillgraph.persistence.loading import load_model
from stillgraph.seeding import seeded
from stillgraph.tuning.refresh_job import read_refresh_job
from stillgraph.user_code import find


def main(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    index = check_out(given.out)
    for path in given.imports:
        with seeded(0):  # its module may draw
            find(path, "--import")
    files = {name: getattr(given, name) for name in (*FILES, "schema", "encoding")}
    job = read_refresh_job(load_model(given.model), files)
    run_and_save(job, given, index, files | {"refreshed": given.model})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "stillgraph refresh",
        description="Fit a saved model's settings again on all your present rows, with no search.",
    )
    parser.add_argument("model", type=Path, help="the folder that fit or refresh wrote")
    add_files(parser)
    parser.add_argument("--out", type=Path, required=True, help="may be the model's own folder")
    parser.add_argument("--experiment", default="stillgraph", help="MLflow's (default: stillgraph)")
    add_upload_flag(parser)
    add_import_flag(parser)
    return parser
