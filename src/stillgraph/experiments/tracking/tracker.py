"""The MLflow record: a run for each `run`, a parent for each study and a child for each trial."""

import json
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from stillgraph.addresses import without_passwords
from stillgraph.evaluation.scoring import ByPart, Evaluation
from stillgraph.evaluation.trial_records import Choice, TrialRecord
from stillgraph.experiments import provenance
from stillgraph.experiments.records import Study
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.selected import selected_config, selected_tags
from stillgraph.experiments.tracking.sources import copied_sources
from stillgraph.files import FORMATS, Json
from stillgraph.models.base import Curve
from stillgraph.models.catalog import BASELINES

if TYPE_CHECKING:
    from stillgraph.experiments.tracking.outbox import Outbox

CONFIG = "config.yaml"


def code_tags(fingerprint: str | None = None) -> dict[str, str]:
    """By default, the `fingerprint` is that of the code of `fit`."""
    git = provenance.git_state()
    return {
        "format": f"stillgraph-tracking/{FORMATS['tracking']}",
        "mlflow.source.name": "stillgraph",
        "mlflow.source.git.commit": git["commit"],
        "git_dirty": git["dirty"],
        "project_commit": git["project_commit"],
        "project_dirty": git["project_dirty"],
        "code_fingerprint": fingerprint or provenance.estimator_fingerprint(),
        **{f"version.{name}": version for name, version in provenance.versions().items()},
    }


def new_identity(kind: str) -> dict[str, str]:
    return {"kind": kind, "key": uuid.uuid4().hex}


def finished_entry(
    outbox: "Outbox", kind: str, name: str, params: Json, metrics: dict[str, float], data: str
) -> Entry:
    """The run of work that is already on disk. `data` is the fingerprint of its input."""
    texts = {key: str(value)[:6000] for key, value in params.items() if value not in (None, ())}
    tags = code_tags() | {"data_fingerprint": data}
    return Entry(outbox.experiment, name, new_identity(kind), tags, texts, metrics)


@dataclass
class OpenRun:
    """A run in progress. Its metrics and files are sent when it ends."""

    entry: Entry
    id: str | None  # None if MLflow was away at the start
    metrics: dict[str, float] = field(default_factory=dict)
    files: dict[str, Path | str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)

    def add_evaluation(self, result: Evaluation, files: dict[str, Path]) -> None:
        by_metric = {
            name: {part: scores.mean(axis=1) for part, scores in by_part.items()}
            for name, by_part in result.by_metric.items()
        }
        metrics = _scores(by_metric, result.penalties[:, 0], result.seconds)
        for part, scores in result.unpenalised.items():
            metrics[f"unpenalised_{part}_{result.metric.name}"] = float(scores.mean())
        for name, values in result.measures.items():
            metrics |= {f"{name}_by_split/{i}": v for i, v in enumerate(values) if v is not None}
        self.metrics |= metrics | result.metrics
        self.curves |= _curves(result.curve, result.metric.name)
        self.files |= files


