"""What is predicted, and how it is scored."""

from stillgraph.tasks.base import Task
from stillgraph.tasks.classification import Classification
from stillgraph.tasks.forecast import Forecast
from stillgraph.tasks.links import LinkPrediction
from stillgraph.tasks.multilabel import Multilabel
from stillgraph.tasks.regression import Regression

# The values of `problem`.
TASKS: dict[str, type[Task]] = {
    task.problem: task
    for task in (Classification, Regression, Multilabel, LinkPrediction, Forecast)
}
