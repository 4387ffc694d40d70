"""The flag with which the user names code that a stored config or a saved model may run."""

import argparse


def add_import_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="PATH",
        help="a loader, encoder, network or function of your own, such as mine.Hops, which may "
        "then be imported and run; repeat the flag for each",
    )
