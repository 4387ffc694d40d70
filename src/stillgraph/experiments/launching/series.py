"""Run several studies one after another, under equal conditions."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import cause_of, is_disk_full
from stillgraph.experiments.launching.equalising import equalising
from stillgraph.experiments.launching.launch import launch
from stillgraph.experiments.launching.planning import Plan, plan_of
from stillgraph.experiments.launching.quoting import quoted
from stillgraph.experiments.launching.several import StudyCommand

log = logging.getLogger(__name__)

# With one of these, Hydra prints something and runs nothing.
_PRINTING = {"--cfg", "-c", "--hydra-help", "--info", "-i", "--version"}


@dataclass
class Outcome:
    scored: list[Path] = field(default_factory=list)  # the folders that now hold a result
    failures: dict[str, str] = field(default_factory=dict)  # by study, the cause


def run_series(studies: list[StudyCommand]) -> Outcome:
    """All studies are checked before the first trial. One that fails later stops no other."""
    outcome = Outcome()
    if any(word.partition("=")[0] in _PRINTING for word in studies[0].arguments):
        for study in studies:
            launch("search", study.arguments)
        return outcome
    plans = [_plan(study) for study in studies]
    for number, (study, plan) in enumerate(zip(studies, plans, strict=True), 1):
        added = equalising(plan, plans)
        why = f", with {' '.join(added)} to equal the others" if added else ""
        log.info("Study %d of %d: %s%s", number, len(studies), study.name, why)
        # A folder's name may hold the time, which has moved on since the check.
        folder = f"hydra.sweep.dir={quoted(str(plan.folder))}"
        try:
            launch("search", [*study.arguments, *added, folder])
        except Exception as error:  # the user's own code may raise anything
            if is_disk_full(error):
                raise
            outcome.failures[study.name] = _cause(error)
            log.error("%s failed: %s", study.name, outcome.failures[study.name])
        else:
            outcome.scored += [plan.folder] if plan.settings["search"]["evaluate"] else []
    return outcome


def _plan(study: StudyCommand) -> Plan:
    try:
        return plan_of(study.arguments)
    except StillgraphError as error:
        raise StillgraphError(f"{study.name}: {error}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, StillgraphError | OSError):
        return without_passwords(str(error))
    return f"{type(error).__name__}: {cause_of(error)}"
