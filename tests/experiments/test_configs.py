import re
from pathlib import Path

import pytest
from support import composed

from stillgraph.data.conf_folder import dataset_names
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study.space import Confirm, build_space
from stillgraph.files import conf_dir

MODELS = {
    "node": ["gesn", "baseline", "deep_gesn", "gcn_rw", "auto", "hop_means"],
    "graph": ["ugcn", "pooled_gesn", "fdgnn", "ring_reservoir", "mrgnn", "auto"],
}
USUAL = {"node": "digits_knn", "graph": "digits_pixels"}
# Each comes with the keys that it needs.
OTHERS = dict.fromkeys(["mlp", "gcn", "sage", "gat", "gin", "label_propagation", "boosting"], "")
OTHERS["links"] = "dataset=digits_knn"
OTHERS["dyngesn"] = "dataset=chickenpox"
OTHERS["custom"] = "model.encoder=stillgraph.GraphESN"
OTHERS["torch"] = "model.module=torch_geometric.nn.GCN +model.hidden_channels=8 +model.num_layers=1"


def options(group):
    return sorted(path.stem for path in (conf_dir() / group).glob("*.yaml"))


def test_every_model_is_listed_here():
    assert sorted({*MODELS["node"], *MODELS["graph"], *OTHERS}) == options("model")


@pytest.mark.parametrize("model", OTHERS)
@pytest.mark.slow
def test_the_budgets_of_baselines_give_valid_trials(model):
    for budget in options("search"):
        arguments = [f"model={model}", f"search={budget}", *OTHERS[model].split()]
        space = build_space(composed("search", *arguments), arguments)
        settings = Settings.from_config(composed("search", *space.overrides(space.extremes()[-1])))
        assert settings["model"]["name"] == model


@pytest.mark.parametrize(("task", "model"), [(t, m) for t in MODELS for m in MODELS[t]])
def test_every_budget_gives_valid_trials(task, model):
    for budget in options("search"):
        arguments = [f"dataset={USUAL[task]}", f"model={model}", f"search={budget}"]
        space = build_space(composed("search", *arguments), arguments).for_size(10**6)
        settings = Settings.from_config(composed("search", *space.overrides(space.extremes()[-1])))
        assert settings.candidate.per_sample == (task == "node" and model != "auto")
        assert settings["search"]["protocol"] == "strict"


@pytest.mark.parametrize("group", ["model", "search", "readout"])
def test_no_range_is_keyed_on_a_dataset(group):
    for name in options(group):
        keys = re.findall(r"(\w+):", (conf_dir() / group / f"{name}.yaml").read_text())
        assert not {*keys} & {*dataset_names()}


@pytest.mark.parametrize(("task", "model"), [("node", "gesn"), ("graph", "ugcn")])
@pytest.mark.parametrize("budget", ["quick", "standard"])
def test_a_users_encoder_gets_the_widths_and_the_readout_of_ours(task, model, budget):
    def treatment(*chosen):
        arguments = [f"dataset={USUAL[task]}", f"search={budget}", *chosen]
        space = build_space(composed("search", *arguments), arguments).for_size(200_000)
        settings = Settings.from_config(composed("search", *space.overrides({})))
        return settings["model"]["units"], space.confirm, settings["readout"]

    encoder = {"node": "GraphESN", "graph": "RandomGCN"}[task]
    theirs = treatment("model=custom", f"model.encoder=stillgraph.{encoder}")
    assert theirs == treatment(f"model={model}") == treatment(f"model={model}", f"readout={task}")


def test_a_users_own_width_is_final(user_module):
    user_module("class Plain: ...\nclass Wide:\n    def __init__(self, units=3): ...")
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/w.yaml").write_text("defaults: [custom, _self_]\nencoder: mine.Wide\nunits: 7")
    for line in [
        "model=custom model.encoder=mine.Plain",
        "model=custom model.encoder=mine.Wide +model.units=7",
        "model=w",
    ]:
        space = build_space(composed("search", *line.split()), line.split())
        assert space.confirm is None
        assert "512" not in "".join(space.fixed)


@pytest.mark.parametrize(
    ("nodes", "narrow", "wide"), [(251, 512, 4096), (19_717, 256, 2048), (10**8, 64, 512)]
)
def test_widths_follow_from_the_size(nodes, narrow, wide):
    space = build_space(composed("search"), []).for_size(nodes)
    assert (space.fixed, space.confirm.units) == ([f"model.units={narrow}"], wide)


@pytest.mark.parametrize("dataset", sorted({*dataset_names()} - {"uci_messages"}))  # no labels
def test_every_dataset_composes(dataset):
    settings = Settings.from_config(composed("run", f"dataset={dataset}", "model=auto"))
    assert settings["dataset"]["name"] == dataset


@pytest.mark.parametrize("name", options("experiment"))
def test_experiments_compose(name):
    settings = Settings.from_config(composed("run", f"experiment={name}"))
    assert settings.values != Settings.from_config(composed("run")).values


def test_the_command_line_beats_sweeper_params_which_beat_the_budget():
    params = "+hydra.sweeper.params={model.radius: 'choice(1,2)', model.units: '64'}"
    config = composed("search", "search=paper", params.replace("+", "++"))
    space = build_space(config, ["model.reservoir=ring,normal", "model.input_scale=0.5"])
    assert space.ranges == {"model.reservoir": "ring,normal", "model.radius": "choice(1,2)"}
    assert space.fixed == ["model.units=64", "model.input_scale=0.5"]


@pytest.mark.parametrize(
    ("arguments", "confirm", "seeds"),
    [
        ("dataset=cora", Confirm(2, 4096), 3),
        ("dataset=pubmed model.reservoir=normal", Confirm(2, 4096), 1),
        ("model.units=64 model.reservoir=normal n_seeds=4", None, 4),
    ],
)
def test_the_standard_budget(arguments, confirm, seeds):
    config = composed("search", "search=standard", *arguments.split())
    assert (build_space(config, arguments.split()).confirm, config.n_seeds) == (confirm, seeds)
