"""The test scores of `stillgraph.fit` on Formula 1, in both regimes, and on DBLP."""

import argparse
import logging
import time
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score

import stillgraph

FROZEN_AT = "2010-01-01"
TASKS = {"dnf": ("30d", "roc_auc"), "top3": ("30d", "roc_auc"), "position": ("60d", "mae")}
_KEYS = {
    "circuitId": "circuits",
    "constructorId": "constructors",
    "driverId": "drivers",
    "raceId": "races",
    "statusId": "status",
}
_EVENTS = (
    "results",
    "qualifying",
    "driver_standings",
    "constructor_results",
    "constructor_standings",
)
_DBLP = {
    "authors": {"key": "author_id"},
    "papers": {"key": "paper_id", "refers": {"venue_id": "venues"}},
    "terms": {},
    "venues": {},
    "authorships": {"refers": {"paper_id": "papers", "author_id": "authors"}},
    "paper_terms": {"refers": {"paper_id": "papers", "term_id": "terms"}},
}


def _schema(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """A table with no date takes its race's."""
    forms = {}
    for name, table in tables.items():
        refers = {key: other for key, other in _KEYS.items() if key in table and other != name}
        forms[name] = {"file": table, "refers": refers, "time": "date" if "date" in table else None}
    return {"tables": forms}


def formula1(folder: Path, task: str) -> tuple[float, float, float]:
    """The score with each row seeing its past, its CPU seconds, and the score when frozen."""
    names = (*_KEYS.values(), *_EVENTS)
    tables = {name: pd.read_csv(folder / f"{name}.csv", na_values=r"\N") for name in names}
    rows, (horizon, metric) = pd.read_csv(folder / "tasks" / f"{task}.csv"), TASKS[task]
    options = {"table": task, "label": "target", "horizon": horizon, "metric": metric}
    options["problem"] = "regression" if metric == "mae" else "classification"
    started = time.process_time()
    model = stillgraph.fit(schema=_schema(tables | {task: rows}), **options)
    score, seconds = model.evaluation_["test"]["model"][metric], time.process_time() - started

    races = tables["races"].raceId[tables["races"].date < FROZEN_AT]
    tables = {name: t[t.raceId.isin(races)] if "raceId" in t else t for name, t in tables.items()}
    tested = rows.split == "test"
    schema = _schema(tables | {task: rows.assign(target=rows.target.mask(tested))})
    model = stillgraph.fit(schema=schema, **options)
    database, truth = stillgraph.read_graph(schema=schema, like=model), rows.target[tested]
    if metric == "mae":
        return score, seconds, mean_absolute_error(truth, model.predict(database)[tested])
    return score, seconds, roc_auc_score(truth, model.predict_proba(database)[tested, 1])


def dblp(folder: Path) -> tuple[float, float]:
    tables = {name: {"file": folder / f"{name}.csv", **form} for name, form in _DBLP.items()}
    started = time.process_time()
    model = stillgraph.fit(schema={"tables": tables}, label="area")
    return model.evaluation_["test"]["model"]["macro_f1"], time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.databases", description=__doc__)
    parser.add_argument("folder", type=Path, help="which holds formula1/ and dblp/")
    folder = parser.parse_args().folder
    logging.disable(logging.WARNING)
    for task in TASKS:
        score, seconds, frozen = formula1(folder / "formula1", task)
        print(f"{task}: {score:.4f} in {seconds:.0f} CPU s; frozen {frozen:.4f}")
    print("dblp: {:.4f} in {:.0f} CPU s".format(*dblp(folder / "dblp")))


if __name__ == "__main__":
    main()
