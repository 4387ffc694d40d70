"""The time that a served model's handler takes for a new row, a new event and a new rating."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import stillgraph
from benchmarks import events as shop
from benchmarks import ratings
from stillgraph.serving.pyfunc import ServedModel

_REQUESTS = 200
_ITEMS = 2000

Requests = Iterator[dict[str, Any]]


def answers(seed: int, kind: str, events: int) -> dict[str, Any]:
    """The first request sorts the fitted events, and is not among the others."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fit, requests = KINDS[kind]
        fit(folder, seed, events).save(folder / "model")
        served, seconds = ServedModel(str(folder / "model")), []
        for request in requests(folder, np.random.default_rng(seed)):
            started = time.perf_counter()
            served.predict(request)
            seconds.append(time.perf_counter() - started)
    median, slow = 1000 * np.quantile(seconds[1:], [0.5, 0.9])
    laps = {"first": seconds[0], "others": sum(seconds[1:])}
    return {"laps": laps, "median_ms": median, "p90_ms": slow}


def _fit_database(folder: Path, seed: int, events: int) -> Any:
    shop.write_database(folder, seed, events)
    schema = folder / "schema.yaml"
    return stillgraph.fit(schema=schema, table="questions", label="buys", horizon="30d")


def _new_rows(folder: Path, rng: np.random.Generator) -> Requests:
    """A purchase, and a question about its customer on the next day."""
    for bought in _later_rows(folder / "purchases.parquet", "at", rng):
        asked = {"customer": bought["customer"], "at": _next_day(bought["at"])}
        yield {"new_rows": {"purchases": [bought], "questions": [asked]}}


def _fit_stream(folder: Path, seed: int, events: int) -> Any:
    """A hundred messages a sender on average, mostly to a few favourites. Some nodes are hubs."""
    rng, nodes = np.random.default_rng(seed), events // 100
    eagerness = rng.lognormal(0, 1, nodes)
    senders = rng.choice(nodes, events, p=eagerness / eagerness.sum())
    favourites = (senders + rng.geometric(0.2, events)) % nodes
    hubs = (nodes * rng.random(events) ** 3).astype(int)
    messages = {
        "from": senders,
        "to": np.where(rng.random(events) < 0.7, favourites, hubs),
        "time": pd.Timestamp("2023-01-01") + pd.to_timedelta(60 * np.arange(events), "s"),
        "size": rng.lognormal(3, 1, events),
    }
    return _fit_links(folder, pd.DataFrame(messages).query("`from` != to"))


def _fit_ratings(folder: Path, seed: int, events: int) -> Any:
    return _fit_links(folder, ratings.generated(seed, events, _ITEMS))


def _fit_links(folder: Path, edges: pd.DataFrame) -> Any:
    edges.to_parquet(folder / "edges.parquet", index=False)
    graph = stillgraph.read_graph(folder / "edges.parquet", problem="links")
    return stillgraph.LinkPredictor().fit(graph)


def _new_events(folder: Path, rng: np.random.Generator) -> Requests:
    """An event, and ten pairs of its source to score."""
    rows = _later_rows(folder / "edges.parquet", "time", rng)
    source, target = list(rows[0])[:2]
    for event in rows:
        others = rng.choice([row[target] for row in rows], 11).tolist()
        pairs = [{source: event[source], target: other} for other in others[1:]]
        yield {"new_edges": [event | {target: others[0]}], "pairs": pairs}


def _later_rows(path: Path, time_column: str, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Random rows of the table, so that busy owners come often, dated after its last one."""
    table = pd.read_parquet(path)
    later = str(table[time_column].max() + pd.Timedelta(hours=1))
    return (
        table.sample(1 + _REQUESTS, random_state=rng)
        .assign(**{time_column: later})
        .to_dict("records")
    )


def _next_day(moment: str) -> str:
    return str(pd.Timestamp(moment).date() + pd.Timedelta(days=1))


KINDS = {
    "row": (_fit_database, _new_rows),
    "event": (_fit_stream, _new_events),
    "rating": (_fit_ratings, _new_events),
}
