"""Trials, selection, studies and tracking: the only place that knows Hydra, Optuna or MLflow."""

import logging
import os

# MLflow reads these when it is imported, and calls home unless told not to.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# Its defaults wait for minutes on a server that is not there. The outbox tries again by itself.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # it announces each retry
# It logs a traceback and then raises the same error, which gets a line of its own.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)
