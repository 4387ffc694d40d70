import csv
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
from joblib.externals.loky import get_reusable_executor
from matplotlib.image import imread
from optuna.distributions import CategoricalDistribution, FloatDistribution
from support import artifacts, mlflow_runs, read

from stillgraph import StillgraphError, load, user_code
from stillgraph.experiments.selection import load_selection
from stillgraph.experiments.study.space import Space
from stillgraph.experiments.study.trials import Row, Trials
from stillgraph.serving.pyfunc import ServedModel
from stillgraph.tasks.metric import all_metrics

HOPS = """
    import numpy as np
    from sklearn.base import BaseEstimator, TransformerMixin

    class Hops(TransformerMixin, BaseEstimator):
        def __init__(self, columns=8, fault="none"):
            self.columns, self.fault = columns, fault

        def fit(self, data, y=None):
            self.weights_ = np.random.normal(size=(data.num_features, self.columns))
            return self

        def transform(self, data):
            x = data.x.numpy() @ self.weights_
            if self.fault == "raise, now":
                raise KeyError("mine")
            return {"none": x, "nan": x * np.nan, "short": x[1:]}[self.fault]

    class Plain: ...

    class Renaming(Hops):
        def __init__(self, width=8):
            self.columns = width
"""
DIGITS = "dataset=digits_knn dataset.n_splits=2 n_seeds=1 measures=[]"
OWN = f"{DIGITS} model=custom model.encoder=mine.Hops"


def table(folder):
    return list(csv.DictReader(Path(folder, "trials.csv").read_text().splitlines()))


@pytest.mark.slow
def test_a_study_of_an_own_encoder_is_plotted_repeats_and_follows_its_source(
    cli, user_module, real_plots
):
    user_module(HOPS)
    line = f"search {OWN} +model.columns=choice(2,8,32) hydra.sweep.dir=out"
    assert "model.columns=32 is at the upper end of choice(2,8,32)" in cli(line)
    result, first = read("out/result.json"), Path("out/selection.json").read_bytes()
    assert (result["model"], len(table("out"))) == ("mine.Hops", 3)
    assert result["metrics"]["test_accuracy"] > 0.8
    # The refit drew the trial's weights again, although the encoder takes no seed.
    assert result["metrics"]["val_score"] == pytest.approx(
        float(table("out")[-1]["best_val_score"])
    )
    searched = sum(float(row["cpu_seconds"]) for row in table("out"))
    assert result["cpu_seconds"]["search"] == pytest.approx(searched, abs=0.01)
    (study,) = mlflow_runs("study")
    assert "upper end" in study.data.tags["at_edge"]
    for name in ("history", "importances", "slices"):
        assert imread(f"out/plots/{name}.png").std() > 0
        assert (artifacts(study) / f"plots/{name}.png").is_file()

    real_plots.undo()
    assert "3 already done" in cli(line)
    assert "0 already done" in cli(line, "hydra.sweeper.storage=null")
    assert Path("out/selection.json").read_bytes() == first
    assert load_selection(Path("out")).study.id != study.data.tags["study_id"]
    user_module(HOPS.replace("normal", "uniform"))
    printed = cli(line)
    assert "0 already done" in printed
    assert "held a result of another model, dataset or source (mine.Hops" in printed


def test_a_model_whose_encoder_was_edited_is_refused(cli, refusal, user_module):
    user_module(HOPS)
    cli(f"run {OWN} hydra.run.dir=out")
    cli("export out --split 0 --out model --import mine.Hops")
    line = "predict model --dataset digits_knn --import mine.Hops"
    assert "has changed" not in cli(line)
    user_module(HOPS.replace("x = data", "x = 2 * data"))
    assert "the source of mine.Hops has changed" in refusal(line)
    with pytest.raises(StillgraphError, match="allow_edited_source=True"):
        load("model")
    with pytest.raises(StillgraphError, match="has changed"):
        ServedModel("model")
    assert "predictions ->" in cli(line, "--allow-edited-source")
    load("model", allow_edited_source=True).save("accepted")
    ServedModel("accepted")


def test_a_selection_without_its_local_file_is_evaluated(cli, user_module):
    user_module(HOPS)
    cli(f"search {OWN} search.evaluate=false hydra.sweep.dir=out")
    Path("out/search.json").unlink()
    cli("evaluate out --import mine.Hops")
    assert read("out/result.json")["cpu_seconds"]["search"] is None


