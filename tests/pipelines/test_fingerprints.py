"""What a stage's fingerprint follows, and what it does not, without running DVC."""

import ast
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import REPO, export, random_graph, read

from stillgraph import user_code
from stillgraph.cli.stage import write_fingerprints
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments import code, provenance
from stillgraph.experiments.stages import Stage
from stillgraph.files import PACKAGE
from stillgraph.models.catalog import BASELINES, ENCODERS

HOPS = "model=custom model.encoder=mine.Hops"


def names(files):
    return {file.relative_to(PACKAGE).as_posix().removesuffix(".py") for file in files}


def counted(model):
    return names(code.shared_files() | code.model_files(model, (ENCODERS | BASELINES)[model]))


def fingerprint(command, overrides="", others=()):
    file = Path("prints/stage.json").resolve()
    dependencies = [file, *(Path(other).resolve() for other in others)]
    stage = Stage("stage@name", f"cd . && pipelines/stillgraph {command}", dependencies)
    write_fingerprints(Path("prints"), [stage], overrides)
    return read(file)


def own_config(name, text):
    path = Path("conf", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def own_fingerprint(own_files=None):
    return provenance.model_fingerprint(Candidate("mine.Hops", {}, (1.0,), False), own_files)


def test_every_module_in_the_table_exists():
    assert [name for row in code.MODULES.values() for name in row if not code.file_of(name)] == []


def test_the_source_has_no_import_that_the_closure_cannot_see():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            assert not (isinstance(node, ast.ImportFrom) and node.level), file
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "collected":
                assert node.args[0].value.removeprefix("stillgraph.") in code.MODULES["plug_ins"]


@pytest.mark.parametrize("model", ENCODERS | BASELINES)
def test_every_model_follows_the_shared_code_and_no_plumbing(model):
    found = counted(model)
    assert {"seeding", "resources", "evaluation/scoring", "tasks/metrics/ranking"} <= found
    assert "experiments/study/sampling" in found
    unrelated = ("estimators", "experiments/tracking", "data/own", "report", "cli")
    assert not [name for name in found if name.startswith(unrelated)]
    of_links = {name for name in found if name.startswith(("models/links", "data/link_dataset"))}
    assert (
        of_links >= {"models/links/ranker", "data/link_dataset"}
        if model == "links"
        else not of_links
    )


def test_a_model_follows_the_models_that_it_uses_and_no_other():
    assert {"encoders/esn", "encoders/fused", "graph/spectrum"} <= counted("gesn")
    others = ("encoders/gcn", "encoders/pooled_esn", "models/auto", "models/trained")
    assert not [name for name in counted("gesn") if name.startswith(others)]
    assert {"encoders/esn", "encoders/gcn", "encoders/views/families/hops"} <= counted("auto")
    assert {"models/auto/model", "readout/boosting/booster"} <= counted("auto")
    assert {"models/trained/model", "models/trained/modules"} <= counted("gcn")
    assert "encoders/esn" not in counted("gcn") | counted("ugcn")
    assert "models/links/ranker" in names(code.estimator_files()) - names(code.report_files())
    assert PACKAGE / "report/page.html" in code.report_files()


@pytest.mark.parametrize(
    "source",
    [
        "from stillgraph import GraphESN",
        "from stillgraph.encoders import GraphESN",
        "import stillgraph as sg\nBASE = sg.GraphESN",
        "def later():\n    import stillgraph.encoders.esn as esn",
    ],
)
def test_a_users_model_follows_what_it_imports_of_ours(source):
    Path("mine.py").write_text(source)
    found = names(code.files_used_by("mine", [Path("mine.py")]))
    assert {"encoders/esn", "encoders/fused"} <= found
    assert not {"encoders/gcn", "models/links/ranker"} & found


def test_a_users_model_follows_its_files_and_its_libraries(user_module, monkeypatch):
    def after(helpers):
        user_module(helpers, "helpers")
        user_module("import helpers\nclass Hops: ...")
        return own_fingerprint()

    first = after("import yaml")
    assert after("import yaml") == first != after("import yaml  # edited")
    assert user_code.imported_libraries([Path("mine.py"), Path("helpers.py")]) == {"yaml"}
    version = provenance.metadata.version
    monkeypatch.setattr(
        provenance.metadata, "version", lambda name: "99" if name == "PyYAML" else version(name)
    )
    assert after("import yaml") != first


def test_own_files_count_by_content_and_only_for_a_users_model(user_module):
    user_module("class Hops: ...")
    Path("mine/inner").mkdir(parents=True)
    Path("mine/inner/weights.txt").write_text("1")
    shutil.copytree("mine", "copy")
    first = own_fingerprint("mine")
    assert own_fingerprint("copy") == first != own_fingerprint("")
    Path("mine/inner/weights.txt").write_text("20")
    assert own_fingerprint("mine") != first
    with pytest.raises(StillgraphError, match="own_files is absent, which does not exist"):
        own_fingerprint("absent")
    ours = Candidate("gesn", {}, (1.0,), False)
    assert provenance.model_fingerprint(ours, "mine") == provenance.model_fingerprint(ours, None)


def test_only_the_versions_that_compute_rerun_a_search(monkeypatch):
    recorded, first = provenance.versions(), fingerprint("search")
    assert {"numba", "llvmlite", "pandas", "mlflow"} <= recorded.keys()
    source = provenance.source("data", "code")
    monkeypatch.setattr(provenance, "versions", lambda: recorded | {"mlflow": "99"})
    assert (fingerprint("search"), provenance.source("data", "code")) == (first, source)
    monkeypatch.setattr(provenance, "versions", lambda: recorded | {"numba": "99"})
    assert fingerprint("search") != first
    assert provenance.source("data", "code") != source


def test_a_search_follows_its_own_budget_and_not_where_it_runs(tmp_path, monkeypatch):
    def after(quick, paper, more=""):
        budgets = f"{{quick: {{n_trials: {quick}}}, paper: {{n_trials: {paper}}}}}"
        own_config("model/wide.yaml", f"defaults: [gesn, _self_]\nbudgets: {budgets}")
        return fingerprint(f"search model=wide search=quick hydra/launcher=parallel {more}")

    first = after(1, 1)
    assert after(2, 1) != first
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setenv("STILLGRAPH_STORAGE", "journal:///studies.log")
    assert after(1, 2, "threads=7 mlflow_experiment=other") == first


@pytest.mark.parametrize(
    "sweep",
    [
        "model=gesn,wide model.units=8,16",
        "experiment=both",
        "model=wide 'model.radius=interval(1,2)'",
    ],
)
def test_a_sweep_follows_every_file_that_it_chooses(sweep):
    overlay = "# @package _global_\nhydra: {sweeper: {params: {model: 'gesn,wide'}}}"
    own_config("experiment/both.yaml", overlay)
    own_config("model/wide.yaml", "defaults: [gesn, _self_]\nbias: 1.0")
    first = fingerprint(f"run -m {sweep}")
    own_config("model/wide.yaml", "defaults: [gesn, _self_]\nbias: 2.0")
    assert fingerprint(f"run -m {sweep}") != first


def test_an_overlays_sweep_counts():
    def after(values):
        params = f"{{params: {{model.units: '{values}'}}}}"
        Path("extra/experiment").mkdir(parents=True, exist_ok=True)
        text = f"# @package _global_\nhydra: {{sweeper: {params}}}"
        Path("extra/experiment/widths.yaml").write_text(text)
        return fingerprint("run -m experiment=widths --config-dir extra")

    assert after("1,2") != after("1,3")


def test_only_a_stage_that_reads_its_own_data_follows_the_readers():
    readers = code.digest(code.reader_files())
    assert readers in fingerprint("search dataset=cora")["code"]
    assert readers not in fingerprint("search dataset=cora", others=["data/splits/cora"])["code"]
    assert readers in fingerprint("fetch cora")["code"]


def test_fetch_and_split_follow_the_datasets_overrides():
    overrides = "model.units=8 dataset.n_splits=2 dataset.name=other"
    for step, same in (("fetch", True), ("split", False)):
        command = f"{step} digits_knn @prints/dataset.args"
        assert (fingerprint(command) == fingerprint(command, overrides)) == same
    assert Path("prints/dataset.args").read_text() == "dataset.n_splits=2\n"


@pytest.mark.parametrize("command", ["fetch own", "split own", "search dataset=own"])
def test_an_edit_to_the_users_table_counts(command):
    keys = "edges: edges.csv\nnodes: nodes.csv\nlabel: topic"
    own_config("dataset/own.yaml", f"defaults: [files, _self_]\n{keys}")
    graph = random_graph(60)
    graph.y = np.arange(60) % 2
    export(graph, blank=0)
    first = fingerprint(command)
    os.utime("edges.csv", (0, 0))
    assert fingerprint(command) == first
    Path("edges.csv").write_text(Path("edges.csv").read_text().rsplit("\n", 2)[0] + "\n")
    assert fingerprint(command)["data"] != first["data"]
    assert not Path("data/splits").exists()


def test_a_loader_counts_by_what_it_gives(user_module):
    def after(change):
        source = "from torch_geometric.datasets import KarateClub\ndef load():\n"
        user_module(f"{source}    data = KarateClub()[0]\n    {change}\n    return data", "loading")
        return fingerprint("fetch club")

    own_config("dataset/club.yaml", "loader: loading.load")
    assert after("pass") == after("pass  # edited") != after("data.x = 2 * data.x")
    fingerprint("search dataset=club")
    assert Path("prints/stage.imports").read_text() == "--import=loading.load\n"


@pytest.mark.parametrize(
    ("choice", "imports"),
    [
        ("model=gesn", ""),
        (HOPS, "--import=mine.Hops\n"),
        ("model=torch model.module=mine.Hops", "--import=mine.Hops\n"),
        ("model=fixed", "--import=mine.Hops\n"),
    ],
)
def test_evaluate_may_import_what_the_projects_config_names(user_module, choice, imports):
    user_module("class Hops: ...")
    budgets = "budgets: {quick: {space: {encoder: mine.Hops}}}"
    own_config("model/fixed.yaml", f"defaults: [custom, _self_]\n{budgets}")
    fingerprint(f"search {choice}")
    assert Path("prints/stage.imports").read_text() == imports


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("model=hop", "stage stage@name: unknown model 'hop'"),
        ("model=custom", "model.encoder is missing"),
        ("model=custom model.encoder=absent.Hops", "cannot import model.encoder=absent.Hops"),
        ("a='b", "cannot read the overrides"),
        ("--cfg job", "a stage cannot take --cfg"),
        ("hydra.sweeper.storage=postgresql://me:secret@host/db", "holds a password"),
    ],
)
def test_bad_params_are_explained(monkeypatch, overrides, cause):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(StillgraphError, match=cause) as error:
        fingerprint(f"search {overrides}", overrides)
    assert "secret" not in str(error.value)


def test_every_packaged_model_has_a_fingerprint():
    models = {file.stem for file in (REPO / "conf/model").iterdir()} - {"custom", "torch"}
    found = fingerprint(f"run -m model={','.join(models)}")
    assert len(set(found["config"])) == len(models)
