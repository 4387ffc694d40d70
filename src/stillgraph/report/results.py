"""Result files, read and checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.files import read_json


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

    @property
    def test(self) -> np.ndarray:
        return self.accuracy["test"]

    @property
    def design(self) -> str:
        """A column of the tables: a reservoir design, or else the model."""
        return self.reservoir if self.model == "gesn" else self.model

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


_TEXTS = ("dataset", "model", "reservoir", "protocol", "data_fingerprint", "command")


def _percent(by_part: dict[str, Any]) -> dict[str, np.ndarray]:
    tables = {part: np.array(by_part[part], float) for part in PARTS}
    if not all(table.size and ((table >= 0) & (table <= 1)).all() for table in tables.values()):
        raise ValueError
    return {part: 100 * table.mean(axis=1) for part, table in tables.items()}
