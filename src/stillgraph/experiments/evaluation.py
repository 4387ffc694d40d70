"""Score chosen models on the test rows: the only place in a study that reads a test label."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.data.splits import PARTS
from stillgraph.experiments.measuring import Measured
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
    unpenalised: dict[str, np.ndarray]  # like `accuracy`, at penalty 0; empty if that was not tried
    measures: dict[str, list[float | None]]  # for each split, of the first seed
    mixtures: list[dict[str, Any]]  # likewise, what `auto` chose
    profile: list[dict[str, Any]]  # of the first split's model, if it was measured

    @property
    def metrics(self) -> dict[str, float]:
        test = self.accuracy["test"]
        return {
            "val_accuracy": float(self.accuracy["val"].mean()),
            "test_accuracy": float(test.mean()),
            "test_std": float(test.mean(axis=1).std()),
            "test_std_seeds": float(test.mean(axis=0).std()),
            "seconds": sum(self.seconds.values()),
            **{
                name: float(np.median(known))
                for name, values in self.measures.items()
                if (known := [value for value in values if value is not None])
            },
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
    scores, at_zero = np.empty((2, len(PARTS), *shape))
    penalties, seconds, predictions = np.empty(shape), Counter[str](), {}
    measured: list[Measured] = [{} for _ in splits]
    mixtures: dict[int, dict[str, Any]] = {}
    profile: list[dict[str, Any]] = []

    # The first seed goes first, while the search's embeddings are still at hand.
    for (column, seed), (merged, members) in product(
        enumerate(seeds), _sharing_an_encoder(candidates)
    ):
        chosen, names = [splits[i] for i in members], () if column else settings["measures"]
        fit = fit_candidate(merged, benchmark.dataset, chosen, seed, settings["device"], names)
        seconds.update(fit.seconds)
        mixtures = dict(zip(members, fit.chosen or (), strict=False)) | mixtures
        profile = profile or fit.profile
        for row, i in enumerate(members):
            allowed = np.isin(merged.penalties, candidates[i].penalties)
            best = int(np.where(allowed, fit.val[row], -1).argmax())
            test, predicted = splits[i].test, fit.test_predictions[row]
            hits = (predicted == labels[test, None]).mean(axis=0)
            by_penalty = np.array([fit.train[row], fit.val[row], hits])
            scores[:, i, column], at_zero[:, i, column] = by_penalty[:, best], by_penalty[:, -1]
            penalties[i, column] = merged.penalties[best]
            measured[i] |= fit.measures[row]
            table = np.broadcast_arrays(i, seed, test, labels[test], predicted[:, best])
            predictions[i, seed] = np.column_stack(table)

    majority = [(labels[s.test] == np.bincount(labels[s.train]).argmax()).mean() for s in splits]
    tried_zero = all(0 in candidate.penalties for candidate in candidates)
    return Evaluation(
        seeds=seeds,
        accuracy=dict(zip(PARTS, scores, strict=True)),
        penalties=penalties,
        majority=float(np.mean(majority)),
        predictions=np.vstack([predictions[key] for key in sorted(predictions)]),
        seconds=dict(seconds),
        unpenalised=dict(zip(PARTS, at_zero, strict=True)) if tried_zero else {},
        measures={name: [split.get(name) for split in measured] for name in measured[0]},
        mixtures=[mixtures[i] for i in sorted(mixtures)],
        profile=profile,
    )


def save_evaluation(folder: Path, evaluation: Evaluation, about: dict[str, Any]) -> None:
    """Write `FILES`. metrics.json comes last, so that it vouches for the others."""
    (folder / "metrics.json").unlink(missing_ok=True)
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
        "unpenalised": {part: scores.tolist() for part, scores in evaluation.unpenalised.items()},
        "measures": evaluation.measures,
        "mixtures": evaluation.mixtures,
        "smoothing_profile": evaluation.profile,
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
