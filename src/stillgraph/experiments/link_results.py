"""The files that a result of model=links has beside the usual ones."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stillgraph import migrations
from stillgraph.errors import StillgraphError
from stillgraph.experiments.records import METRICS, Header, LinkResult, load_summary
from stillgraph.files import Json, atomic, load_record, save_record
from stillgraph.tasks.details import Details, mean_scores
from stillgraph.tasks.metrics.links import BATCHED, Contest, batch_average_precision

RESULT, SCORES = FILES = ("links.json", "pairs.csv")
_REMEDY = "run that model again"


def save_details(
    folder: Path, details: dict[tuple[int, int], Details], header: Header, metric: str
) -> None:
    """`details` are by split and seed."""
    tables, by_split = [], dict[int, list[Json]]()
    for (split, seed), own in details.items():
        tables.append(pd.DataFrame({"split": split} | own.rows | {"seed": seed}))
        by_split.setdefault(split, []).append(own.scores)
    with atomic(folder / SCORES) as scratch:
        pd.concat(tables).to_csv(scratch, index=False, lineterminator="\n")
    means = list(map(_mean, by_split.values()))
    save_record(folder / RESULT, "links", LinkResult(**vars(header), metric=metric, splits=means))


def _mean(values: list) -> Any:
    """Of numbers, or of nested dictionaries that have the same keys."""
    if isinstance(values[0], dict):
        return {key: _mean([own[key] for own in values]) for key in values[0]}
    return float(np.mean(values))


def holds_links(folder: Path) -> bool:
    path = folder / RESULT
    return path.is_file() and b'"stillgraph-links/' in path.read_bytes()[:64]


def link_folders(roots: list[Path]) -> list[Path]:
    """Those at or below the roots that hold a link result."""
    folders = (path.parent for root in roots for path in sorted(root.rglob(RESULT)))
    ours = filter(holds_links, folders)
    return list({folder.resolve(): folder for folder in ours}.values())


def read_link_result(folder: Path) -> LinkResult:
    return load_record(folder / RESULT, "links", LinkResult, _REMEDY)


def verify_link_result(folder: Path) -> tuple[int, int]:
    """Compute the scores again from the stored pairs. Returns the numbers of scores and pairs."""
    stored, count = read_link_result(folder), 0
    try:
        table = pd.read_csv(folder / SCORES, engine="pyarrow")  # which reads floats exactly
        table = migrations.link_pairs(table)
        for number, by_part in enumerate(stored.splits):
            for part, by_system in by_part.items():
                rows = table[(table["split"] == number) & (table["part"] == part)]
                for system, stated in by_system.items():
                    found = _mean([_scored(own, system) for _, own in rows.groupby("seed")])
                    found = {name: found[name] for name in found if name in stated}
                    place = f"{folder / RESULT}, {system} on {part} of split {number}"
                    count += _compared(found, stated, place) * (part == "test")
        _compared(_summary(stored), load_summary(folder, _REMEDY).numbers, str(folder / METRICS))
    except StillgraphError:
        raise
    except (OSError, AttributeError, LookupError, TypeError, ValueError):
        raise StillgraphError(
            f"{folder / SCORES} is missing or damaged, or does not fit {RESULT}; {_REMEDY}"
        ) from None
    return count, len(table)


def _scored(rows: pd.DataFrame, system: str) -> dict[str, float]:
    if set(rows["linked"]) != {0, 1}:
        raise ValueError
    linked, scores = rows["linked"].to_numpy(), rows[system].to_numpy(float)
    return Contest(linked, scores).metrics() | {BATCHED: batch_average_precision(linked, scores)}


def _summary(stored: LinkResult) -> dict[str, float]:
    means, metric = mean_scores(stored.splits), stored.metric
    deviation = float(np.std([split["test"]["model"][metric] for split in stored.splits]))
    scores = {f"{part}_score": means[f"{part}_{metric}"] for part in ("val", "test")}
    return means | scores | {"test_std": deviation}


def _compared(found: dict[str, float], stored: dict[str, float], place: str) -> int:
    for name, value in found.items():
        if not math.isclose(value, stored[name], rel_tol=1e-9, abs_tol=1e-12):
            raise StillgraphError(
                f"{place}: {name} is {stored[name]:.6g}, but the stored pairs give {value:.6g}"
            )
    return len(found)
