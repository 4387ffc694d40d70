"""From a saved folder back to an estimator."""

from pathlib import Path

from stillgraph.estimators.forecasts import Forecaster
from stillgraph.estimators.graphs import GraphClassifier, GraphRegressor
from stillgraph.estimators.links import LinkPredictor
from stillgraph.estimators.nodes import NodeClassifier, NodeRegressor
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.loading import load_model

AnyEstimator = (
    NodeClassifier | GraphClassifier | NodeRegressor | GraphRegressor | LinkPredictor | Forecaster
)


def estimator_of(model: FittedModel) -> AnyEstimator:
    if model.level == LinkPredictor.level:
        return LinkPredictor.of(model)
    if model.level == Forecaster.level:
        return Forecaster.of(model)
    if model.problem == "regression":
        return (GraphRegressor if model.level == "graph" else NodeRegressor).of(model)
    return (GraphClassifier if model.level == "graph" else NodeClassifier).of(model)


def load(path: str | Path, *, allow_edited_source: bool = False) -> AnyEstimator:
    """Load a saved model. No code in its folder is run.

    Parameters
    ----------
    path : str or Path
        The folder that an estimator's `save`, or `stillgraph fit`, wrote.
    allow_edited_source : bool, default False
        Load a model although the source of your own encoder or network has changed since it was
        saved. Its predictions are right only if that code still computes the same.

    Returns
    -------
    NodeClassifier, GraphClassifier, NodeRegressor, GraphRegressor, LinkPredictor or Forecaster

    Examples
    --------
    >>> from stillgraph import GraphESN, NodeClassifier, load, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> NodeClassifier(GraphESN(64, random_state=0)).fit(data, train=range(1500)).save("model")
    >>> load("model").score(data, nodes=range(1500, 1797)) > 0.8
    True
    """
    return estimator_of(load_model(Path(path), allow_edited_source=allow_edited_source))
