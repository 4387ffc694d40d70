"""`stillgraph stage sweep`: its arguments are Hydra's."""

import re

from stillgraph.cli import run

# The overrides that a sweep leaves out: those of a search, and one width in place of its own.
_SEARCH_OVERRIDE = re.compile(
    r"[+~]*(search[.=]|hydra[./]sweeper(?!\.(params|max_batch_size))|model\.units=\d+$)"
)


def main(arguments: list[str]) -> None:
    run.main(multirun(arguments))


def multirun(overrides: list[str]) -> list[str]:
    return ["-m", *(word for word in overrides if not _SEARCH_OVERRIDE.match(word))]
