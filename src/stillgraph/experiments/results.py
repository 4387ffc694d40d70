"""A scored run's folder."""

from pathlib import Path

from stillgraph.evaluation.scoring import ByPart, Evaluation
from stillgraph.files import Json, atomic, write_json

FILES = ("metrics.json", "result.json", "predictions.csv")


def save_evaluation(folder: Path, evaluation: Evaluation, about: Json) -> None:
    """Write `FILES`. metrics.json comes last, so that its presence shows the others to be whole."""
    (folder / "metrics.json").unlink(missing_ok=True)
    with atomic(folder / "predictions.csv") as scratch:
        evaluation.predictions.to_csv(scratch, index=False, lineterminator="\n")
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
    }
    if "accuracy" in evaluation.by_metric:
        details["majority_accuracy"] = evaluation.baselines["accuracy"]
        details["accuracy"] = _lists(evaluation.by_metric["accuracy"])
    write_json(folder / "result.json", "result", about | details)
    write_json(folder / "metrics.json", "metrics", evaluation.metrics | {"metric": name})


def _lists(by_part: ByPart) -> Json:
    return {part: scores.tolist() for part, scores in by_part.items()}
