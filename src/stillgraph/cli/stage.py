"""The steps that only dvc.yaml needs, which it runs as `stillgraph stage STEP`."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from stillgraph.cli.parsers import parse
from stillgraph.errors import StillgraphError
from stillgraph.experiments.stages import (
    Stage,
    listed_studies,
    listed_sweeps,
    read_params,
    read_stages,
    refuse_passwords,
    shell_words,
)

if TYPE_CHECKING:
    from stillgraph.experiments.fingerprints import Fingerprint, Fingerprinter

# The overrides that `fetch` and `split` take too. A name would move their outputs.
_DATASET_OVERRIDE = re.compile(r"\+{0,2}dataset\.(?!name=)[\w.]+=(?!.*\$\{).*")


def main(given: argparse.Namespace) -> None:
    params = given.pipeline.with_name("params.yaml")
    if given.step == "fingerprints":
        overrides = str(read_params(params).get("overrides", ""))
        write_fingerprints(given.folder, read_stages(given.pipeline), overrides)
    else:
        _summarise(given.folder, params)


def _summarise(folder: Path, params: Path) -> None:
    """DVC leaves the results of removed stages behind, so only the listed folders are read."""
    from stillgraph.cli import report  # matplotlib is slow to import
    from stillgraph.report.display_names import read_names
    from stillgraph.report.overview import write_overview

    studies = listed_studies(params)
    folders = [folder / "test" / f"{dataset}-{model}" for dataset, model in studies]
    folders += [folder / "sweeps" / name for name in listed_sweeps(params)]
    if not folders:
        raise StillgraphError(f"{params} lists nothing to run; list a dataset and a model for it")
    report.main(parse("report", [*map(str, folders), f"--params={params}", f"--out={folder}"]))
    write_overview(folder, studies, read_names(params))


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
    from stillgraph.cli import datasets, split, stage_sweep

    match stage.arguments:
        case ["fetch", *arguments]:
            given = parse("fetch", arguments)
            return fingerprinter.fetch(datasets.chosen_specs(given.datasets), given.data_dir)
        case ["split", *arguments]:
            given = parse("split", arguments)
            return fingerprinter.split(split.specs_of(given), given.data_dir)
        case [("run" | "search") as command, *arguments]:
            return fingerprinter.job(command, arguments, stage.dependencies)
        case ["stage", "sweep", *arguments]:
            return fingerprinter.job("run", stage_sweep.multirun(arguments), stage.dependencies)
        case ["report", *_] | ["stage", "summary", *_]:
            return fingerprinter.report()
    raise StillgraphError(
        f"`stillgraph {stage.arguments[0]}` has no fingerprint; depend on the files that it reads"
    )


def _write(file: Path, text: str) -> None:
    """DVC deletes the folder before each run, so a file that is cut short is never read."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
