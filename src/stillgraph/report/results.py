"""Result files, read and checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.experiments.link_results import link_folders
from stillgraph.experiments.records import (
    RESULT,
    MeasuredTrial,
    Scores,
    Step,
    StoredResult,
    load_result,
)
from stillgraph.files import Json
from stillgraph.measures import MOST_ROWS
from stillgraph.tasks.links import LINKS
from stillgraph.tasks.metric import Metric, all_metrics, stored_metric

_REMEDY = "run or evaluate that model again"
PLUGGABLE = ("reservoir", "pooling")  # the settings that may name a function of the user's
_BUDGETS = {"quick": 1, "standard": 2, "paper": 3}
_PLAIN = {"scaling": "none", "ensemble": 1, "without": ""}
_PLAIN_GESN = {"layers": 1, "normalize": "none", "own_features": False, "hops": 0}
# An entropy H this near to log n is at its ceiling: exp(H), the effective number of distinct rows,
# is then 95 % of n. A few duplicate rows keep real datasets from reaching log n itself.
CEILING_NATS = 0.05


@dataclass(frozen=True)
class Cost:
    """In seconds. A CPU time is None if the file does not record it."""

    search: float | None = None
    refits: float | None = None
    wall_clock: float = 0.0  # of the refits

    @property
    def seconds(self) -> float:
        """As much of the CPU time as is known, or else the wall-clock time."""
        return self.wall_clock if self.refits is None else self.refits + (self.search or 0)

    @property
    def complete(self) -> bool:
        return None not in (self.search, self.refits)

    def shown(self, decimals: int) -> str:
        number = f"{self.seconds:.{decimals}f}"
        return number if self.complete else f"{number} *" if self.refits is None else f"≥ {number}"


@dataclass(frozen=True, eq=False)
class Result:
    """One `run` or `search`. Scores are as people read them, and arrays have one for each split."""

    dataset: str
    model: str
    reservoir: str
    protocol: str
    budget: str  # empty for a `run`
    trials: int
    seeds: int
    published_splits: bool
    baseline: float  # the test score of a constant prediction
    scores: dict[str, np.ndarray]  # by part, averaged over seeds
    unpenalised: dict[str, np.ndarray]  # likewise, or empty
    test_std_seeds: float
    measures: dict[str, np.ndarray]  # NaN where there is no value
    params: list[Json]  # each split's encoder settings
    rows: dict[str, float]  # by part, the mean count
    data_fingerprint: str
    commit: str
    command: str
    folder: str
    first_seed: dict[str, np.ndarray] = field(default_factory=dict)  # like `scores`
    seed: int = 0  # the first
    dataset_config: Json = field(default_factory=dict)
    weights: list[dict[str, float]] = field(default_factory=list)  # of `auto`, for each split
    profile: list[Step] = field(default_factory=list)
    metric: Metric = field(default_factory=lambda: all_metrics()["accuracy"])
    cost: Cost = Cost()
    threads: int | None = None  # of the final fits, if it is known
    device: str = "cpu"
    prunes: bool = False  # whether its search could stop a lagging trial
    n_rows: int = 0  # the dataset's nodes or graphs; 0 if unknown
    settings: Json = field(default_factory=dict)  # of the model and readout, with searched ranges
    positive: int = 1  # the number of the class that is sought, if the metric depends on it
    searched: tuple[str, ...] = ()  # the settings that a study chose
    measured_trials: list[MeasuredTrial] = field(default_factory=list)
    n_features: int = 0  # 0 if unknown
    eigenvalues: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    run: str = ""  # its id in MLflow, if it is known
    link: str = ""  # the address of that run
    names: Mapping[str, str] = field(default_factory=dict)  # the user's display names
    printed_like: float | None = None  # the score whose decimals it takes, if not its own
    symmetric: bool | None = None  # whether each edge has its reverse, if that is known
    swept: tuple[str, ...] = ()  # the settings that its multirun varied

    def display(self, name: str) -> str:
        """What to print for a model, a design, a pooling or a measure."""
        return self.names.get(name) or name

    @property
    def subject(self) -> str:
        """The dataset's name, and what is predicted from it unless that goes without saying."""
        if self.settings.get("encoder") == LINKS:
            return f"{self.dataset} ({LINKS})"
        if self.dataset == "files" and (label := self.dataset_config.get("label")):
            table = (self.dataset_config.get("options") or {}).get("table")
            words = [*([table] if table else []), *(label if isinstance(label, list) else [label])]
            return f"files ({' '.join(map(str, words))})"
        return self.dataset

    @property
    def variant(self) -> str:
        """The model's name, and for an ablation also the part that it lacks."""
        without = self.params[0].get("without")
        return f"{self.model} without {without}" if without else self.model

    @property
    def entropy_ceiling(self) -> float:
        """log n, for the n rows that the entropy was measured on."""
        in_splits = sum(self.rows.values())
        return math.log(min(self.n_rows or in_splits, MOST_ROWS))

    @property
    def at_ceiling(self) -> bool:
        """Whether the median entropy over splits is as high as its rows allow."""
        return self.median("renyi_entropy") >= self.entropy_ceiling - CEILING_NATS

    @property
    def test(self) -> np.ndarray:
        return self.scores["test"]

    @property
    def design(self) -> str:
        """A column of the tables: a reservoir design, or else the model."""
        return self.reservoir if self.model == "gesn" else self.model

    @property
    def level(self) -> str:
        """What a row is: a node, a graph, or for `links` a pair."""
        return "pair" if self.settings.get("encoder") == LINKS else self.dataset_config["task"]

    @cached_property
    def given(self) -> Json:
        """The settings as they were asked for, in which a searched one is its range."""
        return self.settings if self.budget else self.settings | self.params[0]

    @property
    def effort(self) -> tuple[int, ...]:
        """It orders results by the size of their search."""
        return bool(self.budget), _BUDGETS.get(self.budget, 0), self.trials, self.seeds

    def part(self, key: str) -> str:
        """Its reservoir or its pooling, or a blank if it has none."""
        if "(" in str(self.settings.get(key)):
            return f"{key} searched"
        value = self.reservoir if key == "reservoir" else self.params[0].get(key)
        return "" if value in (None, "none") else str(value)

    @property
    def pooling(self) -> str:
        """A trained network has the setting on nodes too, where it pools nothing."""
        return self.part("pooling") if self.dataset_config.get("task") == "graph" else ""

    @property
    def has_plugin(self) -> bool:
        return any(is_import_path(self.part(key)) for key in PLUGGABLE)

    @property
    def options(self) -> Json:
        """Those that it turns on, and that its model, as published, lacks."""
        plain = _PLAIN | (_PLAIN_GESN if self.model in ("gesn", "baseline") else {})
        return {
            key: value
            for params in self.params
            for key, value in params.items()
            if value != plain.get(key, value) or (key, value) == ("direction", "both")
        }

    @property
    def varied(self) -> bool:
        return bool(self.options)

    @property
    def measured(self) -> list[str]:
        """The measures that have a value on some split."""
        return [name for name, values in self.measures.items() if not np.isnan(values).all()]

    @property
    def size(self) -> float:
        """Of its test scores. One far below the constant's may be no more than rounding."""
        return max(abs(self.test.mean()), self.test.std(), 1e-4 * abs(self.baseline))

    def shown(self, score: float) -> str:
        typical = self.size if self.printed_like is None else self.printed_like
        return self.metric.shown(score / self.metric.scale, typical / self.metric.scale)

    def spread(self, scores: np.ndarray) -> str:
        """The mean of a score for each split, with the deviation if there are several."""
        mean = self.shown(scores.mean())
        return f"{mean} ± {self.shown(scores.std())}" if len(scores) > 1 else mean

    def param(self, name: str) -> np.ndarray:
        """NaN where the model has no use for it."""
        unused = name == "radius" and self.reservoir == "none"
        values = [None if unused else p.get(name) for p in self.params]
        return np.array([v if type(v) in (int, float) else np.nan for v in values], float)

    def measure(self, name: str) -> np.ndarray:
        return self.measures.get(name, np.full(len(self.test), np.nan))

    def median(self, name: str) -> float:
        """Of a measure, over the splits that have it. NaN if none has."""
        values = self.measure(name)
        return math.nan if np.isnan(values).all() else float(np.nanmedian(values))


