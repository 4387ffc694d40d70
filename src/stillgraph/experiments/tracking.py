"""The MLflow record: a run for each `run`, a parent for each study and a child for each trial."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from mlflow.entities import Metric, Param

from stillgraph.experiments import evaluation, provenance
from stillgraph.experiments.mlflow_store import open_experiment
from stillgraph.experiments.selection import Study
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.trial import TrialRecord
from stillgraph.files import FORMATS


def code_tags() -> dict[str, str]:
    return {
        "format": f"stillgraph-tracking/{FORMATS['tracking']}",
        "mlflow.source.name": "stillgraph",
        "mlflow.source.git.commit": provenance.git_state()["commit"],
        "git_dirty": provenance.git_state()["dirty"],
        "code_fingerprint": provenance.code_fingerprint(),
        **{f"version.{name}": version for name, version in provenance.versions().items()},
    }


class Tracker:
    """Only the process that drives a study writes here; its workers just return their records."""

    def __init__(self, settings: Settings, data_fingerprint: str) -> None:
        self.settings = settings
        self.client, self.experiment = open_experiment(settings["mlflow_experiment"])
        self.tags = code_tags() | {"data_fingerprint": data_fingerprint}

    def start_run(self, name: str) -> str:
        return self._create(name, self.settings, {"kind": "run"})

    def study_run(self, study: Study) -> str:
        """The study's parent run. A resumed study, and its evaluation, find the same one."""
        query = f"tags.kind = 'study' and tags.study_id = '{study.id}'"
        if found := self.client.search_runs([self.experiment], query):
            run = found[0].info.run_id
        else:
            search = self.settings["search"]
            name = f"{self.settings.title} ({search['budget']}, {search['protocol']})"
            tags = {"kind": "study", "study": study.name, "study_id": study.id}
            wide = {f"confirm.{key}": str(value) for key, value in (study.confirm or {}).items()}
            run = self._create(name, self.settings, tags, replaced=study.space | wide)
        # Tags, because a resumed study may change these, and MLflow's parameters cannot change.
        self.client.set_tag(run, "n_trials", study.n_trials)
        self.client.set_tag(run, "n_seeds", self.settings["n_seeds"])
        return run

    @contextmanager
    def running(self, run: str) -> Iterator[str]:
        self.client.update_run(run, "RUNNING")
        try:
            yield run
        except BaseException as error:
            self.client.set_tag(run, "error", str(error)[:2000])
            self.client.set_terminated(run, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.client.set_terminated(run)

    def is_finished(self, run: str) -> bool:
        found = self.client.search_runs([self.experiment], f"attributes.run_id = '{run}'")
        return bool(found) and found[0].info.status == "FINISHED"

    def logged_trials(self, parent: str, kind: str = "trial") -> set[int]:
        """The trials that are recorded in full. A child that a kill cut short is discarded."""
        numbers, token = set(), None
        while True:
            query = f"tags.mlflow.parentRunId = '{parent}' and tags.kind = '{kind}'"
            page = self.client.search_runs([self.experiment], query, page_token=token)
            for child in page:
                if child.info.status == "RUNNING":
                    self.client.set_terminated(child.info.run_id, "KILLED")
                else:
                    numbers.add(int(child.data.tags["trial"]))
            if not (token := page.token):
                return numbers

    def log_trial(
        self, parent: str, number: int, name: str, outcome: TrialRecord | str, kind: str = "trial"
    ) -> None:
        """Record a trial, or with a string, why it failed."""
        tags = {"kind": kind, "trial": str(number), "mlflow.parentRunId": parent}
        if isinstance(outcome, str):
            run = self._create(name, None, tags | {"error": outcome[:2000]})
            self.client.set_terminated(run, "FAILED")
            return
        run = self._create(name, Settings(outcome.config), tags, started=outcome.started)
        best = np.argmax(outcome.val, axis=1)
        splits = np.arange(len(best))
        accuracy = {
            "train": np.array(outcome.train)[splits, best],
            "val": np.array(outcome.val)[splits, best],
        }
        self._log_scores(run, accuracy, np.array(outcome.penalties)[best], outcome.seconds)
        self.client.set_terminated(run, end_time=_milliseconds(outcome.ended))

    def log_evaluation(self, run: str, result: evaluation.Evaluation, folder: Path) -> None:
        accuracy = {part: scores.mean(axis=1) for part, scores in result.accuracy.items()}
        more = {f"unpenalised_{part}_accuracy": s.mean() for part, s in result.unpenalised.items()}
        for name, values in result.measures.items():
            more |= {f"{name}_by_split/{i}": v for i, v in enumerate(values) if v is not None}
        more |= result.metrics
        self._log_scores(run, accuracy, result.penalties[:, 0], result.seconds, more)
        for name in evaluation.FILES:
            self.log_file(run, folder / name)

    def log_file(self, run: str, path: Path) -> None:
        self.client.log_artifact(run, str(path))

    def _create(
        self,
        name: str,
        settings: Settings | None,
        tags: dict[str, str],
        replaced: dict[str, str] | None = None,
        started: float | None = None,
    ) -> str:
        start = _milliseconds(started or time.time())
        run = self.client.create_run(self.experiment, start, self.tags | tags, name).info.run_id
        if settings is not None:
            params = _params(settings) | (replaced or {})
            self.client.log_batch(run, params=[Param(*item) for item in params.items()])
            self.client.log_dict(run, settings.values, "config.yaml")
        return run

    def _log_scores(
        self,
        run: str,
        accuracy: dict[str, np.ndarray],
        penalties: np.ndarray,
        seconds: dict[str, float],
        more: dict[str, float] | None = None,
    ) -> None:
        values = {f"{part}_accuracy": scores.mean() for part, scores in accuracy.items()}
        for name, by_split in (accuracy | {"penalty": penalties}).items():
            values |= {f"{name}_by_split/{i}": value for i, value in enumerate(by_split)}
        values |= {f"seconds_{step}": value for step, value in seconds.items()}
        values |= {"seconds": sum(seconds.values())} | (more or {})
        now = _milliseconds(time.time())
        self.client.log_batch(run, [Metric(k, float(v), now, 0) for k, v in values.items()])


def _params(settings: Settings) -> dict[str, str]:
    """The keys that set one run apart from another, spelled as their overrides."""
    dataset, model = settings["dataset"], dict(settings["model"])
    params: dict[str, Any] = {"dataset": dataset["name"], "model": model.pop("name")}
    split_keys = ["splits", "n_splits"] + ["split_seed"] * (dataset["splits"] == "stratified")
    params |= {f"dataset.{key}": dataset[key] for key in split_keys}
    params |= {f"model.{key}": value for key, value in model.items()}
    params |= {f"readout.{key}": value for key, value in settings["readout"].items()}
    if search := settings["search"]:
        params |= {"search": search["budget"], "search.protocol": search["protocol"]}
    else:
        params["n_seeds"] = settings["n_seeds"]
    params |= {key: settings[key] for key in ("seed", "device", "threads")}
    return {key: str(value) for key, value in params.items() if value is not None}


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
