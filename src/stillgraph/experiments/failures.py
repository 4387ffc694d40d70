"""What the MLflow and Optuna stores raise, and how it is put to the user."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError

# By module. Only a module that is already imported can have raised its error.
_STORE_ERRORS = {
    "mlflow.exceptions": "MlflowException",
    "optuna.exceptions": "StorageInternalError",
    "sqlalchemy.exc": "SQLAlchemyError",
    "sqlite3": "Error",
    "requests": "RequestException",
}
_SETTINGS = "check MLFLOW_TRACKING_URI and hydra.sweeper.storage"
# By a pattern in the cause.
_REMEDIES = {
    "Invalid Host header": "start the MLflow server with this host's name in --allowed-hosts",
    "malformed|not a database": "mlflow.db or optuna.db is damaged, so restore it from a copy",
    "(?i)disk|space|unable to open": f"{_SETTINGS}, and that the disk is not full",
}


class UnusableExperiment(StillgraphError):
    """Each command has its own way to name an experiment, which `explained_store_errors` adds."""


def store_errors(*modules: str) -> tuple[type[Exception], ...]:
    """The errors of the stores, or only of these modules, without the time to import any."""
    loaded = [name for name in modules or _STORE_ERRORS if sys.modules.get(name)]
    return tuple(getattr(sys.modules[name], _STORE_ERRORS[name]) for name in loaded)


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def missing_driver(setting: str, error: ImportError) -> StillgraphError:
    cause = error.__cause__ or error
    remedy = "install it"
    if "psycopg" in str(cause) and "psycopg2" not in str(cause):
        remedy = "install stillgraph's extra, as in `pip install '.[postgres]'`"
    return StillgraphError(f"{setting} needs a driver: {cause_of(cause)}; {remedy}")


def status_of(error: BaseException) -> int | None:
    """The HTTP status, as far as MLflow tells it: one that it does not know becomes 500."""
    from mlflow.exceptions import MlflowException  # slow to import

    return error.get_http_status_code() if isinstance(error, MlflowException) else None


def cause_of(error: BaseException) -> str:
    """One line, without any password."""
    if isinstance(error, store_errors("optuna.exceptions")):  # Optuna's own text only guesses
        error = error.__cause__ or error
    cause = without_passwords(str(error).strip().partition("\n")[0]) or type(error).__name__
    return re.sub(r" with (timeout )?exception .*", _network_cause, cause)[:300]


def _network_cause(text: re.Match[str]) -> str:
    status = re.search(r"too many (\d+) error responses", text[0])
    return f": status {status[1]}" if status else ": no answer"


@contextmanager
def explained_store_errors(experiment_option: str | None = None) -> Iterator[None]:
    """Report a store that cannot be reached or read in one line.

    `experiment_option` is the flag or key with which the command names its MLflow experiment.
    """
    try:
        yield
    except UnusableExperiment as error:
        other = f", or choose another name with {experiment_option}" if experiment_option else ""
        raise StillgraphError(f"{error}{other}") from None
    except store_errors() as error:
        cause = cause_of(error)
        remedy = next((r for text, r in _REMEDIES.items() if re.search(text, cause)), _SETTINGS)
        # From None, or Hydra would write the original, address and all, to the job's log.
        raise StillgraphError(f"the MLflow or Optuna store failed: {cause}; {remedy}") from None