class Tracker:
    """A study's workers write here; the jobs of their launchers just return their records."""

    def __init__(self, settings: Settings, outbox: "Outbox") -> None:
        self.settings, self.outbox = settings, outbox
        data = settings.benchmark().fingerprint
        self.tags = code_tags(settings.code_fingerprint)
        self.tags |= {"data_fingerprint": data, "driver": outbox.driver}

    def run_entry(self, name: str, kind: str = "run", **tags: str) -> Entry:
        about = {"params": _params(self.settings), "dataset": _dataset(self.settings)}
        return self._entry(name, new_identity(kind), tags, **about)

    @contextmanager
    def study(
        self, study: Study, choices: list[Choice] | None = None, **tags: str
    ) -> Iterator[OpenRun]:
        """The study's parent run. A resumed study, and its evaluation, find the same one.

        Until there are `choices`, its config shows the ranges in place of the searched values.
        """
        config = deepcopy(self.settings.values)
        for key, sweep in study.space.items():
            group, name = key.split(".")[:2]
            config[group][name] = sweep
        if choices:
            config = selected_config(self.settings.values, choices)
        with self.running(self._study_entry(study, tags), config) as run:
            if choices:
                self.add_selection(run, study, choices)
            yield run

    def add_selection(self, run: OpenRun, study: Study, choices: list[Choice]) -> None:
        config = selected_config(self.settings.values, choices)
        has_readout = self.settings["model"]["encoder"] not in BASELINES
        run.tags |= selected_tags(config, list(study.space), has_readout)
        run.files |= _config(config)

    def _study_entry(self, study: Study, more: dict[str, str]) -> Entry:
        search = self.settings["search"]
        name = f"{self.settings.title} ({search['budget']}, {search['protocol']})"
        # Tags, because a resumed study may change these, and MLflow's parameters cannot change.
        tags = {"n_trials": str(study.n_trials), "n_seeds": str(self.settings["n_seeds"])}
        wide = {f"confirm.{key}": str(value) for key, value in (study.confirm or {}).items()}
        return self._entry(
            name,
            {"kind": "study", "study_id": study.id},
            tags | more | {"study": study.name},
            params=_params(self.settings) | study.space | wide,
            dataset=_dataset(self.settings),
        )

    @contextmanager
    def running(self, entry: Entry, config: Json | None = None) -> Iterator[OpenRun]:
        entry = replace(entry, status="RUNNING")
        self.outbox.mark_open(entry)
        run = OpenRun(entry, None, files=dict(copied_sources(self.settings)))
        try:  # MLflow shows the run before `post` returns, so an interrupt there must end it too
            run.id = self.outbox.post(entry, _config(config or self.settings.values))
            yield run
        except BaseException as error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            with suppress(OSError):  # on a full disk, the first error is the one to show
                self._end(run, status, {"error": _cause(str(error))})
            raise
        self._end(run, "FINISHED", {})

    def _end(self, run: OpenRun, status: str, tags: dict[str, str]) -> None:
        tags = run.entry.tags | run.tags | tags
        entry = replace(run.entry, tags=tags, metrics=run.metrics, curves=run.curves)
        self.outbox.post(replace(entry, status=status, ended=time.time()), run.files)
        self.outbox.mark_closed()

    def is_finished(self, identity: dict[str, str]) -> bool:
        return self.outbox.is_finished(self._entry("", identity, {}))

    def logged_trials(self, parent: OpenRun, kind: str = "trial") -> set[int]:
        """The trials that are known to be recorded in full."""
        return set() if parent.id is None else self.outbox.logged_trials(parent.id, kind)

    def log_trial(
        self,
        parent: OpenRun,
        number: int,
        name: str,
        outcome: TrialRecord | str,
        kind: str = "trial",
        *,
        new: bool,
        won: Sequence[int] | None = None,
    ) -> None:
        """Record a trial, or with a string, why it failed. One that is not `new` may be there.

        `won` holds the splits that chose it, once the study has ended.
        """
        entry = self._entry(name, {"kind": kind, "trial": str(number)}, {}, parent=parent.entry)
        if isinstance(outcome, str):
            tags = entry.tags | {"error": _cause(outcome)}
            self.outbox.post(replace(entry, tags=tags, status="FAILED"), new=new)
            return
        settings, tags = Settings(outcome.config), {"threads": str(outcome.threads)}
        tags["splits"] = " ".join(map(str, outcome.splits)) if outcome.splits else "all"
        if won is not None:
            tags |= {"selected": str(bool(won)).lower(), "selected_by": " ".join(map(str, won))}
        curves = zip(outcome.solved, outcome.curves or (), strict=False)
        stopped = [str(split) for split, curve in curves if curve["pruned"]]
        if outcome.pruned or stopped:
            tags["pruned"] = "trial" if outcome.pruned else f"splits {', '.join(stopped)}"
        entry = replace(
            entry,
            name=f"{name} (pruned)" if outcome.pruned else name,
            tags=entry.tags | tags,
            curves=_curves(outcome.curves[0] if outcome.curves else None, outcome.metric),
            params=_params(settings),
            metrics=trial_metrics(outcome),
            started=outcome.started,
            ended=outcome.ended,
        )
        self.outbox.post(entry, _config(settings.values), new=new)

    def _entry(
        self, name: str, identity: dict[str, str], tags: dict[str, str], **more: Any
    ) -> Entry:
        return Entry(self.outbox.experiment, name, identity, self.tags | tags, **more)


