"""Result files, read and checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.files import read_json

_PLAIN = {"scaling": "none", "ensemble": 1, "without": ""}
_PLAIN_GESN = {"layers": 1, "normalize": "none", "own_features": False, "hops": 0}


@dataclass(frozen=True, eq=False)
class Result:
    """One `run` or `search`. Accuracies are in percent, and arrays have a value for each split."""

    dataset: str
    model: str
    reservoir: str
    protocol: str
    budget: str  # empty for a `run`
    trials: int
    seeds: int
    published_splits: bool
    majority: float
    accuracy: dict[str, np.ndarray]  # by part, averaged over seeds
    unpenalised: dict[str, np.ndarray]  # likewise, or empty
    test_std_seeds: float
    measures: dict[str, np.ndarray]  # NaN where there is no value
    params: list[dict[str, Any]]  # each split's encoder settings
    rows: dict[str, float]  # by part, the mean count
    data_fingerprint: str
    commit: str
    command: str
    folder: str
    first_seed: dict[str, np.ndarray] = field(default_factory=dict)  # like `accuracy`
    seed: int = 0  # the first
    dataset_config: dict[str, Any] = field(default_factory=dict)
    weights: list[dict[str, float]] = field(default_factory=list)  # of `auto`, for each split
    profile: list[dict[str, Any]] = field(default_factory=list)  # a name and measures for each step

    @property
    def test(self) -> np.ndarray:
        return self.accuracy["test"]

    @property
    def design(self) -> str:
        """A column of the tables: a reservoir design, or else the model."""
        return self.reservoir if self.model == "gesn" else self.model

    @property
    def varied(self) -> bool:
        """Whether it turns on an option that its model, as published, lacks."""
        plain = _PLAIN | (_PLAIN_GESN if self.model in ("gesn", "baseline") else {})
        differs = any(
            p.get(key, value) != value for p in self.params for key, value in plain.items()
        )
        return differs or any(p.get("direction") == "both" for p in self.params)

    def param(self, name: str) -> np.ndarray:
        """NaN where the model has no use for it."""
        unused = name == "radius" and self.reservoir == "none"
        return np.array([np.nan if unused else p.get(name, np.nan) for p in self.params], float)

    def measure(self, name: str) -> np.ndarray:
        return self.measures.get(name, np.full(len(self.test), np.nan))


def read_result(path: Path) -> Result:
    remedy = "run or evaluate that model again"
    stored = read_json(path, "result", remedy)
    try:
        config, study, accuracy = stored["config"], stored["study"], _percent(stored["accuracy"])
        splits = len(accuracy["test"])
        chosen = [choice["candidate"]["params"] for choice in stored["choices"]] if study else []
        result = Result(
            **{key: str(stored[key]) for key in _TEXTS},
            budget=str(config["search"]["budget"]) if study else "",
            trials=int(study["n_trials"]) if study else 1,
            seeds=len(stored["seeds"]),
            published_splits=config["dataset"]["splits"] == "published",
            majority=100.0 * stored["majority_accuracy"],
            accuracy=accuracy,
            unpenalised=_percent(stored["unpenalised"]) if stored["unpenalised"] else {},
            test_std_seeds=100.0 * stored["metrics"]["test_std_seeds"],
            measures={name: np.array(v, float) for name, v in stored["measures"].items()},
            params=chosen or [config["model"]] * splits,
            rows={part: float(np.mean(stored["rows"][part])) for part in PARTS},
            commit=stored["git"]["commit"][:10] + "+" * (stored["git"]["dirty"] == "true"),
            folder=path.parent.as_posix(),
            first_seed={p: 100 * np.array(stored["accuracy"][p], float)[:, 0] for p in PARTS},
            seed=int(stored["seeds"][0]),
            dataset_config=dict(config["dataset"]),
            weights=[
                {k: float(v) for k, v in m["weights"].items()} for m in stored.get("mixtures", [])
            ],
            profile=[
                {key: kind(step[key]) for key, kind in _STEP.items()}
                for step in stored.get("smoothing_profile", [])
            ],
        )
        arrays = [*accuracy.values(), *result.unpenalised.values(), *result.measures.values()]
        if any(array.shape != (splits,) for array in [*arrays, result.param("units")]):
            raise ValueError
    except (AttributeError, KeyError, TypeError, ValueError):
        raise StillgraphError(f"{path} is damaged; {remedy}") from None
    return result


def collect(folders: list[Path]) -> list[Result]:
    """Every result in or below the folders."""
    paths = [path for folder in folders for path in sorted(folder.rglob("result.json"))]
    if not paths:
        raise StillgraphError(
            f"there is no result.json under {', '.join(map(str, folders))}; "
            "name the folder of a `run` or a `search`, or run `dvc repro`"
        )
    return [read_result(path) for path in {path.resolve(): path for path in paths}.values()]


_STEP = {"name": str, "entropy": float, "uncoupled_features": int}
_TEXTS = ("dataset", "model", "reservoir", "protocol", "data_fingerprint", "command")


def _percent(by_part: dict[str, Any]) -> dict[str, np.ndarray]:
    tables = {part: np.array(by_part[part], float) for part in PARTS}
    if not all(table.size and ((table >= 0) & (table <= 1)).all() for table in tables.values()):
        raise ValueError
    return {part: 100 * table.mean(axis=1) for part, table in tables.items()}
