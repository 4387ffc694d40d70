"""What is predicted, and how it is scored."""

from stillgraph.choices import PROBLEMS
from stillgraph.tasks.base import Task
from stillgraph.tasks.classification import Classification
from stillgraph.tasks.forecast import Forecast
from stillgraph.tasks.links import LinkPrediction
from stillgraph.tasks.multilabel import Multilabel
from stillgraph.tasks.regression import Regression

# The values of `problem`.
TASKS: dict[str, type[Task]] = dict(
    zip(PROBLEMS, (Classification, Regression, Multilabel, LinkPrediction, Forecast), strict=True)
)
