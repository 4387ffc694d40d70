"""The search of `stillgraph fit`, as a function."""

from typing import Any

from stillgraph.data.own.schema import with_schema
from stillgraph.data.own.sources import Source
from stillgraph.estimators.loading import AnyEstimator, estimator_of
from stillgraph.tuning.job import read_job


def fit(
    edges: Source = None, nodes: Source = None, *, graphs: Source = None, **options: Any
) -> AnyEstimator:
    """Choose a model, test it on held-out rows and refit it on every label, as `stillgraph fit`.

    Nothing is saved, and nothing goes to MLflow.

    Parameters
    ----------
    edges, nodes, graphs
        Files, data frames or a graph, as for `read_graph`.
    **options
        Those of `read_graph`, such as `label` and `schema`; `split_column`, `time_column`,
        `group_column`, `edge_time_column` and `random_split`, which choose the held-out rows;
        and `model`, `budget`, `metric`, `class_weight`, `threshold`, `positive`, `inductive` and
        `seed`. Each means what the command's flag of that name does.
        `problem="links"` gives a `LinkPredictor`, and takes `split_per_source`.
        `problem="forecast"` gives a `Forecaster`, for `horizon` steps.

    Returns
    -------
    estimator
        It is fitted, and its `evaluation_` holds the test scores. One for a database, or for
        nodes with times, takes what `read_graph(..., like=model)` gives.

    Examples
    --------
    >>> from stillgraph import fit, read_graph
    >>> nodes = {"id": range(60), "size": range(60), "kind": ["small"] * 30 + ["large"] * 30}
    >>> edges = {"source": range(59), "target": range(1, 60)}
    >>> model = fit(edges, nodes, label="kind", model="gesn", budget=1)
    >>> model.evaluation_["test"]["model"]["accuracy"] > 0.8
    True
    >>> model.predict(read_graph(edges, nodes, like=model))[[0, 59]].tolist()
    ['small', 'large']
    """
    given = with_schema({"edges": edges, "nodes": nodes, "graphs": graphs} | options)
    job = read_job(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given)
    return estimator_of(job.run())
