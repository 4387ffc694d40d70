"""From a saved folder back to an estimator."""

from pathlib import Path

from safetensors import SafetensorError

from stillgraph.errors import StillgraphError
from stillgraph.estimators import saving
from stillgraph.estimators.graphs import GraphClassifier, GraphRegressor
from stillgraph.estimators.links import LinkPredictor
from stillgraph.estimators.nodes import NodeClassifier, NodeRegressor

AnyEstimator = NodeClassifier | GraphClassifier | NodeRegressor | GraphRegressor


def estimator_for(level: str, problem: str) -> type[AnyEstimator]:
    if problem == "regression":
        return NodeRegressor if level == "node" else GraphRegressor
    return NodeClassifier if level == "node" else GraphClassifier


def load(path: str | Path) -> AnyEstimator | LinkPredictor:
    """Load a saved model. No code in its folder is run.

    Parameters
    ----------
    path : str or Path
        The folder that an estimator's `save`, or `stillgraph fit`, wrote.

    Returns
    -------
    NodeClassifier, GraphClassifier, NodeRegressor, GraphRegressor or LinkPredictor

    Examples
    --------
    >>> from stillgraph import GraphESN, NodeClassifier, load, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> NodeClassifier(GraphESN(64, random_state=0)).fit(data, train=range(1500)).save("model")
    >>> load("model").score(data, nodes=range(1500, 1797)) > 0.8
    True
    """
    try:
        content, arrays = saving.read_model(Path(path))
    except SafetensorError:
        raise _not_whole(path) from None
    try:
        if content["problem"] == LinkPredictor.problem:
            return LinkPredictor._restored(content, arrays)
        model = estimator_for(content["task"], content["problem"])()
        model._restore(content, arrays)
    except saving.UnknownEncoder:
        raise
    except (KeyError, TypeError, ValueError):
        raise _not_whole(path) from None
    saving.warn_if_edited(content["encoder"], model.encoder_)
    return model


def _not_whole(path: str | Path) -> StillgraphError:
    return StillgraphError(f"{path} is not a whole model; {saving.REMEDY}")