def test_faulty_trials_fail_and_the_others_are_kept(cli, user_module):
    user_module(HOPS)
    faults = "+model.fault=choice(none,'nan',short,'raise, now')"
    printed = cli(f"search {OWN} hydra.sweep.dir=out", faults)
    for cause in ("NaN or infinity", "shape [1796, 8]", "KeyError: 'mine' (mine.py, line 16)"):
        assert cause in printed
    assert sorted(row["state"] for row in table("out")) == ["complete", *["failed"] * 3]
    assert read("out/result.json")["choices"][0]["candidate"]["params"] == {"fault": "none"}


@pytest.mark.parametrize("launcher", ["parallel", "submitit_local"])
@pytest.mark.slow
def test_workers_import_the_encoder_that_a_users_file_names(cli, user_module, launcher):
    user_module(HOPS, "far")
    get_reusable_executor().shutdown()  # joblib's workers outlive a test, and keep its folder
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/hops.yaml").write_text(
        "defaults: [custom, _self_]\nname: hops\nencoder: far.Hops\ncolumns: 32\n"
        "budgets: {quick: {space: {fault: choice(none)}}}"
    )
    how = f"hydra/launcher={launcher} hydra.job.chdir=true search.evaluate=false"
    how += " hydra.launcher.n_jobs=2" * (launcher == "parallel")
    cli(f"search {DIGITS} model=hops hydra.sweep.dir=out {how}")
    assert float(table("out")[0]["val_score"]) > 0.8


@pytest.mark.parametrize("command", ["run", "search"])
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("", "model.encoder is missing"),
        ("model.encoder=mine.py", "give a module and a name"),
        ("model.encoder=yours.Hops", "No module named 'yours'; install it"),
        ("model.encoder=mine.Hop", "has no attribute 'Hop'"),
        ("model.encoder=broken.Hops", "ZeroDivisionError: division by zero (broken.py, line 1)"),
        ("model.encoder=mine.Renaming", "under the argument's own name"),
        ("model=gesn model.encoder=mine.Hops", "add model=custom"),
        ("model.encoder=mine.Plain", "no scikit-learn transformer"),
        ("model.encoder=mine.Hops model.columns=2", "write +model.columns"),
        ("model.encoder=mine.Hops +model.colums=2", "arguments (columns, fault)"),
        ("model.encoder=stillgraph.RandomGCN", "is for graphs"),
    ],
)
def test_an_unusable_encoder_gets_one_line(refusal, user_module, command, overrides, message):
    user_module("1 / 0", "broken")
    user_module(HOPS)
    assert message in refusal(f"{command} {DIGITS} model=custom {overrides}")


def test_the_source_includes_what_it_imports_but_no_library(user_module):
    user_module("import mine", "helper")
    user_module("", "unused")
    user_module("import numpy\ndef make():\n    from helper import anything")
    files = user_code.source_files(user_code.find("mine.make", "key"))
    assert [file.name for file in files] == ["helper.py", "mine.py"]
    assert "helper" not in sys.modules


def trials_of(points, scores, **distributions):
    rows = [
        Row(i, "complete", dict(zip(distributions, point, strict=True)), score, 1)
        for i, (point, score) in enumerate(zip(points, scores, strict=True))
    ]
    space = Space(distributions, dict.fromkeys(distributions, "its range"), [], None)
    return Trials(rows, space, all_metrics()["rmse"], None)


@pytest.mark.parametrize(
    ("distribution", "value", "end"),
    [
        (FloatDistribution(0.001, 1, log=True), 0.0012, "lower"),
        (FloatDistribution(0.001, 1, log=True), 0.01, None),
        (FloatDistribution(0.001, 1), 0.01, "lower"),
        (FloatDistribution(0, 1), 0, None),
        (CategoricalDistribution([9, 1, 3]), 9, "upper"),
        (CategoricalDistribution([9, 1, 3]), 3, None),
        (CategoricalDistribution([False, True]), True, None),
    ],
)
def test_the_edge_of_a_range(distribution, value, end):
    found = trials_of([[1], [value]], [2.0, 1.0], key=distribution).at_an_edge()
    assert found == ([f"key={value} is at the {end} end of its range"] if end else [])


def test_importances_find_the_key_that_matters():
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    points, unit = np.random.default_rng(0).random((30, 2)).tolist(), FloatDistribution(0, 1)
    trials = trials_of(points, [real**2 for _, real in points], idle=unit, real=unit)
    assert trials.importances()["real"] > 0.9
    assert trials_of(points, [1.0] * 30, idle=unit, real=unit).importances() == {}
