"""A finished study's choice for each split, as it is stored."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.selection import Choice
from stillgraph.files import Json, read_json, write_json

FILE = "selection.json"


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


def save_selection(folder: Path, selection: Selection) -> None:
    write_json(folder / FILE, "selection", asdict(selection))


def load_selection(folder: Path) -> Selection:
    remedy = "give the folder of a finished `stillgraph search`"
    stored = read_json(folder / FILE, "selection", remedy)
    try:
        choices = [_choice(**choice) for choice in stored["choices"]]
        return replace(Selection(**stored), study=Study(**stored["study"]), choices=choices)
    except (KeyError, TypeError):
        raise StillgraphError(f"{folder / FILE} is damaged; run the search again") from None


def _choice(
    trial: int, candidate: Json, val_accuracy: float, val_score: float | None = None
) -> Choice:
    """selection/1 has only the accuracy."""
    score = val_accuracy if val_score is None else val_score
    return Choice(trial, Candidate(**candidate), val_accuracy, score)
