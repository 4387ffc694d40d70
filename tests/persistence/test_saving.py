import errno
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer
from support import RELEASED, random_graph, read

from stillgraph import (
    GCNRW,
    Encoder,
    GraphClassifier,
    GraphESN,
    MultiResolutionReservoir,
    NodeClassifier,
    PooledESN,
    RandomGCN,
    StillgraphError,
    load,
)
from stillgraph.encoders.reservoirs import DESIGNS
from stillgraph.user_code import find

LABELS = np.arange(30) % 3


def marked(labels, seed=0):
    """A random graph whose nodes' features give their labels away."""
    data = random_graph(len(labels), seed=seed)
    data.x[np.arange(len(labels)), labels] += 8
    return data


DATA, GRAPHS = marked(LABELS), [marked([label] * 30, seed) for seed, label in enumerate(LABELS)]
# Only nodes of one class are linked, since some encoders keep nothing of a node's own features.
CLUSTERS = marked(np.sort(LABELS))
CLUSTERS.edge_index = DATA.edge_index[:, DATA.edge_index[0] // 10 == DATA.edge_index[1] // 10]


def node_model(seed=0, **options):
    return NodeClassifier(GraphESN(np.int64(70), random_state=seed, **options)).fit(DATA, LABELS)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_node_model_comes_back_whole(design):
    model = node_model(np.random.RandomState(0), reservoir=design, bias=0.1)
    model.save("model")
    loaded, other = load("model"), random_graph(seed=1)
    np.testing.assert_array_equal(loaded.encoder_.transform(other), model.encoder_.transform(other))
    np.testing.assert_array_equal(loaded.decision_function(DATA), model.decision_function(DATA))
    np.testing.assert_array_equal(
        loaded.model_.predictor.ridge[1].weights, model.model_.predictor.ridge[1].weights
    )
    assert loaded.score(DATA, LABELS) > 0.9
    assert (
        loaded.model_.predictor.ridge[1]
        .scores(loaded.encoder_.transform(DATA))[:, 0]
        .argmax(axis=1)
        == LABELS
    ).mean() > 0.9
    assert (loaded.penalty_, loaded.sensitivity_) == (model.penalty_, model.sensitivity_)


@pytest.mark.parametrize("names", [[3, 5], ["no", "sí"], [False, True]])
def test_a_graph_model_keeps_its_labels_and_can_be_fitted_again(names):
    graphs, y = [marked([seed % 2] * 30, seed) for seed in range(12)], np.array(names * 6)
    model = GraphClassifier(RandomGCN(8, random_state=0), class_weight={names[0]: 2})
    model.fit(graphs, y).save("model")
    for loaded in (load("model"), load("model").fit(graphs, y)):
        np.testing.assert_array_equal(
            loaded.decision_function(graphs), model.decision_function(graphs)
        )
        assert loaded.predict(graphs).dtype == y.dtype
        assert loaded.predict([marked([0] * 30, 98), marked([1] * 30, 99)]).tolist() == names


def test_a_failed_save_leaves_the_old_model_and_a_good_one_leaves_no_old_weights(monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    node_model(0).save("model")
    Path("model/notes.txt").write_text("mine")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(OSError, match="No space"):
            node_model(1).save("model")
    assert load("model").encoder.random_state == 0
    node_model(2).save("model")
    node_model(2).save("fresh")
    assert {path.name for path in Path("model").iterdir()} == {
        "notes.txt",
        *(path.name for path in Path("fresh").iterdir()),
    }


def test_other_programs_files_are_not_replaced():
    Path("model.json").write_text("{}")
    for target, cause in ((".", "another program's"), ("model.json", "is a file")):
        with pytest.raises(StillgraphError, match=cause):
            node_model().save(target)
    assert Path("model.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("model.json", lambda b: b[:99], "model.json is damaged"),
        (
            "model.json",
            lambda b: b.replace(b'"radius": 0.9', b'"radius": 0.8'),
            "damaged or was edited",
        ),
        ("model.json", lambda b: b.replace(b"model/4", b"model/5"), "a newer stillgraph; upgrade"),
        ("model.json", None, "not a model's folder"),
        ("*.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "missing or damaged"),
        ("*.safetensors", None, "missing or damaged"),
    ],
)
def test_damage_is_named(pattern, change, cause):
    node_model().save("model")
    assert json.loads(Path("model/model.json").read_text())["format"] == "stillgraph-model/4"
    (file,) = Path("model").glob(pattern)
    if change:
        file.write_bytes(change(file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(StillgraphError, match=cause):
        load("model")


@pytest.mark.parametrize(
    "encoder",
    [
        GraphESN(70, layers=2, direction="both", hops=1, scaling="standard", ensemble=2),
        GCNRW(16, scaling="unit"),
        PooledESN(4, layers=2, reservoir="ring", scaling="standard"),
        MultiResolutionReservoir(4, ensemble=2),
    ],
)
def test_every_encoder_comes_back(encoder):
    nodes = encoder.level == "node"
    data, labels = (CLUSTERS, np.sort(LABELS)) if nodes else (GRAPHS, LABELS)
    model = (NodeClassifier if nodes else GraphClassifier)(encoder).fit(data, labels)
    model.save("model")
    loaded = load("model")
    np.testing.assert_array_equal(loaded.encoder_.transform(data), model.encoder_.transform(data))
    np.testing.assert_array_equal(loaded.predict(data), model.predict(data))
    assert loaded.score(data, labels) > 0.9


@pytest.mark.parametrize("pickled", [False, True])
def test_models_of_the_first_release_open(pickled):
    expected = read(RELEASED / "expected.json")
    nodes, graphs = load(RELEASED / "node_model"), load(RELEASED / "graph_model")
    if pickled:
        nodes, graphs = pickle.loads((RELEASED / "models.pickle").read_bytes())
    states = nodes.encoder_.transform(random_graph(seed=1))
    np.testing.assert_allclose(states[:3], expected["node_states"], atol=1e-6)
    assert nodes.predict(random_graph()).tolist() == expected["node_labels"]
    scores = graphs.decision_function([random_graph(seed=seed) for seed in range(12)])
    np.testing.assert_allclose(scores, expected["graph_scores"], atol=1e-4)


class Projection(Encoder):
    def __init__(self, columns=8):
        self.columns = columns

    def fit(self, data, y=None):
        self.weights_ = np.random.default_rng().normal(size=(data.num_features, self.columns))
        self.offset_ = 2
        return self

    def transform(self, data):
        return data.x.numpy() @ self.weights_ + self.offset_


def test_a_users_encoder_comes_back_only_if_it_is_imported(monkeypatch):
    NodeClassifier(Projection(12)).fit(DATA, LABELS).save("model")
    loaded = load("model")
    assert (loaded.encoder_.columns, loaded.encoder_.offset_) == (12, 2)
    assert loaded.score(marked(LABELS, seed=1), LABELS) > 0.9
    monkeypatch.setattr(Projection, "__module__", "elsewhere")
    with pytest.raises(StillgraphError, match=r"encoder .*Projection; import it"):
        load("model")


def test_encoders_that_cannot_be_saved_or_used_say_why():
    model = NodeClassifier(FunctionTransformer(lambda data: data.x)).fit(DATA, LABELS)
    assert model.score(DATA, LABELS) > 0.9
    with pytest.raises(StillgraphError, match="subclass Encoder, or use pickle"):
        model.save("model")
    model = NodeClassifier(Projection()).fit(DATA, LABELS)
    model.encoder_.notes_ = {}
    with pytest.raises(StillgraphError, match=r"Projection\.notes_ is neither"):
        model.save("model")
    model.encoder_.hidden = np.ones(3)
    with pytest.raises(StillgraphError, match=r"Projection\.hidden would not be saved"):
        model.save("model")
    with pytest.raises(StillgraphError, match='set level = "graph" in its class'):
        GraphClassifier(Projection()).fit([DATA, DATA], [0, 1])
    with pytest.raises(StillgraphError, match="must give 30 rows of finite numbers"):
        NodeClassifier(FunctionTransformer(lambda data: data.x[1:])).fit(DATA, LABELS)
    assert not Path("model").exists()


def test_a_model_loads_with_the_present_class_of_a_module_that_was_imported_again(user_module):
    source = """
    import numpy as np
    from sklearn.base import BaseEstimator, TransformerMixin
    from stillgraph import Encoder

    class Same({}):
        def fit(self, data, y=None):
            return self

        def transform(self, data):
            return np.asarray(data.x)
    """
    data, kept = random_graph(), []
    for bases in ("Encoder", "TransformerMixin, BaseEstimator", "Encoder"):
        user_module(source.format(bases), "again")
        kept.append(find("again.Same", "encoder"))
        NodeClassifier(kept[-1]()).fit(data, np.arange(30) % 2).save("model")
        assert type(load("model").encoder_) is kept[-1]
