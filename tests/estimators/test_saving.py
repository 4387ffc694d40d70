import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, random_graph, read

from stillgraph import (
    GCNRW,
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
from stillgraph.estimators import saving

DATA, LABELS = random_graph(), np.arange(30) % 3


def node_model(seed=0, **options):
    return NodeClassifier(GraphESN(np.int64(70), random_state=seed, **options)).fit(DATA, LABELS)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_node_model_comes_back_whole(design):
    model = node_model(np.random.RandomState(0), reservoir=design, bias=0.1)
    model.save("model")
    loaded, other = load("model"), random_graph(seed=1)
    np.testing.assert_array_equal(loaded.encoder_.transform(other), model.encoder_.transform(other))
    np.testing.assert_array_equal(loaded.decision_function(DATA), model.decision_function(DATA))
    np.testing.assert_array_equal(loaded._path.weights, model._path.weights)
    assert (loaded.penalty_, loaded.sensitivity_) == (model.penalty_, model.sensitivity_)


@pytest.mark.parametrize("names", [[3, 5], ["no", "sí"], [False, True]])
def test_a_graph_model_keeps_its_labels_and_can_be_fitted_again(names):
    graphs, y = [random_graph(seed=seed) for seed in range(12)], np.array(names * 6)
    model = GraphClassifier(RandomGCN(8, random_state=0), class_weight={names[0]: 2})
    model.fit(graphs, y).save("model")
    for loaded in (load("model"), load("model").fit(graphs, y)):
        np.testing.assert_array_equal(
            loaded.decision_function(graphs), model.decision_function(graphs)
        )
        assert loaded.predict(graphs).dtype == y.dtype


def test_a_failed_save_leaves_the_old_model_and_a_good_one_leaves_no_old_weights(monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    node_model(0).save("model")
    Path("model/notes.txt").write_text("mine")
    with monkeypatch.context() as patch:
        patch.setattr(saving, "write_json", full_disk)
        with pytest.raises(OSError, match="No space"):
            node_model(1).save("model")
    assert load("model").encoder.random_state == 0
    node_model(2).save("model")
    assert sorted(path.suffix for path in Path("model").iterdir()) == [
        "",
        ".json",
        ".safetensors",
        ".txt",
    ]


def test_other_programs_files_are_not_replaced():
    Path("model.json").write_text("{}")
    for target, cause in ((".", "another program's"), ("model.json", "is a file")):
        with pytest.raises(StillgraphError, match=cause):
            node_model().save(target)
    assert Path("model.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("*.json", lambda b: b[:99], "model.json is damaged"),
        (
            "*.json",
            lambda b: b.replace(b'"radius": 0.9', b'"radius": 0.8'),
            "damaged or was edited",
        ),
        ("*.json", lambda b: b.replace(b"model/1", b"model/2"), "a newer stillgraph; upgrade"),
        ("*.json", None, "not a model's folder"),
        ("*.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "missing or damaged"),
        ("*.safetensors", None, "missing or damaged"),
    ],
)
def test_damage_is_named(pattern, change, cause):
    node_model().save("model")
    assert json.loads(Path("model/model.json").read_text())["format"] == "stillgraph-model/1"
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
        GCNRW(4, scaling="unit"),
        PooledESN(4, layers=2, reservoir="ring", scaling="standard"),
        MultiResolutionReservoir(4, ensemble=2),
    ],
)
def test_every_encoder_comes_back(encoder):
    nodes = encoder._task == "node"
    data = DATA if nodes else [random_graph(seed=seed) for seed in range(30)]
    model = (NodeClassifier if nodes else GraphClassifier)(encoder).fit(data, LABELS)
    model.save("model")
    loaded = load("model")
    np.testing.assert_array_equal(loaded.encoder_.transform(data), model.encoder_.transform(data))
    np.testing.assert_array_equal(loaded.predict(data), model.predict(data))


@pytest.mark.parametrize("pickled", [False, True])
def test_models_of_the_first_release_open(pickled):
    expected = read(RELEASED / "expected.json")
    nodes, graphs = load(RELEASED / "node_model"), load(RELEASED / "graph_model")
    if pickled:
        nodes, graphs = pickle.loads((RELEASED / "models.pickle").read_bytes())
    states = nodes.encoder_.transform(random_graph(seed=1))
    np.testing.assert_allclose(states[:3], expected["node_states"], atol=1e-6)
    assert nodes.predict(DATA).tolist() == expected["node_labels"]
    scores = graphs.decision_function([random_graph(seed=seed) for seed in range(12)])
    np.testing.assert_allclose(scores, expected["graph_scores"], atol=1e-4)
