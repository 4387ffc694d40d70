import ast
import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from mlflow import MlflowClient
from mlflow.models import Model
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from served import Served, accounts, body, check_same, split_off
from servers import answers, free_port, kill_tree, wait_for
from support import mlflow_runs, random_graph, shell

from stillgraph import (
    GraphClassifier,
    GraphESN,
    GraphRegressor,
    LinkPredictor,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    load,
    read_graph,
)

NODES, EDGES = accounts()
LABELS = np.random.default_rng(0).integers(0, 2, (60, 2))


def small_model():
    return NodeClassifier(GraphESN(8)).fit(random_graph(60), LABELS[:, 0])


@pytest.mark.parametrize(
    "fit",
    [
        small_model,
        lambda: NodeClassifier(GraphESN(8)).fit(read_graph(EDGES, NODES)),
        lambda: NodeClassifier(GraphESN(8)).fit(random_graph(60), LABELS),
        lambda: NodeRegressor(GraphESN(8)).fit(random_graph(60), LABELS * 1.5),
        lambda: GraphRegressor(RandomGCN(4)).fit(
            [random_graph(seed=i) for i in range(9)], range(9)
        ),
        lambda: GraphClassifier(RandomGCN(4)).fit([random_graph()] * 10, [True, False] * 5),
    ],
)
def test_the_example_is_answered_with_the_columns_of_the_signature(fit):
    (model := fit()).save("model")
    served, described = Served("model"), Model.load("model")
    example = json.loads(Path("model/serving_input_example.json").read_text())["inputs"]
    assert example == served.model.input_example
    assert set(example) <= set(described.signature.inputs.input_names())
    answer = served.ask(
        None if model.model_.problem == "multilabel" else {"coverage": 0.5}, **example
    )
    declared = dict(zip(described.signature.outputs.input_names(), described.signature.outputs))  # noqa: B905
    assert set(answer) - {"notes"} == set(declared) - {"notes", "cause", "reasons"}
    kinds = {"string": "O", "double": "f", "long": "i", "boolean": "b"}
    for name, column in answer.items():
        assert column.to_numpy().dtype.kind == kinds[declared[name].type.name]


@pytest.mark.parametrize("links", [False, True])
def test_the_example_names_no_real_node(links):
    data = read_graph(EDGES[["payer", "payee"]], NODES, **({"problem": "links"} if links else {}))
    (LinkPredictor(rounds=2) if links else NodeClassifier(GraphESN(8))).fit(data).save("model")
    for name in ("serving_input_example.json", "input_example.json", "MLmodel"):
        assert not re.search(r'"a\d+"', Path("model", name).read_text())
    served = Served("model")
    assert served.ask(**served.model.input_example).notna().all(axis=None)


def test_the_requirements_pin_all_that_the_shipped_code_imports_and_not_stillgraph():
    small_model().save("model")
    pins = [Requirement(line) for line in Path("model/requirements.txt").read_text().split()]
    assert all(pin.specifier.contains(metadata.version(pin.name)) for pin in pins)
    assert not any("+" in str(pin) or not pin.specifier for pin in pins)
    with zipfile.ZipFile("model/code/stillgraph.zip") as archive:
        nodes = [n for name in archive.namelist() for n in ast.walk(ast.parse(archive.read(name)))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    outside = {name.split(".")[0] for name in modules} - {"stillgraph", *sys.stdlib_module_names}
    names = {"sklearn": "scikit-learn", "yaml": "pyyaml"}
    needed = {canonicalize_name(names.get(name, name)) for name in outside - {"rdkit"}}
    assert needed == {pin.name for pin in pins}


def test_the_shipped_code_has_every_module_of_its_own_that_it_imports():
    small_model().save("model")
    with zipfile.ZipFile("model/code/stillgraph.zip") as archive:
        files = archive.namelist()
        sources = [Path("model/code/stillgraph_model_loader.py").read_bytes()]
        sources += map(archive.read, files)
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    shipped = {name[:-3].removesuffix("/__init__").replace("/", ".") for name in files}
    assert {name for name in imported if name.startswith("stillgraph")} <= shipped
    assert b"from stillgraph.serving.pyfunc import" in sources[0]


@pytest.mark.slow
def test_the_shipped_loops_run_without_a_folder_for_numbas_cache():
    small_model().save("model")
    script = """
import numpy as np
from stillgraph.encoders.fused import tanh_in_place
from stillgraph.readout import tree_loops

assert ".zip" in tree_loops.__file__
tanh_in_place(np.ones(3, np.float32))
bins = np.zeros((1, 1), np.uint8)
tree_loops.find_bins(np.ones((1, 1)), np.full((1, tree_loops.MOST_BINS), np.inf), bins)
"""
    Path("file").touch()  # not even root can make a folder in it
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(Path("file").absolute()))
    archive = Path("model/code/stillgraph.zip").absolute()
    shell([sys.executable, "-c", script], PYTHONPATH=str(archive), **nowhere)


