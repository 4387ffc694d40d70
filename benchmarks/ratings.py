"""`stillgraph fit` and `predict` on generated ratings with times, as real processes."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.large import command

_GENRES, _DAYS = 50, 3650


def generated(seed: int, ratings: int, items: int) -> pd.DataFrame:
    """A hundred ratings a user on average, most of them in the user's three genres, which also
    get more stars. A few users rate thousands of items, and a few items get most of the ratings."""
    rng, users, draws = np.random.default_rng(seed), ratings // 100, 2 * ratings
    eagerness = rng.lognormal(0, 1, users)
    raters = rng.choice(users, draws, p=eagerness / eagerness.sum())
    loyal = rng.random(draws) < 0.6
    favourites = rng.integers(_GENRES, size=(users, 3))[raters, rng.integers(3, size=draws)]
    genres = np.where(loyal, favourites, rng.integers(_GENRES, size=draws))
    rated = (items // _GENRES * rng.random(draws) ** 3).astype(int) * _GENRES + genres
    kept = rng.permutation(np.unique(raters * items + rated, return_index=True)[1])[:ratings]
    days = rng.uniform(0, _DAYS, users)[raters[kept]] + rng.exponential(100, len(kept))
    stars = (3 + loyal[kept] + rng.standard_normal(len(kept))).round().clip(1, 5)
    return pd.DataFrame(
        {
            "user": raters[kept],
            "item": rated[kept],
            "rating": stars,
            "time": pd.Timestamp("2010-01-01") + pd.to_timedelta((days * 86_400).astype(int), "s"),
        }
    )


def write_ratings(folder: Path, seed: int, ratings: int, items: int) -> None:
    generated(seed, ratings, items).to_parquet(folder / "ratings.parquet")


def top_ten(seed: int, ratings: int, items: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder, edges = Path(name), "--edges ratings.parquet"
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_ratings, folder, seed, ratings, items).result()
        fit = command(folder, f"fit --problem links {edges} --seed {seed}")
        predict = command(folder, f"predict model {edges} --top 10 --out top.parquet")
        evaluation = json.loads((folder / "model" / "evaluation.json").read_text())
        saved = sum(path.stat().st_size for path in (folder / "model").rglob("*"))
        recommended = len(pd.read_parquet(folder / "top.parquet"))
    return {
        "laps": {"fit": fit[0], "predict": predict[0]},
        "peak_gib": max(fit[1], predict[1]),
        "test": evaluation["test"]["model"]["ndcg_at_10"],
        "saved_mb": saved / 1e6,
        "recommended": recommended,
    }
