"""Send the records that ended jobs left in this workspace, and close the runs of dead jobs."""

import logging
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import Timeout

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import cause_of
from stillgraph.experiments.tracking import records
from stillgraph.experiments.tracking.delivery import Courier
from stillgraph.experiments.tracking.records import ENTRY, IF_KILLED, OUTBOX, REFUSED
from stillgraph.experiments.workspace import workspace
from stillgraph.files import locked

log = logging.getLogger(__name__)


@dataclass
class Sent:
    entries: int = 0
    closed: int = 0  # runs whose job had died
    failures: list[str] = field(default_factory=list)  # why each record that is left did not arrive
    elsewhere: set[str] = field(default_factory=set)  # other stores that entries wait for
    in_use: int = 0  # records that a running process holds, and will send


def send_leftovers(courier: Courier, any_store: bool = False, retry_refused: bool = False) -> Sent:
    """An outage raises its error. Any other trouble holds back only the record that has it."""
    sent, refused = Sent(), defaultdict[str, list[Path]](list)
    for path in (workspace() / REFUSED).glob(f"*/{ENTRY}") if retry_refused else ():
        refused[path.parent.name.rpartition("-")[0]].append(path.parent)
    waiting = {path.name for path in (workspace() / OUTBOX).glob("*") if path.is_dir()}
    for name in sorted(waiting | refused.keys()):
        job = workspace() / OUTBOX / name
        try:
            with locked(records.lock_path(job), wait=False):
                _adopt(courier, job, refused[name], any_store, sent)
        except Timeout:
            with suppress(FileNotFoundError):  # the job may end at any moment
                sent.in_use += len([*refused[name], *job.glob(f"*/{ENTRY}")])
        except PermissionError as error:  # another user's job, in a shared workspace
            _note(sent, job, cause_of(error))
    return sent


def _adopt(courier: Courier, job: Path, refused: list[Path], any_store: bool, sent: Sent) -> None:
    folders = [folder for folder in refused if folder.exists()]
    folders += [path.parent for path in job.glob(f"*/{ENTRY}")]
    folders.sort(key=lambda folder: folder.name.rpartition("-")[2])
    entries = [*(folder / ENTRY for folder in folders), *job.glob(IF_KILLED)]
    if not any_store and (other := _other_store(entries)):
        sent.elsewhere.add(other)
        return
    for folder in folders:
        try:
            records.send(courier, folder, late=True)
            sent.entries += 1
        except records.Refused as refusal:
            kept = folder if folder in refused else records.refused_path(folder)
            _note(sent, kept, str(refusal))
    if not (job / IF_KILLED).exists() or _close_run(courier, job, sent):
        shutil.rmtree(job, ignore_errors=True)


def _other_store(entries: list[Path]) -> str | None:
    """The store of a job's entries, unless it is the current one."""
    for path in entries:
        with suppress(StillgraphError):  # sending it will report the damage
            store = records.read_entry(path).store
            return None if store == records.current_store() else store
    return None


def _close_run(courier: Courier, job: Path, sent: Sent) -> bool:
    """Mark a dead job's run as killed. Returns whether that is settled."""
    try:
        closed = courier.close_dead(records.read_entry(job / IF_KILLED).entry)
    except Exception as error:
        if records.affects_all_records(error):
            raise
        _note(sent, job, cause_of(error))
        return False
    sent.closed += closed
    refused = (workspace() / REFUSED).glob(f"{job.name}-*")  # one of those may yet open the run
    return closed or not any(refused)


def _note(sent: Sent, folder: Path, cause: str) -> None:
    sent.failures.append(cause)
    log.warning("MLflow did not take the record in %s: %s", folder.relative_to(workspace()), cause)