@pytest.mark.slow
def test_only_saving_loads_mlflow_which_stays_quiet_and_takes_none_of_the_users_project():
    script = """
import os, sys
import numpy as np
from stillgraph import GraphESN, NodeClassifier
from support import random_graph

model = NodeClassifier(GraphESN(8)).fit(random_graph(60), np.arange(60) % 2)
assert "mlflow" not in sys.modules

def watch(event, arguments):
    installer = event == "subprocess.Popen" and {"pip", "uv", sys.executable} & set(arguments[1])
    if installer or event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)

sys.addaudithook(watch)
model.save("model")
assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
"""
    Path("uv.lock").touch()
    Path("pyproject.toml").touch()
    before = set(Path().iterdir())
    environment = {key: value for key, value in os.environ.items() if "MLFLOW" not in key}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert set(Path().iterdir()) - before == {Path("model")}
    assert not Path("model/uv.lock").exists()


def test_load_runs_no_code_of_the_folder_and_saving_keeps_the_users_files():
    Path("model").mkdir()
    Path("model/requirements.txt").write_text("mine")
    for _ in range(2):
        with pytest.warns(UserWarning, match="already has requirements.txt, which"):
            small_model().save("model")
    assert Path("model/requirements.txt").read_text() == "mine"
    for file in Path("model/code").iterdir():
        file.write_text("raise SystemExit")
    before = list(sys.path)
    assert load("model").classes_.tolist() == [0, 1]
    assert sys.path == before


def test_the_users_file_is_not_taken_for_the_example():
    Path("model").mkdir()
    Path("model/input_example.json").write_text("mine")
    with pytest.warns(UserWarning, match="already has input_example.json, which"):
        small_model().save("model")
    assert Served("model").model.input_example is None


def test_a_server_imports_the_users_encoder_when_told_to(user_module, monkeypatch):
    user_module(
        """
        from stillgraph import Encoder

        class Own(Encoder):
            def transform(self, data):
                return data.x.numpy()

            def fit(self, data, y=None):
                return self
        """,
        "served_encoder",
    )
    monkeypatch.syspath_prepend(".")
    NodeClassifier(__import__("served_encoder").Own()).fit(random_graph(60), LABELS[:, 0]).save("m")
    del sys.modules["served_encoder"]
    monkeypatch.setenv("STILLGRAPH_IMPORT", "served_encoder.Own")
    served = Served("m")
    assert "served_encoder" in sys.modules
    assert len(served.ask(**served.model.input_example)) == 1


@pytest.mark.slow
def test_a_real_server_without_stillgraph_serves_a_fit_from_the_registry(cli, tmp_path):
    old, new = split_off(NODES, EDGES, 2)
    for name, table in zip(
        ["nodes", "edges", "all_nodes", "all_edges"], [*old, NODES, EDGES], strict=True
    ):
        table.to_csv(f"{name}.csv", index=False)
    cli("fit --nodes nodes.csv --edges edges.csv --model gesn --inductive --budget 0.5")
    cli("predict model --nodes all_nodes.csv --edges all_edges.csv --coverage 0.9")
    expected = pd.read_csv("predictions.csv", keep_default_na=False)[-2:]
    store, (run,) = f"sqlite:///{Path('mlflow.db').resolve()}", mlflow_runs("fit")
    client = MlflowClient(store)
    client.create_registered_model("risk")
    client.create_model_version("risk", f"runs:/{run.info.run_id}/model", run.info.run_id)

    # It borrows this environment's dependencies, but not the editable link to the checkout.
    venv.create(home := tmp_path / "venv")
    packages = sysconfig.get_path("purelib", "venv", {"base": home})
    Path(packages, "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    (home / "bin/uvicorn").write_text(f'#!/bin/sh\nexec {home}/bin/python -m uvicorn "$@"\n')
    (home / "bin/uvicorn").chmod(0o755)
    settings = {"MLFLOW_TRACKING_URI": store, "MLFLOW_DISABLE_TELEMETRY": "true", "PYTHONPATH": ""}
    settings |= {"MLFLOW_MODEL_CATALOG_URI": "", "PATH": f"{home}/bin:{os.environ['PATH']}"}
    python, port = home / "bin/python", free_port()
    absent = subprocess.run([python, "-c", "import stillgraph.files"], env=os.environ | settings)
    assert absent.returncode
    command = f"-m mlflow models serve -m models:/risk/1 --env-manager local --port {port}"
    server = subprocess.Popen([python, *command.split()], env=os.environ | settings)
    address = f"http://127.0.0.1:{port}"

    def post(text):
        headers = {"Content-Type": "application/json"}
        return requests.post(f"{address}/invocations", text, headers=headers, timeout=60)

    try:
        wait_for(lambda: server.poll() is not None or answers(address))
        for text, cause in [
            ("{", "valid JSON"),
            (body({"new_edges": new[1]}), "is no key of the table 'nodes'"),
            (body({"nodes": "nodes.csv", "edges": "edges.csv"}), "is no table"),
        ]:
            refused = post(text)
            assert (refused.status_code, cause in refused.json()["message"]) == (400, True)
        answer = post(body({"new_nodes": new[0], "new_edges": new[1]}, {"coverage": 0.9}))
        check_same(pd.DataFrame(answer.json()["predictions"]), expected, 1e-4)
        assert post(Path("model/serving_input_example.json").read_text()).ok
    finally:
        kill_tree(server)
