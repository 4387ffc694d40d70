import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from stillgraph.readout.trees import Trees


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_arrays_predict_as_scikit_learn_does(classes):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(9000, 5)).round(1).astype(np.float32)
    y = x[:400, 0] * x[:400, 1] + x[:400, 2]
    if classes:
        y = np.digitize(y, np.linspace(0, 1, classes - 1))
        model = HistGradientBoostingClassifier(max_iter=20).fit(x[:400], y)
        expected = model.predict_proba(x)
    else:
        model = HistGradientBoostingRegressor(max_iter=20).fit(x[:400], y)
        expected = model.predict(x)[:, None]
    np.testing.assert_allclose(Trees(**vars(Trees.of(model))).predict(x), expected, atol=1e-12)
