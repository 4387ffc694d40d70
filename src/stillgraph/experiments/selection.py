"""Choose a trial and a penalty for each split, and store the choice."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.experiments.settings import Candidate, Settings
from stillgraph.experiments.trial import TrialRecord
from stillgraph.files import read_json, write_json

FILE = "selection.json"


@dataclass(frozen=True)
class Choice:
    trial: int
    candidate: Candidate  # with the chosen penalty alone
    val_accuracy: float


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
    config: dict[str, Any]
    data_fingerprint: str
    choices: list[Choice]  # one for each split
    command: str


def choose(records: dict[int, TrialRecord], among: list[list[int]] | None = None) -> list[Choice]:
    """Each split's best trial and penalty, by its own validation rows and nothing else.

    Ties go to the earlier trial, then the stronger penalty. The mean over splits would be a better
    tie-breaker, but other splits validate on this one's test rows. `among` limits each split to
    some of the trials.
    """
    choices = []
    for split in range(len(next(iter(records.values())).val)):
        number = min(
            among[split] if among else records, key=lambda n: (-max(records[n].val[split]), n)
        )
        record = records[number]
        best = int(np.argmax(record.val[split]))
        candidate = replace(Settings(record.config).candidate, penalties=(record.penalties[best],))
        if record.chosen:
            candidate.params.update(record.chosen[split])
        choices.append(Choice(number, candidate, record.val[split][best]))
    return choices


def save_selection(folder: Path, selection: Selection) -> None:
    write_json(folder / FILE, "selection", asdict(selection))


def load_selection(folder: Path) -> Selection:
    remedy = "give the folder of a finished `stillgraph search`"
    stored = read_json(folder / FILE, "selection", remedy)
    try:
        choices = [
            Choice(**choice | {"candidate": Candidate(**choice["candidate"])})
            for choice in stored["choices"]
        ]
        return replace(Selection(**stored), study=Study(**stored["study"]), choices=choices)
    except (KeyError, TypeError):
        raise StillgraphError(f"{folder / FILE} is damaged; run the search again") from None
