import numpy as np
import pytest

from stillgraph.data.splits import Split
from stillgraph.evaluation.trial import run_trial
from stillgraph.models.base import Fit, Model
from stillgraph.tasks import Classification, Multilabel, Regression

FLAGS = np.arange(16.0).reshape(8, 2) // 3 % 2


class Spy(Model):
    def fit(self, inputs, targets, splits, task):
        self.targets = targets
        return Fit([], {})


@pytest.mark.parametrize(
    ("task", "labels"),
    [(Classification(2), np.arange(8) % 2), (Regression(2), FLAGS), (Multilabel(2), FLAGS)],
)
def test_a_model_sees_no_label_that_only_test_rows_have(task, labels):
    spy, splits = Spy(), [Split(*map(np.array, ([0, 1], [2], [3, 6]))), Split(np.array([4, 5]))]
    run_trial(spy, None, labels, splits, task)
    assert np.flatnonzero(np.isnan(spy.targets).all(axis=1)).tolist() == [3, 6, 7]
    assert not np.isnan(spy.targets[[0, 1, 2, 4, 5]]).any()
