"""A scored run's folder."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.evaluation.scoring import ByPart, Evaluation
from stillgraph.experiments import link_results
from stillgraph.files import Json, atomic, write_json
from stillgraph.tasks.links import LINKS

FILES = ("metrics.json", "result.json", "predictions.csv")


def files_of(problem: str) -> tuple[str, ...]:
    return FILES + link_results.FILES * (problem == LINKS)


def save_evaluation(folder: Path, evaluation: Evaluation, about: Json) -> None:
    """metrics.json comes last, so that its presence shows the other files to be whole."""
    (folder / "metrics.json").unlink(missing_ok=True)
    if evaluation.details:
        link_results.save_details(
            folder, evaluation.details, about | {"metric": evaluation.metric.name}
        )
    elif link_results.holds_links(folder):  # they describe the result that is being replaced
        for file in link_results.FILES:
            (folder / file).unlink(missing_ok=True)
    predictions = evaluation.predictions
    # The shortest text of a float32 is read back as another float64.
    predictions = predictions.astype(dict.fromkeys(predictions.select_dtypes("float32"), float))
    with atomic(folder / "predictions.csv") as scratch:
        predictions.to_csv(scratch, index=False, lineterminator="\n")
    name = evaluation.metric.name
    details = {
        "seeds": evaluation.seeds,
        "metric": name,
        "metrics": evaluation.metrics,
        "baseline_score": evaluation.baselines[name],
        "seconds": evaluation.seconds,
        "scores": _lists(evaluation.scores),
        "penalties": evaluation.penalties.tolist(),
        "unpenalised": _lists(evaluation.unpenalised),
        "measures": evaluation.measures,
        "mixtures": evaluation.mixtures,
        "smoothing_profile": evaluation.profile,
        "predictions_sha256": [
            [checksum(rows[rows["seed"] == seed]) for seed in evaluation.seeds]
            for _, rows in predictions.groupby("split")
        ],
    }
    if "accuracy" in evaluation.by_metric:
        details["majority_accuracy"] = evaluation.baselines["accuracy"]
        details["accuracy"] = _lists(evaluation.by_metric["accuracy"])
    write_json(folder / "result.json", "result", about | details)
    write_json(folder / "metrics.json", "metrics", evaluation.metrics | {"metric": name})


def checksum(predictions: pd.DataFrame) -> str:
    """A hash of the column names and the numbers, however a file spells them."""
    values = predictions.to_numpy("<f8")
    values = np.where(np.isnan(values), np.nan, values)  # a NaN has many bit patterns
    return hashlib.sha256(json.dumps(list(predictions)).encode() + values.tobytes()).hexdigest()


def _lists(by_part: ByPart) -> Json:
    return {part: scores.tolist() for part, scores in by_part.items()}