def is_import_path(name: str) -> bool:
    """Whether it names a function of the user's, and not one of ours."""
    return "." in name


def read_result(folder: Path) -> Result:
    stored = load_result(folder, _REMEDY)
    if (metric := stored_metric(stored.metric, stored.config)) is None:
        raise StillgraphError(
            f"{folder / RESULT} has the metric {stored.metric!r}, which this stillgraph does not "
            "know"
        )
    try:
        result = _as_shown(stored, metric, folder)
        arrays = [*result.scores.values(), *result.unpenalised.values(), *result.measures.values()]
        if any(array.shape != result.test.shape for array in [*arrays, result.param("units")]):
            raise ValueError
        if not 0 <= result.cost.seconds < math.inf:
            raise ValueError
    except (AttributeError, LookupError, TypeError, ValueError):
        raise StillgraphError(f"{folder / RESULT} is damaged; {_REMEDY}") from None
    return result


def default_folders() -> list[Path]:
    """Where `dvc repro` and the commands write."""
    return [Path("results"), Path("outputs")]


def collect(folders: list[Path]) -> list[Result]:
    """Every result in or below the folders."""
    paths = [path for folder in folders for path in sorted(folder.rglob(RESULT))]
    if not paths and link_folders(folders):
        raise StillgraphError(
            f"the link results under {', '.join(map(str, folders))} have no result.json, so only "
            "`stillgraph report` tabulates them; run that model again"
        )
    if not paths:
        raise StillgraphError(
            f"there is no result.json under {', '.join(map(str, folders))}; "
            "name the folder of a `run` or a `search`, or run `dvc repro`"
        )
    return [read_result(path.parent) for path in {path.resolve(): path for path in paths}.values()]


