"""A stored config is data: it runs no code that the user has not named."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support import TINY, artifacts, mlflow_runs, read

from stillgraph.data.benchmarks import store
from stillgraph.errors import StillgraphError
from stillgraph.experiments.stored import Gate

MARKED = """
    open("imported", "w").close()

    from torch_geometric.datasets import KarateClub

    from stillgraph import Encoder

    def load():
        return KarateClub()[0]

    class Same(Encoder):
        def fit(self, data, y=None):
            return self

        def transform(self, data):
            return data.x.numpy()
"""
SEARCH = "search hydra.sweeper.n_trials=1 hydra.sweep.dir=out measures=[]"
PLANETOID = "torch_geometric.datasets.Planetoid"


def edit(path, change):
    content = read(path)
    change(content)
    Path(path).write_text(json.dumps(content))


def pyg(data_dir="data", **keys):
    dataset = {"name": "a", "task": "node", "reader": "pyg", "loader": PLANETOID, "options": {}}
    return {"dataset": dataset | keys, "data_dir": data_dir}


def test_no_command_imports_what_the_user_has_not_named(cli, refusal, user_module):
    user_module(MARKED, "gated")
    own = "dataset=pyg dataset.loader=gated.load model=custom model.encoder=gated.Same"
    cli(f"{SEARCH} {own} dataset.n_splits=2")
    flags = "--import gated.load --import gated.Same"
    cli(f"export out {flags}")
    reruns = [f"rerun {mlflow_runs(kind)[0].info.run_id}" for kind in ("study", "trial")]
    Path("imported").unlink()
    del sys.modules["gated"]
    Path("none").touch()
    for line in ("evaluate out", "evaluate out @none", "export out", *reruns):
        assert flags in refusal(line)
        assert "with --import gated.Same;" in refusal(line, "--import=gated.load")
    assert "--import gated.load" in refusal("predict model --dataset out")
    assert cli("verify out").startswith("partly")
    assert not Path("imported").exists()

    Path("flags").write_text("--import=gated.load\n--import=gated.Same\n")
    cli("evaluate out @flags")
    assert Path("imported").exists()
    assert cli("verify out --import gated.load").startswith("ok")
    for line in (*reruns, "predict model --dataset out"):
        cli(f"{line} {flags}")


@pytest.mark.parametrize(
    "named", [{"encoder": "gated.Same"}, {"encoder": "torch", "params": {"module": "gated.Same"}}]
)
def test_one_choice_or_a_recorded_config_cannot_name_code(cli, refusal, user_module, named):
    user_module(MARKED, "gated")
    cli(f"{SEARCH} {TINY}")
    for file in ("out/selection.json", "out/result.json"):
        edit(file, lambda stored: stored["choices"][-1]["candidate"].update(named))
    trial = mlflow_runs("trial")[0]
    config = yaml.safe_load((path := artifacts(trial) / "config.yaml").read_text())
    config["model"] = {"name": "own", "encoder": named["encoder"]} | named.get("params", {})
    path.write_text(yaml.safe_dump(config))
    for line in ("evaluate out", "export out", f"rerun {trial.info.run_id}"):
        assert "--import gated.Same" in refusal(line)
    Path("out/selection.json").unlink()
    assert "--import gated.Same" in refusal("export out")
    assert not Path("imported").exists()


def test_a_dataset_of_pyg_needs_no_flag_unless_it_chooses_its_folder(cli, refusal):
    club = "torch_geometric.datasets.KarateClub"
    cli(f"{SEARCH} dataset=pyg dataset.loader={club} model.units=8 data_dir=far")
    shutil.move("far", "near")
    assert "--data-dir" in refusal("evaluate out")
    assert cli("verify out").startswith("partly")
    assert not Path("far").exists()
    cli("evaluate out --data-dir near")
    assert "It gives all" in cli("export out --data-dir near")
    edit("out/selection.json", lambda stored: stored["config"].update(data_dir="data"))
    cli("evaluate out")


@pytest.mark.parametrize(
    "options",
    [{"root": "out"}, {"raw_dir": "a"}, {"name": "../out"}, {"name": ".."}, {"a": [{"b": "/c"}]}],
)
def test_an_option_cannot_choose_where_pyg_reads(options):
    with pytest.raises(StillgraphError, match=f"--import {PLANETOID}"):
        Gate(data_dir=Path("data")).admit_data(pyg(options=options))
    Gate([PLANETOID]).admit_data(pyg(options=options))
    Gate().admit_data(pyg(options={"name": "Cora", "max_path_length": 2}))


@pytest.mark.parametrize("name", ["../out", "/out", "..", "", "a\\b", "C:a"])
def test_a_dataset_name_is_a_plain_folder_name(name):
    with pytest.raises(StillgraphError, match="no plain folder name"):
        Gate([PLANETOID]).admit_data(pyg(name=name))


def test_only_a_source_of_a_local_config_is_downloaded(cli, refusal, monkeypatch):
    def download(address, *_):
        raise StillgraphError(f"asked for {address}")

    cli(f"{SEARCH} {TINY} search.evaluate=false")
    monkeypatch.setattr(store, "download", download)
    monkeypatch.delenv("STILLGRAPH_MIRROR")
    sources = {"far": {"url": "elsewhere", "files": {"a.zip": None}}}
    edit("out/selection.json", lambda stored: stored["config"]["dataset"].update(sources=sources))
    for line in ("evaluate out", "export out"):
        assert "it is not downloaded" in refusal(line)
    Path("conf/dataset").mkdir(parents=True)
    Path("conf/dataset/own.yaml").write_text(yaml.safe_dump({"sources": sources}))
    assert "asked for elsewhere/a.zip" in refusal("evaluate out")
