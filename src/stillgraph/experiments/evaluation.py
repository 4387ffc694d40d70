"""Score chosen models on the test rows: the only place that reads a test label."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.data.store import Benchmark
from stillgraph.experiments.settings import Candidate, Settings
from stillgraph.experiments.trial import fit_candidate
from stillgraph.files import atomic, write_json
from stillgraph.readout.ridge import check_penalties

FILES = ("metrics.json", "result.json", "predictions.csv")


@dataclass(frozen=True)
class Evaluation:
    seeds: list[int]
    accuracy: dict[str, np.ndarray]  # train, val and test, each [splits, seeds]
    penalties: np.ndarray  # [splits, seeds]
    majority: float  # the test accuracy of always answering the commonest training class
    predictions: np.ndarray  # rows of split, seed, row, label, prediction
    seconds: dict[str, float]

    @property
    def metrics(self) -> dict[str, float]:
        test = self.accuracy["test"]
        return {
            "val_accuracy": float(self.accuracy["val"].mean()),
            "test_accuracy": float(test.mean()),
            "test_std": float(test.mean(axis=1).std()),
            "test_std_seeds": float(test.mean(axis=0).std()),
            "seconds": sum(self.seconds.values()),
        }

    def __str__(self) -> str:
        metrics, (splits, seeds) = self.metrics, self.penalties.shape
        return (
            f"test {100 * metrics['test_accuracy']:.1f} ± {100 * metrics['test_std']:.1f} %, "
            f"validation {100 * metrics['val_accuracy']:.1f} % "
            f"({splits} split{'s' * (splits > 1)}, {seeds} seed{'s' * (seeds > 1)}, "
            f"{metrics['seconds']:.1f} s)"
        )


def evaluate(settings: Settings, benchmark: Benchmark, candidates: list[Candidate]) -> Evaluation:
    """Fit `candidates[i]` on split i with every seed; validation picks among its penalties."""
    labels, splits = benchmark.dataset.labels, benchmark.splits
    seeds = [settings["seed"] + i for i in range(settings["n_seeds"])]
    shape = (len(splits), len(seeds))
    accuracy = {part: np.empty(shape) for part in ("train", "val", "test")}
    penalties, seconds, predictions = np.empty(shape), Counter[str](), {}

    for merged, members in _sharing_an_encoder(candidates):
        for column, seed in enumerate(seeds):
            chosen = [splits[i] for i in members]
            fit = fit_candidate(merged, benchmark.dataset, chosen, seed, settings["device"])
            seconds.update(fit.seconds)
            for row, i in enumerate(members):
                allowed = np.isin(merged.penalties, candidates[i].penalties)
                best = int(np.where(allowed, fit.val[row], -1).argmax())
                test, predicted = splits[i].test, fit.test_predictions[row][:, best]
                penalties[i, column] = merged.penalties[best]
                accuracy["train"][i, column] = fit.train[row, best]
                accuracy["val"][i, column] = fit.val[row, best]
                accuracy["test"][i, column] = (predicted == labels[test]).mean()
                table = np.broadcast_arrays(i, seed, test, labels[test], predicted)
                predictions[i, seed] = np.column_stack(table)

    majority = [(labels[s.test] == np.bincount(labels[s.train]).argmax()).mean() for s in splits]
    stacked = np.vstack([predictions[key] for key in sorted(predictions)])
    return Evaluation(seeds, accuracy, penalties, float(np.mean(majority)), stacked, dict(seconds))


def save_evaluation(folder: Path, evaluation: Evaluation, about: dict[str, Any]) -> None:
    """Write `FILES`. metrics.json comes last, so that it vouches for the others."""
    with atomic(folder / "predictions.csv") as scratch:
        header = "split,seed,row,label,prediction"
        np.savetxt(scratch, evaluation.predictions, "%d", ",", header=header, comments="")
    details = {
        "seeds": evaluation.seeds,
        "metrics": evaluation.metrics,
        "majority_accuracy": evaluation.majority,
        "seconds": evaluation.seconds,
        "accuracy": {part: scores.tolist() for part, scores in evaluation.accuracy.items()},
        "penalties": evaluation.penalties.tolist(),
    }
    write_json(folder / "result.json", "result", about | details)
    write_json(folder / "metrics.json", "metrics", evaluation.metrics)


def _sharing_an_encoder(candidates: list[Candidate]) -> list[tuple[Candidate, list[int]]]:
    """Group the splits that one embedding serves, each group with all its members' penalties."""
    groups: dict[str, list[int]] = {}
    for i, candidate in enumerate(candidates):
        key = repr((candidate.encoder, sorted(candidate.params.items()), candidate.per_sample))
        groups.setdefault(key, []).append(i)
    merged = []
    for members in groups.values():
        penalties = check_penalties([p for i in members for p in candidates[i].penalties])
        merged.append((replace(candidates[members[0]], penalties=penalties), members))
    return merged
