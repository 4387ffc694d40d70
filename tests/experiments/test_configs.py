import pytest
from support import composed

from stillgraph.data.benchmarks.catalog import dataset_names, find_spec
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study.space import Confirm, build_space
from stillgraph.files import conf_dir

MODELS = {
    "node": ["gesn", "baseline", "deep_gesn", "gcn_rw", "auto"],
    "graph": ["ugcn", "pooled_gesn", "fdgnn", "ring_reservoir", "mrgnn", "auto"],
}
USUAL = {"node": "digits_knn", "graph": "digits_pixels"}
# These have the same budgets on all datasets. Each comes with the keys that it needs.
OTHERS = dict.fromkeys(["mlp", "gcn", "sage", "gat", "gin", "label_propagation", "boosting"], "")
OTHERS["custom"] = "model.encoder=stillgraph.GraphESN"
OTHERS["torch"] = "model.module=torch_geometric.nn.GCN +model.hidden_channels=8 +model.num_layers=1"


def options(group):
    return sorted(path.stem for path in (conf_dir() / group).glob("*.yaml"))


def test_every_model_is_listed_here():
    assert sorted({*MODELS["node"], *MODELS["graph"], *OTHERS, "links"}) == options("model")


@pytest.mark.parametrize("model", OTHERS)
def test_the_budgets_of_baselines_give_valid_trials(model):
    for budget in options("search"):
        arguments = [f"model={model}", f"search={budget}", *OTHERS[model].split()]
        space = build_space(composed("search", *arguments), arguments)
        settings = Settings.from_config(composed("search", *space.overrides(space.extremes()[-1])))
        assert settings["model"]["name"] == model


@pytest.mark.parametrize(("task", "model"), [(t, m) for t in MODELS for m in MODELS[t]])
def test_every_budget_gives_valid_trials_on_each_dataset_that_it_names(task, model):
    for budget in options("search"):
        chosen = [f"model={model}", f"search={budget}"]
        config = composed("search", *chosen)
        named = config.model.budgets[budget]
        for dataset in {*named.by_dataset, *named.confirm_by_dataset, USUAL[task]}:
            assert find_spec(dataset).task == task
            config.dataset.name, arguments = dataset, [f"dataset={dataset}", *chosen]
            space = build_space(config, arguments)
            trial = composed("search", *space.overrides(space.extremes()[-1]))
            per_sample = Settings.from_config(trial).candidate.per_sample
            assert per_sample == (task == "node" and model != "auto")


@pytest.mark.parametrize("dataset", dataset_names())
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
        ("dataset=pubmed model.reservoir=normal", Confirm(1, 2048), 1),
        ("model.units=64 model.reservoir=normal n_seeds=4", None, 4),
    ],
)
def test_the_standard_budget(arguments, confirm, seeds):
    config = composed("search", "search=standard", *arguments.split())
    assert (build_space(config, arguments.split()).confirm, config.n_seeds) == (confirm, seeds)
