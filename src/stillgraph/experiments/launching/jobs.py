"""What `run`, a trial of `search`, and `evaluate` do."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.cpu_clock import cpu_time
from stillgraph.evaluation.trial import recorded_metrics, run_trial
from stillgraph.evaluation.trial_measures import trial_measures
from stillgraph.evaluation.trial_records import Choice, TrialRecord
from stillgraph.experiments import provenance
from stillgraph.experiments.launching.refits import Refit, refit
from stillgraph.experiments.launching.reuse import forget_other_studies
from stillgraph.experiments.launching.swept import swept_keys
from stillgraph.experiments.launching.workers import (
    TrialCheckpoint,
    in_the_workspace,
    launcher_workers,
)
from stillgraph.experiments.outdated import refuse_outdated
from stillgraph.experiments.overrides import concealed_override
from stillgraph.experiments.records import (
    CpuSeconds,
    Header,
    StoredCandidate,
    StoredChoice,
    load_result,
    load_summary,
)
from stillgraph.experiments.results import files_of, save_evaluation
from stillgraph.experiments.selection import Selection
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.tracking.sources import copied_sources, save_sources
from stillgraph.experiments.tracking.tracker import OpenRun, Tracker, tracking, trial_metrics
from stillgraph.graph.adjacency import adjacency, is_symmetric
from stillgraph.outputs import check_replaceable
from stillgraph.resources import limited_threads, threads_per_job

log = logging.getLogger(__name__)


class Resumed(float):
    """The score of a job that found its result on disk."""


def run_job(config: DictConfig) -> float:
    """Score one configuration. Returns the validation score, which any sweeper may steer by."""
    settings, hydra = Settings.from_config(config), HydraConfig.get()
    swept = swept_keys(hydra) if hydra.mode == RunMode.MULTIRUN and not _is_steered() else []
    name = _run_name(settings, hydra.overrides.task, swept)
    forget_other_studies(settings, Path(hydra.sweep.dir))
    if _is_steered():
        return _validation_score(settings, name)
    candidates = [settings.candidate] * len(settings.benchmark().splits)
    folder = Path(hydra.runtime.output_dir)
    check_replaceable(
        folder, files_of(settings.problem), "choose another folder with hydra.run.dir"
    )
    with tracking(settings) as tracker:
        if settings["resume"] and (stored := stored_score(tracker, folder)) is not None:
            log.info("%s: already done", name)
            return Resumed(stored)
        with tracker.running(tracker.run_entry(name)) as run:
            # With one configuration, each split chooses only its own penalty.
            done, command = refit(settings, candidates, _parallel_jobs()), provenance.command(hydra)
            return store_scores(settings, run, name, done, folder, "strict", command, swept=swept)


def _run_name(settings: Settings, overrides: Sequence[str], swept: list[str]) -> str:
    """A point of a sweep is named by its pooling and by what varies, and a run by all it sets."""
    words = [settings.title]
    for override in overrides:
        key = override.partition("=")[0].lstrip("+~")
        tells_apart = not swept or key in (*swept, "model.pooling")
        if tells_apart and key not in ("dataset", "model", "model.reservoir", "own_files"):
            words.append(concealed_override(override).removeprefix("model."))
    return " ".join(words)


def _is_steered() -> bool:
    """Whether this job is one of those among which a sweeper is choosing."""
    hydra = HydraConfig.get()
    sweeper = str(hydra.sweeper._target_).rpartition(".")[2]
    return hydra.mode == RunMode.MULTIRUN and sweeper not in ("BasicSweeper", "PacedSweeper")


def _validation_score(settings: Settings, name: str) -> float:
    """Fit and record a trial, which scores no test row: someone might choose by that score."""
    threads, metric = threads_per_job(settings["threads"], _parallel_jobs()), settings.metric
    with tracking(settings) as tracker, tracker.running(tracker.run_entry(name, "trial")) as run:
        record = fit_trial(settings, threads, Assignment())
        run.metrics |= trial_metrics(record)
        run.tags["threads"] = str(threads)
    log.info("%s: validation %s %s%s", name, metric.title, metric.shown(float(record)), metric.unit)
    return float(record)


def trial_job(
    config: DictConfig, assignments: Mapping[int, Assignment] | None = None
) -> TrialRecord:
    """`assignments` are by Hydra's job number."""
    with in_the_workspace():
        settings, hydra = Settings.from_config(config), HydraConfig.get()
        assignment = assignments[hydra.job.num] if assignments else Assignment()
        forget_other_studies(settings, Path(hydra.sweep.dir))
        threads = threads_per_job(settings["threads"], _parallel_jobs())
        if getattr(hydra.sweeper, "n_jobs", 1) == 1:
            return fit_trial(settings, threads, assignment)
        checkpoint = TrialCheckpoint(settings, assignment.splits)
        record = checkpoint.load() or fit_trial(settings, threads, assignment)
        checkpoint.save(record)
        return record