@contextmanager
def tracking(settings: Settings) -> Iterator[Tracker]:
    from stillgraph.experiments.tracking.outbox import Outbox  # a study's workers need no MLflow

    settings.check_data()  # bad data is refused before any store is made
    with Outbox(settings["mlflow_experiment"]) as outbox:
        yield Tracker(settings, outbox)


def trial_metrics(record: TrialRecord) -> dict[str, float]:
    best = record.objective.best(record.val)
    tables = {record.metric: {"train": record.train, "val": record.val}}
    if record.accuracy:
        tables["accuracy"] = record.accuracy
    by_metric = {
        name: {part: np.array(table)[np.arange(len(best)), best] for part, table in parts.items()}
        for name, parts in tables.items()
    }
    cpu = {} if record.cpu_seconds is None else {"cpu_seconds": record.cpu_seconds}
    penalties = np.array(record.penalties)[best]
    metrics = _scores(by_metric, penalties, record.seconds, record.splits) | cpu
    metrics |= record.measures or {}
    if record.pruned:  # a mean over fewer splits would be mistaken for the others' mean
        return {key: v for key, v in metrics.items() if "/" in key or "seconds" in key}
    return metrics


def _curves(curve: Curve | None, metric: str) -> dict[str, list[float]]:
    if curve is None:
        return {}
    return {"epoch/train_loss": curve["loss"], f"epoch/val_{metric}": curve["val"]}


def _scores(
    by_metric: dict[str, ByPart],
    penalties: np.ndarray,
    seconds: dict[str, float],
    splits: list[int] | None = None,
) -> dict[str, float]:
    """Each array has a value for each of `splits`, or of all. The first metric chooses."""
    chosen = next(iter(by_metric.values()))
    values = {
        f"{part}_{name}": scores.mean()
        for name, by_part in (by_metric | {"score": chosen}).items()
        for part, scores in by_part.items()
    }
    of_readout = {"penalty": penalties} if "readout" in seconds else {}
    for name, by_split in (chosen | of_readout).items():
        numbered = zip(splits or range(len(by_split)), by_split, strict=True)
        values |= {f"{name}_by_split/{split}": value for split, value in numbered}
    values |= {f"seconds_{step}": value for step, value in seconds.items()}
    return {key: float(v) for key, v in (values | {"seconds": sum(seconds.values())}).items()}


def _params(settings: Settings) -> dict[str, str]:
    """The keys that set one run apart from another, spelled as their overrides."""
    dataset, model = settings["dataset"], dict(settings["model"])
    params: dict[str, object] = {"dataset": dataset["name"], "model": settings.model_name}
    del model["name"]
    split_keys = ["splits", "n_splits"] + ["split_seed"] * (dataset["splits"] != "published")
    params |= {f"dataset.{key}": dataset[key] for key in split_keys}
    params["metric"] = settings.metric.name
    if dataset.get("label") is not None:
        params["dataset.label"] = dataset["label"]
    params |= {f"model.{key}": value for key, value in model.items()}
    if model["encoder"] not in BASELINES:
        params |= {f"readout.{key}": value for key, value in settings["readout"].items()}
    if search := settings["search"]:
        params |= {"search": search["budget"], "search.protocol": search["protocol"]}
    else:
        params["n_seeds"] = settings["n_seeds"]
    params |= {key: settings[key] for key in ("seed", "device", "threads")}
    return {key: str(value)[:6000] for key, value in params.items() if value not in (None, "")}


def _config(config: Json) -> dict[str, str]:
    return {CONFIG: yaml.safe_dump(config)}


def _dataset(settings: Settings) -> dict[str, str]:
    """Its digest covers the features, edges, labels and splits. No row goes to MLflow."""
    benchmark, name = settings.benchmark(), settings["dataset"]["name"]
    source = {"reader": settings["dataset"]["reader"], "splits": settings["dataset"]["splits"]}
    return {
        "name": name[:500],
        "digest": benchmark.fingerprint[:32],
        "source_type": "code",
        "source": json.dumps({"tags": source}),
        "profile": json.dumps(benchmark.dataset.counts | {"splits": len(benchmark.splits)}),
    }


def _cause(text: str) -> str:
    return without_passwords(text)[:2000]
