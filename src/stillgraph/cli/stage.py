"""The steps that only dvc.yaml needs, which it runs as `pipelines/stillgraph stage STEP`."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.experiments.stages import (
    Stage,
    listed_studies,
    read_params,
    read_stages,
    refuse_passwords,
    shell_words,
)

if TYPE_CHECKING:
    from stillgraph.experiments.fingerprints import Fingerprint, Fingerprinter

# The overrides that `fetch` and `split` take too. A name would move their outputs.
_DATASET_OVERRIDE = re.compile(r"\+{0,2}dataset\.(?!name=)[\w.]+=(?!.*\$\{).*")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("pipelines/stillgraph stage")
    parser.add_argument("step", choices=("fingerprints", "overview"))
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--pipeline", type=Path, default=Path("dvc.yaml"), help="default: dvc.yaml")
    options = parser.parse_args(arguments)
    params = options.pipeline.with_name("params.yaml")
    if options.step == "fingerprints":
        overrides = str(read_params(params).get("overrides", ""))
        write_fingerprints(options.folder, read_stages(options.pipeline), overrides)
    else:
        from stillgraph.report.overview import write_overview  # matplotlib is slow to import

        write_overview(options.folder, listed_studies(params))


def write_fingerprints(folder: Path, stages: list[Stage], overrides: str) -> None:
    """Write each JSON file in `folder` that a stage depends on, from that stage's own command.

    Beside a search's NAME.json, NAME.imports has the arguments that let `evaluate` run the user's
    code. dataset.args has those of the `overrides` that `fetch` and `split` must follow.
    """
    from stillgraph.experiments.fingerprints import Fingerprinter  # it imports torch

    for text in (overrides, *(stage.command for stage in stages)):
        refuse_passwords(text)
    folder, fingerprinter = folder.resolve(), Fingerprinter()
    words = filter(_DATASET_OVERRIDE.fullmatch, shell_words(overrides))
    _write(folder / "dataset.args", "".join(f"{word}\n" for word in words))
    for stage in stages:
        for file in stage.dependencies:
            if file.suffix != ".json" or not file.is_relative_to(folder):
                continue
            try:
                found = _fingerprint(stage, fingerprinter)
            except StillgraphError as error:
                raise StillgraphError(f"stage {stage.name}: {error}") from None
            _write(file, found.text())
            if stage.arguments[0] == "search":
                lines = (f"--import={path}\n" for path in dict.fromkeys(found.imports))
                _write(file.with_suffix(".imports"), "".join(lines))


def _fingerprint(stage: Stage, fingerprinter: "Fingerprinter") -> "Fingerprint":
    from stillgraph.cli import fetch, split

    command, *arguments = stage.arguments
    match command:
        case "fetch":
            return fingerprinter.fetch(*fetch.parse(arguments))
        case "split":
            return fingerprinter.split(*split.parse(arguments))
        case "run" | "search":
            return fingerprinter.job(command, arguments, stage.dependencies)
        case "report":
            return fingerprinter.report()
    raise StillgraphError(
        f"`stillgraph {command}` has no fingerprint; depend on the files that it reads"
    )


def _write(file: Path, text: str) -> None:
    """DVC deletes the folder before each run, so a file that is cut short is never read."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (StillgraphError, OSError) as error:
        sys.exit(f"stillgraph: error: {without_passwords(str(error))}")
