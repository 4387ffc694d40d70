"""A scored run's folder."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.scoring import ByPart, Evaluation
from stillgraph.experiments import link_results
from stillgraph.experiments.records import (
    METRICS,
    PREDICTIONS,
    RESULT,
    Header,
    Scores,
    Step,
    StoredResult,
    Summary,
    save_summary,
)
from stillgraph.files import atomic, save_record
from stillgraph.measures.eigenvalues import UNITS, design_eigenvalues
from stillgraph.tasks.links import LINKS
from stillgraph.user_functions import is_function

log = logging.getLogger(__name__)

FILES = (METRICS, RESULT, PREDICTIONS)


def files_of(problem: str) -> tuple[str, ...]:
    return FILES + link_results.FILES * (problem == LINKS)


def save_evaluation(folder: Path, evaluation: Evaluation, header: Header) -> None:
    """metrics.json comes last, so that its presence shows the other files to be whole."""
    (folder / METRICS).unlink(missing_ok=True)
    if evaluation.details:
        link_results.save_details(folder, evaluation.details, header, evaluation.metric.name)
    elif link_results.holds_links(folder):  # they describe the result that is being replaced
        for file in link_results.FILES:
            (folder / file).unlink(missing_ok=True)
    predictions = evaluation.predictions
    # The shortest text of a float32 is read back as another float64.
    predictions = predictions.astype(dict.fromkeys(predictions.select_dtypes("float32"), float))
    with atomic(folder / PREDICTIONS) as scratch:
        predictions.to_csv(scratch, index=False, lineterminator="\n")
    name, accuracy = evaluation.metric.name, evaluation.by_metric.get("accuracy")
    result = StoredResult(
        **vars(header),
        seeds=evaluation.seeds,
        metric=name,
        metrics=evaluation.metrics,
        baseline_score=evaluation.baselines[name],
        seconds=dict(evaluation.seconds),
        scores=_lists(evaluation.scores),
        penalties=evaluation.penalties.tolist(),
        unpenalised=_lists(evaluation.unpenalised),
        measures=evaluation.measures,
        mixtures=evaluation.mixtures,
        smoothing_profile=[Step(**step) for step in evaluation.profile],
        predictions_sha256=[
            [checksum(rows[rows["seed"] == seed]) for seed in evaluation.seeds]
            for _, rows in predictions.groupby("split")
        ],
        positive=evaluation.positive,
        majority_accuracy=evaluation.baselines.get("accuracy"),
        accuracy=_lists(accuracy) if accuracy else None,
        n_features=evaluation.n_features,
        eigenvalues=_eigenvalues(header.reservoir.split("+")) or None,
    )
    save_record(folder / RESULT, "result", result)
    save_summary(folder, Summary(result.metrics, name))


def checksum(predictions: pd.DataFrame) -> str:
    """A hash of the column names and the numbers, however a file spells them."""
    values = predictions.to_numpy("<f8")
    values = np.where(np.isnan(values), np.nan, values)  # a NaN has many bit patterns
    return hashlib.sha256(json.dumps(list(predictions)).encode() + values.tobytes()).hexdigest()


def _eigenvalues(designs: list[str]) -> dict[str, list[tuple[float, float]]]:
    """Of the user's own designs, which a report could not draw without running their code."""
    found = {}
    for design in filter(is_function, designs):
        try:
            found[design] = design_eigenvalues(design)
        except StillgraphError as error:
            log.warning("The report will lack the eigenvalues at %d units: %s", UNITS, error)
    return found


def _lists(by_part: ByPart) -> Scores:
    return {part: scores.tolist() for part, scores in by_part.items()}