def fit_trial(settings: Settings, threads: int, assignment: Assignment) -> TrialRecord:
    benchmark, candidate, metric = settings.benchmark(), settings.candidate, settings.metric.name
    how = (settings["seed"], settings["device"], metric)
    model = candidate.for_dataset(benchmark.dataset, *how, pruning=assignment.pruning)
    splits = [benchmark.splits[i] for i in assignment.splits or range(len(benchmark.splits))]
    dataset, inputs, started = benchmark.dataset, benchmark.dataset.inputs, time.time()
    with limited_threads(threads), cpu_time() as spent:
        trial = run_trial(model, inputs, dataset.labels, splits, dataset.task)
        scores, *accuracy = (
            {part: trial.by_split(part, metric).tolist() for part in ("train", "val")}
            for metric in recorded_metrics(dataset.task, settings.metric)
        )
    chosen = [fitted.chosen for fitted in trial.fit.splits]
    curves = [fitted.curve for fitted in trial.fit.splits if fitted.curve]
    with limited_threads(threads):
        measures = trial_measures(settings["measures"], trial.fit.features)
    unfinished = len(trial.splits) < len(splits)
    return TrialRecord(
        config=settings.values,
        penalties=list(candidate.penalties),
        train=scores["train"],
        val=scores["val"],
        seconds=trial.seconds,
        started=started,
        ended=time.time(),
        threads=threads,
        source=settings.source,
        chosen=chosen if any(chosen) else None,
        metric=settings.metric.name,
        accuracy=accuracy[0] if accuracy else None,
        cpu_seconds=spent.seconds,
        curves=curves or None,
        pruned=unfinished or (bool(curves) and all(curve["pruned"] for curve in curves)),
        splits=assignment.splits,
        measures=measures or None,
    )


def evaluate_selection(selection: Selection, folder: Path) -> None:
    """Score a study's chosen models on test, and add the scores to its MLflow run."""
    settings = Settings(selection.config)
    if settings.benchmark().fingerprint != selection.data_fingerprint:
        refuse_outdated(selection.config, settings.benchmark().dataset)
        raise StillgraphError(
            f"the data or splits of {settings['dataset']['name']} have changed since the search; "
            "run the search again"
        )
    check_replaceable(folder, files_of(settings.problem))
    with tracking(settings) as tracker, tracker.study(selection.study, selection.choices) as run:
        done, protocol = refit(settings, selection.candidates), settings["search"]["protocol"]
        store_scores(
            settings, run, settings.title, done, folder, protocol, selection.command, selection
        )


def store_scores(
    settings: Settings,
    run: OpenRun,
    name: str,
    done: Refit,
    folder: Path,
    protocol: str,
    command: str,
    selection: Selection | None = None,
    swept: list[str] | None = None,
) -> float:
    """Write the result's files, add them to the run, and return the validation score."""
    benchmark, result = settings.benchmark(), done.evaluation
    reservoirs = {str(candidate.params.get("reservoir", "")) for candidate in done.candidates}
    has_direction = any("direction" in candidate.params for candidate in done.candidates)
    header = Header(
        dataset=settings["dataset"]["name"],
        model=settings.model_name,
        reservoir="+".join(sorted(reservoirs)),
        config=settings.values,
        data_fingerprint=benchmark.fingerprint,
        code_fingerprint=settings.code_fingerprint,
        versions=provenance.versions(),
        rows={p: [len(getattr(s, p)) for s in benchmark.splits] for p in PARTS},
        n_rows=len(benchmark.dataset.labels),
        cpu_seconds=CpuSeconds(selection.cpu_seconds if selection else 0.0, result.cpu_seconds),
        threads=done.threads,
        git=provenance.git_state(),
        mlflow_run=run.id,
        mlflow_tags=run.entry.identity,
        protocol=protocol,
        study=selection.study if selection else None,
        command=command,
        choices=list(map(_stored_choice, selection.choices)) if selection else None,
        measured_trials=selection.measured_trials if selection else None,
        symmetric=is_symmetric(adjacency(benchmark.dataset.whole, "out"))
        if has_direction
        else None,
        swept=swept or None,
    )
    files = files_of(settings.problem)
    check_replaceable(folder, files)
    _note_replaced(folder, header)
    save_sources(folder, copied_sources(settings))
    save_evaluation(folder, result, header)
    run.add_evaluation(result, {file: folder / file for file in files})
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    log.info("%s: %s -> %s", name, result, shown)
    return result.metrics["val_score"]


def _stored_choice(choice: Choice) -> StoredChoice:
    candidate = StoredCandidate(**vars(choice.candidate))
    return StoredChoice(choice.trial, candidate, choice.val_accuracy, choice.val_score)


def _note_replaced(folder: Path, new: Header) -> None:
    """Repeating a command replaces its own result without a word."""
    subject = attrgetter("dataset", "model", "code_fingerprint")
    with suppress(StillgraphError):
        if subject(old := load_result(folder, "")) != subject(new):
            log.warning(
                "%s held a result of another model, dataset or source (%s on %s), which this one "
                "replaces; its MLflow run %s still has it",
                *(folder, old.model, old.dataset, old.mlflow_run),
            )


def stored_score(tracker: Tracker, folder: Path) -> float | None:
    """The validation score in a folder, if the same work is whole there and in MLflow."""
    try:
        summary, old = load_summary(folder, ""), load_result(folder, "")
    except StillgraphError:
        return None
    settings = tracker.settings
    source = provenance.source(old.data_fingerprint, old.code_fingerprint, old.versions)
    same = old.config == settings.values and source == settings.source
    whole = same and all((folder / file).exists() for file in files_of(settings.problem))
    finished = whole and old.mlflow_tags and tracker.is_finished(old.mlflow_tags)
    return summary.numbers.get("val_score") if finished else None


def _parallel_jobs() -> int:
    hydra = HydraConfig.get()
    workers = launcher_workers(hydra) if hydra.mode == RunMode.MULTIRUN else 1
    return min(workers, getattr(hydra.sweeper, "n_jobs", workers))
