"""`stillgraph fit` on a generated database of customers and their purchases, as a real process."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.large import command

_DAYS, _WINDOW = 720, 30
_SCHEMA = """
tables:
  customers: {file: customers.parquet, key: id}
  products: {file: products.parquet, key: id}
  purchases: {file: purchases.parquet, time: at, refers: {customer: customers, product: products}}
  questions: {file: questions.parquet, time: at, refers: {customer: customers}}
"""


def write_database(folder: Path, seed: int, events: int) -> None:
    """Fifty purchases a customer, who is asked about twice: will they buy in the next 30 days?"""
    rng, customers, products = np.random.default_rng(seed), events // 50, events // 1000
    start, eagerness = pd.Timestamp("2023-01-01"), rng.lognormal(0, 1, customers)
    buyers = rng.choice(customers, events, p=eagerness / eagerness.sum())
    days = rng.random(events) * rng.uniform(200, 3 * _DAYS, customers).clip(max=_DAYS)[buyers]
    asked = np.tile(np.arange(customers), 2)
    when = rng.integers(60, _DAYS - _WINDOW, len(asked))
    bought, begins = np.sort(buyers * 1e3 + days), asked * 1e3 + when
    tables = {
        "customers": {"id": np.arange(customers), "age": rng.integers(18, 80, customers)},
        "products": {"id": np.arange(products), "price": rng.lognormal(3, 1, products)},
        "purchases": {
            "customer": buyers,
            "product": (products * rng.random(events) ** 3).astype(int),
            "at": start + pd.to_timedelta((days * 86_400).astype(int), "s"),
            "amount": rng.lognormal(3, 1, events).astype(np.float32),
            "channel": pd.Categorical.from_codes(
                rng.integers(0, 3, events), ["app", "shop", "web"]
            ),
        },
        "questions": {
            "customer": asked,
            "at": start + pd.to_timedelta(when, "D"),
            "buys": (bought.searchsorted(begins + _WINDOW) > bought.searchsorted(begins)) * 1,
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")
    (folder / "schema.yaml").write_text(_SCHEMA)


def fit(seed: int, events: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_database, folder, seed, events).result()
        flags = (
            f"--table questions --label buys --horizon {_WINDOW}d --metric roc_auc --seed {seed}"
        )
        seconds, peak = command(folder, f"fit --schema schema.yaml {flags}")
        evaluation = json.loads((folder / "model" / "evaluation.json").read_text())
    test = evaluation["test"]["model"]["roc_auc"]
    return {"laps": {"fit": seconds}, "peak_gib": peak, "test": test}
