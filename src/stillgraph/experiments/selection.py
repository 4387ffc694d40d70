"""A finished study's choice for each split, as it is stored."""

import hashlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.trial_records import Choice
from stillgraph.files import Json, read_json, write_json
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
class Study:
    id: str  # unique, even among studies of one name in different databases
    name: str
    space: dict[str, str]  # each searched key and its range
    n_trials: int
    confirm: dict[str, int] | None  # how many of the best trials ran again, and how wide


@dataclass(frozen=True)
class Selection:
    study: Study
    config: Json
    data_fingerprint: str
    choices: list[Choice]  # one for each split
    command: str
    cpu_seconds: float | None = None  # of all the trials


def save_selection(folder: Path, selection: Selection) -> None:
    check_replaceable(folder, SEARCH_FILES)
    content = asdict(selection)
    local = {"id": content["study"].pop("id"), "cpu_seconds": content.pop("cpu_seconds")}
    write_json(folder / LOCAL_FILE, "search", {"study": selection.study.name} | local)
    write_json(folder / FILE, "selection", content)


def load_selection(folder: Path) -> Selection:
    remedy = "give the folder of a finished `stillgraph search`"
    stored = read_json(folder / FILE, "selection", remedy)
    try:
        choices = [
            Choice(**choice | {"candidate": Candidate(**choice["candidate"])})
            for choice in stored["choices"]
        ]
        local = _local(folder / LOCAL_FILE, stored["study"]["name"])
        study = Study(**{"id": local["id"]} | stored["study"])  # versions 1 and 2 hold the id
        selection = Selection(**stored, cpu_seconds=local["cpu_seconds"])
        return replace(selection, study=study, choices=choices)
    except (KeyError, TypeError):
        raise StillgraphError(f"{folder / FILE} is damaged; run the search again") from None


def _local(path: Path, study: str) -> Json:
    """A selection that came from another clone has no such file, or that of another study."""
    if path.exists():
        stored = read_json(path, "search", "delete it", ("study", "id", "cpu_seconds"))
        if stored["study"] == study:
            return stored
    return {"id": hashlib.sha256(study.encode()).hexdigest()[:32], "cpu_seconds": None}