def _as_shown(stored: StoredResult, metric: Metric, folder: Path) -> Result:
    config, study, cpu = stored.config, stored.study, stored.cpu_seconds
    readout = {f"readout.{key}": value for key, value in (config.get("readout") or {}).items()}
    searched = {key.removeprefix("model."): v for key, v in study.space.items()} if study else {}
    return Result(
        dataset=stored.dataset,
        model=stored.model,
        reservoir=stored.reservoir,
        protocol=stored.protocol,
        budget=str(config["search"]["budget"]) if study else "",
        trials=study.n_trials if study else 1,
        seeds=len(stored.seeds),
        published_splits=config["dataset"]["splits"] == "published",
        baseline=metric.scale * stored.baseline_score,
        scores=_means(stored.scores, metric),
        unpenalised=_means(stored.unpenalised, metric) if stored.unpenalised else {},
        test_std_seeds=metric.scale * stored.metrics["test_std_seeds"],
        measures={name: np.array(values, float) for name, values in stored.measures.items()},
        params=[c.params for c in stored.chosen] or [config["model"]] * len(stored.scores["test"]),
        rows={part: float(np.mean(stored.rows[part])) for part in PARTS},
        data_fingerprint=stored.data_fingerprint,
        commit=stored.git["commit"][:10] + "+" * (stored.git["dirty"] == "true"),
        command=stored.command,
        folder=folder.as_posix(),
        first_seed={part: metric.scale * np.array(stored.scores[part])[:, 0] for part in PARTS},
        seed=stored.seeds[0],
        dataset_config=dict(config["dataset"]),
        weights=[{k: float(v) for k, v in m["weights"].items()} for m in stored.mixtures],
        profile=stored.smoothing_profile,
        metric=metric,
        cost=Cost(cpu.search, cpu.refits, sum(stored.seconds.values())),
        threads=stored.threads,
        device=str(config.get("device", "cpu")),
        prunes=bool(study and "epochs" in config["model"] and config["search"].get("prune")),
        n_rows=stored.n_rows,
        settings=config["model"] | readout | searched,
        positive=stored.sought if metric.name == "average_precision" else 1,
        searched=tuple(searched),
        measured_trials=stored.measured_trials or [],
        n_features=stored.n_features or 0,
        eigenvalues=stored.eigenvalues or {},
        run=stored.mlflow_run or "",
        symmetric=stored.symmetric,
        swept=tuple(key.removeprefix("model.") for key in stored.swept or ()),
    )


def _means(by_part: Scores, metric: Metric) -> dict[str, np.ndarray]:
    tables = {part: np.array(by_part[part], float) for part in PARTS}
    limit = 1 if metric.percent else np.finfo(float).max
    if not all(table.size and (np.abs(table) <= limit).all() for table in tables.values()):
        raise ValueError
    return {part: metric.scale * table.mean(axis=1) for part, table in tables.items()}
