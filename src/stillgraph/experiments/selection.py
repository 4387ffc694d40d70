"""A finished study's choice for each split, as it is stored."""

import hashlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.trial_records import Choice
from stillgraph.experiments.records import MeasuredTrial, Study
from stillgraph.files import Json, load_record, parsed, read_json, save_record, write_json
from stillgraph.outputs import check_replaceable

FILE = "selection.json"
# What differs between two runs of one search. Without it, their selections are the same bytes.
LOCAL_FILE = "search.json"
# All that a search writes before it scores on test.
SEARCH_FILES = (
    FILE,
    LOCAL_FILE,
    "trials.csv",
    "plots/history.png",
    "plots/importances.png",
    "plots/slices.png",
)


@dataclass(frozen=True)
class Selection:
    study: Study
    config: Json
    data_fingerprint: str
    choices: list[Choice]  # one for each split
    command: str
    cpu_seconds: float | None = None  # of all the trials
    measured_trials: list[MeasuredTrial] | None = None

    @property
    def candidates(self) -> list[Candidate]:
        return [choice.candidate for choice in self.choices]


@dataclass(frozen=True)
class _Local:
    study: str  # its name
    id: str
    cpu_seconds: float | None
    measured_trials: list[MeasuredTrial] | None = None  # their last digits depend on the threads


def save_selection(folder: Path, selection: Selection) -> None:
    check_replaceable(folder, SEARCH_FILES)
    content = asdict(selection)
    del content["study"]["id"], content["cpu_seconds"], content["measured_trials"]
    study = selection.study
    local = _Local(study.name, study.id, selection.cpu_seconds, selection.measured_trials)
    save_record(folder / LOCAL_FILE, "search", local)
    write_json(folder / FILE, "selection", content)


def load_selection(folder: Path) -> Selection:
    stored = read_json(
        folder / FILE, "selection", "give the folder of a finished `stillgraph search`"
    )
    selection = parsed(Selection, stored, folder / FILE, "run the search again")
    local = _local(folder / LOCAL_FILE, selection.study.name)
    study = replace(selection.study, id=selection.study.id or local.id)
    return replace(
        selection, study=study, cpu_seconds=local.cpu_seconds, measured_trials=local.measured_trials
    )


def _local(path: Path, study: str) -> _Local:
    """A selection that came from another clone has no such file, or that of another study."""
    if (
        path.exists()
        and (stored := load_record(path, "search", _Local, "delete it")).study == study
    ):
        return stored
    return _Local(study, hashlib.sha256(study.encode()).hexdigest()[:32], None)
