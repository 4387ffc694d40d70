import json
import shutil
from pathlib import Path

import pytest
from support import composed

from stillgraph import load_dataset
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.experiments.settings import Settings
from stillgraph.files import conf_dir

KARATE = "loader: torch_geometric.datasets.KarateClub\nn_splits: 2\n"
NARROW = "defaults: [gesn, _self_]\nname: narrow\nunits: 8\n"


def write(files, folder="conf"):
    for name, text in files.items():
        path = Path(folder, f"{name}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def result(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_own_files_reach_a_worker_in_another_process(cli, user_module):
    user_module("""
        from torch_geometric.datasets import FakeDataset

        def load(size):
            return FakeDataset(avg_num_nodes=size, num_classes=2)
    """)
    budget = "budgets: {tiny: {n_trials: 1, space: {radius: 'choice(0.5, 2)'}}}"
    search = "# @package _global_\ndefaults: [quick, _self_]\nsearch: {budget: tiny}\nmeasures: []"
    club = "loader: mine.load\noptions: {size: 60}\nn_splits: 2"
    write({"dataset/club": club, "model/narrow": NARROW + budget, "search/tiny": search})
    cli(
        "search dataset=club model=narrow search=tiny hydra.sweep.dir=out hydra.job.chdir=true "
        "hydra/launcher=parallel hydra.launcher.n_jobs=2"
    )
    found = result("out")
    assert (found["dataset"], found["model"]) == ("club", "narrow")
    assert found["config"]["model"]["units"] == 8


def test_an_experiment_with_a_loader_is_named_after_it(cli):
    experiment = """# @package _global_
defaults: [{override /dataset: pyg}, {override /model: narrow}]
dataset: {loader: torch_geometric.datasets.FakeDataset, n_splits: 2, problem: classification}"""
    write({"experiment/fake": experiment, "model/narrow": NARROW})
    printed = cli("run experiment=fake +dataset.options.avg_num_nodes=90 hydra.run.dir=out")
    assert result("out")["dataset"] == "FakeDataset-avg_num_nodes_90"
    assert "no splits of its own, so stratified splits are drawn" in printed


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (KARATE + "options: {rate: 1e-3, day: 2020-01-01}", "club"),
        ("defaults: [pyg, _self_]\n" + KARATE, "club"),
        ("defaults: [files]\nedges: edges.csv", "club"),
        ("defaults: [base, _self_]\noptions: {b: 3}", "club"),
        ("defaults: [/dataset/cora@_here_, _self_]\ncounts: {nodes: 1}", "cora"),
        ("defaults: [_self_, proteins]\ntitle: lost\nn_splits: 3", "proteins"),
    ],
)
def test_datasets_are_read_as_hydra_composes_them(text, name):
    write({"dataset/club": text, "dataset/base": KARATE + "options: {a: 1, b: 2}"})
    spec = find_spec("club")
    assert spec == spec.from_dict(
        Settings.from_config(composed("run", "dataset=club", "model=auto"))["dataset"]
    )
    assert spec.name == name


def test_fetch_split_and_load_dataset_see_the_folder(cli):
    write({"dataset/club": KARATE})
    assert "club: 34 nodes, 156 edges" in cli("fetch club")
    assert "club: 2 stratified splits" in cli("split dataset=club")
    assert load_dataset("club").test_mask.shape == (34, 2)


def test_an_edited_copy_takes_the_place_of_a_packaged_file(caplog):
    shutil.copytree(conf_dir(), "conf")
    gesn = Path("conf/model/gesn.yaml").read_text().replace("iterations: 30", "iterations: 7")
    write({"model/gesn": gesn, "dataset/cora": KARATE})
    config = composed("run")
    assert (config.model.iterations, config.dataset.reader) == (7, "pyg")
    assert find_spec("cora").reader == "pyg"
    assert caplog.text.count("is used in place of the packaged file") == 2


def test_another_projects_folder_changes_nothing(caplog):
    lines = [("run", "hydra/launcher=joblib"), ("search",)]
    before = [composed(*line) for line in lines]
    names = "config run schema gesn_schema hydra/launcher/joblib dataset/cora model/gesn"
    write(dict.fromkeys(names.split(), "name: theirs\nlr: 0.1") | {"dataset/broken": "a: ["})
    for line, old in zip(lines, before, strict=True):
        new = composed(*line)
        assert (new.dataset, new.model) == (old.dataset, old.model)
        assert new.hydra.launcher == old.hydra.launcher
    assert find_spec("cora").reader == "planetoid"
    assert "cora.yaml is not used: it has the name of a packaged file" in caplog.text


def test_config_dir_comes_before_the_folder(cli):
    write({"model/narrow": NARROW, "dataset/club": KARATE})
    write({"model/narrow": NARROW.replace("8", "9")}, "other")
    printed = cli("run model=narrow dataset=club --config-dir other --cfg job")
    assert "\n  units: 9\n" in printed
    assert "KarateClub" in printed


@pytest.mark.parametrize("command", ["run", "search", "fetch"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: [club\ntask: node", "club.yaml is not valid YAML"),
        ("- a list", "club.yaml holds no keys"),
        ("defaults: [kora]", "lists 'kora' in `defaults`"),
        ("defaults: [club]", "extends itself"),
    ],
)
def test_a_faulty_dataset_gets_one_line(refusal, command, text, message):
    write({"dataset/club": text})
    assert message in refusal(f"{command} dataset=club")


@pytest.mark.parametrize("command", ["run", "search", "fetch"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KARATE + "tsak: node", "tsak"),
        (KARATE + "published: {GCN: {score: 1}}", "dataset.published.GCN.source"),
        ("reader: files", "dataset.task"),
    ],
)
def test_an_unknown_or_missing_key_is_named(refusal, command, text, message):
    write({"dataset/club": text})
    assert message in refusal(f"{command} dataset=club")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("units: 1\nunits: 2", "duplicate key units"),
        (NARROW + "unist: 3", "unist"),
        ("name: narrow", "model.encoder"),
        ("defaults: [narrow]", "extends itself"),
        ("defaults: [gesm]", "gesm"),
        ("defaults: gesn", "not a list"),
    ],
)
def test_a_faulty_model_gets_one_line(refusal, text, message):
    write({"model/narrow": text})
    assert message in refusal("run model=narrow")
