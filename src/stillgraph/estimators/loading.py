"""From a saved folder back to an estimator."""

from pathlib import Path

from safetensors import SafetensorError

from stillgraph.addresses import MissingPassword
from stillgraph.errors import StillgraphError
from stillgraph.estimators.graphs import GraphClassifier, GraphRegressor
from stillgraph.estimators.links import LinkPredictor
from stillgraph.estimators.nodes import NodeClassifier, NodeRegressor
from stillgraph.persistence import saving

AnyEstimator = NodeClassifier | GraphClassifier | NodeRegressor | GraphRegressor


def estimator_for(level: str, problem: str) -> type[AnyEstimator]:
    if problem == "regression":
        return NodeRegressor if level == "node" else GraphRegressor
    return NodeClassifier if level == "node" else GraphClassifier


def load(path: str | Path, *, allow_edited_source: bool = False) -> AnyEstimator | LinkPredictor:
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
        if not allow_edited_source:
            saving.check_source(content["encoder"])
        model = estimator_for(content["task"], content["problem"])()
        model._restore(content, arrays)
    except (saving.UnknownEncoder, saving.EditedSource, MissingPassword):
        raise
    except (KeyError, TypeError, ValueError):
        raise _not_whole(path) from None
    return model


def _not_whole(path: str | Path) -> StillgraphError:
    return StillgraphError(f"{path} is not a whole model; {saving.REMEDY}")
