"""The folder of a `run` with model=links: writing it, finding it, and checking it."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.links import SYSTEMS, Assessment, Scored
from stillgraph.files import Json, atomic, read_json, write_json
from stillgraph.outputs import check_replaceable

RESULT, SCORES, METRICS = FILES = ("links.json", "pairs.csv", "metrics.json")
_REMEDY = "run that model again"


def flat_metrics(by_part: Json) -> dict[str, float]:
    """Names such as `test_mrr` and `val_mrr` for the model, and `adamic_adar_mrr` on test."""
    named = {part: by_system["model"] for part, by_system in by_part.items()}
    named |= {system: own for system, own in by_part["test"].items() if system != "model"}
    return {f"{name}_{metric}": v for name, own in named.items() for metric, v in own.items()}


def summary(by_split: list[Json], metric: str) -> dict[str, float]:
    """The means over splits, and the deviation of the test score."""
    table = pd.DataFrame(map(flat_metrics, by_split))
    scores = {f"{part}_score": table[f"{part}_{metric}"].mean() for part in ("val", "test")}
    scores["test_std"] = table[f"test_{metric}"].std(ddof=0)
    return {name: float(value) for name, value in (table.mean().to_dict() | scores).items()}


def save_link_result(folder: Path, found: list[Assessment], about: Json) -> dict[str, float]:
    """Write `FILES`, and return the summary. metrics.json comes last, to vouch for the others."""
    check_replaceable(folder, FILES)
    (folder / METRICS).unlink(missing_ok=True)
    tables = [
        _table(scored, split=number, part=part)
        for number, assessment in enumerate(found)
        for part, scored in assessment.parts.items()
    ]
    with atomic(folder / SCORES) as scratch:
        pd.concat(tables).to_csv(scratch, index=False, lineterminator="\n")
    by_split = [assessment.metrics() for assessment in found]
    metrics = summary(by_split, about["metric"]) | {"seconds": float(np.mean(about["seconds"]))}
    write_json(folder / RESULT, "links", about | {"splits": by_split})
    write_json(folder / METRICS, "metrics", metrics | {"metric": about["metric"]})
    return metrics


def _table(scored: Scored, **first: object) -> pd.DataFrame:
    ends = {"source": scored.pairs[0], "target": scored.pairs[1], "linked": scored.linked * 1}
    return pd.DataFrame(first | ends | dict(zip(SYSTEMS, scored.scores.T, strict=True)))


def link_folders(roots: list[Path]) -> list[Path]:
    """Those at or below the roots that hold a link result."""
    paths = (path for root in roots for path in sorted(root.rglob(RESULT)) if path.is_file())
    ours = (path.parent for path in paths if b'"stillgraph-links/' in path.read_bytes()[:64])
    return list({folder.resolve(): folder for folder in ours}.values())


def read_link_result(folder: Path) -> Json:
    return read_json(folder / RESULT, "links", _REMEDY, ("dataset", "metric", "splits", "config"))


def verify_link_result(folder: Path) -> tuple[int, int]:
    """Compute the scores again from the stored pairs. Returns the numbers of scores and pairs."""
    stored, count = read_link_result(folder), 0
    try:
        table = pd.read_csv(folder / SCORES, engine="pyarrow")  # which reads floats exactly
        for number, by_part in enumerate(stored["splits"]):
            for part, by_system in by_part.items():
                rows = table[(table["split"] == number) & (table["part"] == part)]
                for system, metrics in _scored(rows).metrics().items():
                    place = f"{folder / RESULT}, {system} on {part} of split {number}"
                    count += _compared(metrics, by_system[system], place) * (part == "test")
        recorded = read_json(folder / METRICS, "metrics", _REMEDY)
        _compared(summary(stored["splits"], stored["metric"]), recorded, str(folder / METRICS))
    except StillgraphError:
        raise
    except (OSError, AttributeError, LookupError, TypeError, ValueError):
        raise StillgraphError(
            f"{folder / SCORES} is missing or damaged, or does not fit {RESULT}; {_REMEDY}"
        ) from None
    return count, len(table)


def _scored(rows: pd.DataFrame) -> Scored:
    if set(rows["linked"]) != {0, 1}:
        raise ValueError
    pairs, linked = rows[["source", "target"]].to_numpy().T, rows["linked"].to_numpy() == 1
    return Scored(pairs, linked, rows[list(SYSTEMS)].to_numpy(float))


def _compared(found: dict[str, float], stored: Json, place: str) -> int:
    for name, value in found.items():
        if not math.isclose(value, stored[name], rel_tol=1e-9, abs_tol=1e-12):
            raise StillgraphError(
                f"{place}: {name} is {stored[name]:.6g}, but the stored pairs give {value:.6g}"
            )
    return len(found)
