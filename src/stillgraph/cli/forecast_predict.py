"""`stillgraph predict`, for a forecaster."""

import argparse

from stillgraph.data.own.writing import write_table
from stillgraph.errors import StillgraphError
from stillgraph.persistence.forecast_model import ForecastModel

_OF_OTHER_MODELS = ("graphs", "dataset", "embeddings", "explain", "top", "sources", "pairs")


def predict_forecast(given: argparse.Namespace, model: ForecastModel) -> None:
    for name in _OF_OTHER_MODELS:
        if getattr(given, name) is not None:
            raise StillgraphError(f"{given.model} forecasts a series; leave out --{name}")
    if given.undirected and not model.encoding.options.undirected:
        raise StillgraphError("the model reads edges as it was fitted; leave out --undirected")
    table = model.forecast(model.read(given.edges, given.nodes), given.ids, given.coverage)
    write_table(table, given.out, digits=15)  # a value may have a large offset
    first, last = table["time"].iloc[[0, -1]]
    period = f"for {first}" if first == last else f"from {first} to {last}"
    print(f"{len(table):,} forecasts {period} -> {given.out}")
