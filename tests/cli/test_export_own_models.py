"""`stillgraph export` for outside encoders and trained networks."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import export, read

from stillgraph import load, load_dataset, read_graph

FILES = "dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.n_splits=2"
RUN = f"run {FILES} dataset.label=topic hydra.run.dir=run"
TABLES = "--edges edges.csv --nodes nodes.csv"
MINE = """
    import numpy as np
    import torch
    from sklearn.base import BaseEstimator, TransformerMixin
    from torch_geometric.nn import SGConv

    from stillgraph import Encoder

    class Plain(TransformerMixin, BaseEstimator):
        def __init__(self, columns=8, scales=np.float32([1, 2])):
            self.columns, self.scales = columns, scales

        def fit(self, data, y=None):
            self.weights_ = np.random.normal(size=(data.num_features, self.columns))
            return self

        def transform(self, data):
            return np.tanh(data.x.numpy() @ self.weights_ / self.scales.sum() ** 2)

    class Own(Plain, Encoder):
        pass

    class Listing(Plain):
        def fit(self, data, y=None):
            self.notes_ = {}
            return super().fit(data)

    class Net(torch.nn.Module):
        def __init__(self, in_channels, out_channels):
            super().__init__()
            self.layer = SGConv(in_channels, out_channels)

        def forward(self, x, edge_index):
            return self.layer(x, edge_index)

    def build(in_channels, out_channels):
        return Net(in_channels, out_channels)
"""


@pytest.fixture(autouse=True)
def files(data_root, user_module):
    export(load_dataset("digits_knn", data_root).subgraph(torch.arange(200)), blank=0.1)
    user_module(MINE, "exported")


def check_against_the_study(cli, flags=""):
    """One more node, which has no edge, makes the model compute its scores again."""
    nodes = pd.read_csv("nodes.csv")
    pd.concat([nodes, nodes[:1].assign(id="new")]).to_csv("more.csv", index=False)
    cli(f"predict model --edges edges.csv --nodes more.csv --embeddings h.csv {flags}")
    then, now = (
        pd.read_csv("run/predictions.csv").query("split == 1"),
        pd.read_csv("predictions.csv"),
    )
    assert now.prediction[then.row].tolist() == [f"topic {code}" for code in then.prediction]
    assert then.prediction.nunique() > 3


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("Plain", "model=custom +model.columns=20 model.encoder"),
        ("Own", "model=custom model.encoder"),
        ("Net", "model=torch model.epochs=5 model.module"),
    ],
)
def test_a_users_class_is_loaded_only_when_the_user_names_it(
    cli, refusal, user_module, name, model
):
    user_module(MINE, module := f"with_{name.lower()}")  # classes outlive their tests
    cli(f"{RUN} {model}={module}.{name}")
    assert "It gives all" in cli(f"export run --split 1 --import {module}.{name}")
    getattr(sys.modules.pop(module), name).__module__ = "forgotten"
    assert f"--import {module}.{name}" in refusal(f"predict model {TABLES}")
    assert module not in sys.modules
    check_against_the_study(cli, f"--import {module}.{name}")


def test_a_trained_network_keeps_its_own_scores_on_a_changed_graph(cli):
    cli(f"{RUN} model=gcn model.units=16 model.epochs=20 model.norm=batch metric=macro_f1")
    assert "It gives all" in cli("export run --split 1")
    check_against_the_study(cli)
    assert cli("verify run").startswith("ok")
    model, result = load("model"), read("run/result.json")
    assert model.val_score_ == pytest.approx(result["scores"]["val"][1][0])
    assert model.val_accuracy_ == pytest.approx(result["accuracy"]["val"][1][0])
    edges = pd.read_csv("edges.csv")
    whole, thinned = (read_graph(e, "nodes.csv", like=model) for e in (edges, edges[::3]))
    with pytest.warns(UserWarning, match="lack neighbours"):
        scores = model.decision_function(thinned)
    assert (scores.argmax(axis=1) != model.decision_function(whole).argmax(axis=1)).mean() > 0.02
    np.testing.assert_allclose(scores, model.encoder_.transform(thinned))


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        ("model=custom model.encoder=exported.Listing", "subclass Encoder from stillgraph"),
        ("model=torch model.epochs=1 model.module=exported.build", "subclass of torch.nn.Module"),
    ],
)
def test_what_cannot_be_saved_is_refused(cli, refusal, model, remedy):
    cli(f"{RUN} {model}")
    assert remedy in refusal("export run --import exported.Listing --import exported.build")
    assert not Path("model").exists()
