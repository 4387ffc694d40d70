"""Commands with several datasets or models."""

import shlex
import sys
from pathlib import Path

import pytest
from support import TINY, composed, mlflow_runs, read, shell

from stillgraph.experiments.launching.equalising import equalising
from stillgraph.experiments.launching.jobs import fit_trial
from stillgraph.experiments.launching.planning import plan_of
from stillgraph.experiments.launching.reuse import forget_other_studies
from stillgraph.experiments.launching.several import studies_of
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study.assignment import Assignment

DIGITS = "dataset=digits_knn dataset.n_splits=2 measures=[]"
FAILING = """
from sklearn.preprocessing import FunctionTransformer

def fail(data):
    raise RuntimeError("out of ideas")

def Failing(units=4):
    return FunctionTransformer(fail)
"""


def arguments_of(line):
    return {study.name: " ".join(study.arguments) for study in studies_of(shlex.split(line))}


def test_each_pair_gets_a_study_and_a_subfolder():
    assert studies_of(["model=gesn", "model.reservoir=ring,normal"]) == []
    found = arguments_of("""model.encoder=m.A,m.B "hydra.run.dir='a b'" dataset=x,y,x""")
    assert list(found) == ["x/m.A", "x/m.B", "y/m.A", "y/m.B"]
    assert found["y/m.A"] == "model.encoder=m.A hydra.run.dir='a b/y/m.A' dataset=y"


def test_a_key_reaches_the_models_that_have_it(user_module):
    user_module(FAILING)
    keys = "model.units=8 model.reservoir=ring readout.penalty=1 model.encoder=mine.Failing"
    found = arguments_of(f"model=gesn,baseline,boosting,custom {keys} +model.k=2 hydra.run.dir=o")
    assert [line.split()[1:-1] for line in found.values()] == [
        ["model.units=8", "model.reservoir=ring", "readout.penalty=1"],
        ["model.units=8", "readout.penalty=1"],
        [],
        ["++model.units=8", "readout.penalty=1", "model.encoder=mine.Failing", "+model.k=2"],
    ]


def test_models_get_equal_trials_seeds_and_penalties():
    def equalised(*lines):
        studies = [f"{DIGITS} {line}".split() for line in lines]
        plans = [plan_of(study) for study in studies]
        added = [equalising(plan, plans) for plan in plans]
        return [
            plan_of(study + more) if more else plan
            for study, plan, more in zip(studies, plans, added, strict=True)
        ]

    gesn, gcn, hop_means = equalised("model=gesn", "model=gcn n_seeds=1", "model=hop_means")
    assert (gesn.n_trials, gesn.blind) == (gcn.n_trials, gcn.blind) == (36, 16)
    assert hop_means.n_trials == 4  # its whole grid
    assert gcn.settings["n_seeds"] == 3
    assert gesn.settings["readout"] == hop_means.settings["readout"]
    assert gcn.settings["readout"]["penalties"] == [1]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("model=gesn,gcn model.unit=8", "gesn: unknown key 'model.unit'"),
        ("model=gesn,ugcn", "ugcn: model ugcn is for graphs"),
        ("model=gesn,custom model.encoder=absent.Hops", "absent"),
        ("model=gesn,gnc", "unknown model 'gnc'"),
    ],
)
def test_every_study_is_checked_before_the_first_trial(refusal, overrides, cause):
    assert cause in refusal(f"search {DIGITS} {overrides}")
    assert not Path("optuna.db").exists()
    assert not Path("outputs").exists()


def test_a_failed_study_stops_no_other_and_the_table_is_that_of_compare(cli, capsys, user_module):
    user_module(FAILING)
    models = "model=custom,baseline,label_propagation model.encoder=mine.Failing model.units=8"
    with pytest.raises(SystemExit) as stop:
        cli(f"search {DIGITS} {models} n_seeds=1 hydra.sweeper.n_trials=1")
    printed, error = capsys.readouterr()
    assert stop.value.code == 1
    assert "1 of 3 studies failed: custom (" in error
    assert "out of ideas" in error
    command = printed.splitlines()[-1].partition(": stillgraph ")[2]
    (folder,) = Path("outputs").iterdir()
    assert command == f"compare {folder}"
    cli(command)
    assert Path("comparison/comparison.txt").read_text() in printed


def test_a_multirun_gives_each_model_the_keys_that_it_has(cli, refusal):
    models = "model=baseline,label_propagation"
    cli(f"run -m {DIGITS} {models} model.units=4,8 model.iterations=2 hydra.sweep.dir=out")
    found = [read(path)["config"]["model"] for path in sorted(Path("out").glob("*/result.json"))]
    assert [(m.get("units"), m["iterations"]) for m in found] == [(4, 2), (8, 2), (None, 2)]
    assert "unknown key 'model.unit'" in refusal(f"run -m {DIGITS} {models} model.unit=4")


def test_no_test_score_is_shown_or_stored_while_a_sweeper_chooses(cli):
    sweeper = "hydra/sweeper=optuna hydra.sweeper.direction=maximize hydra.sweeper.n_trials=2"
    printed = cli(f"run -m {TINY} model.radius=1,2 {sweeper} hydra.sweep.dir=out")
    assert printed.count("validation accuracy") == 2
    assert "test" not in printed
    assert not list(Path("out").rglob("*.json"))
    for run in mlflow_runs("trial"):
        assert "val_score" in run.data.metrics
        assert not [name for name in run.data.metrics if "test" in name]
    assert len(mlflow_runs("trial")) == 2


@pytest.mark.slow
def test_a_study_takes_the_same_cpu_time_first_and_second_in_a_process():
    """Importing PyG and torch's optimisers takes seconds, and the trial a tenth of one."""
    line = f"search {DIGITS} model=gcn model.epochs=5 search.evaluate=false threads=1"
    script = f"""
from stillgraph.cli import main
from stillgraph.experiments.study import plots
plots.draw = lambda *_: {{}}
for turn in "12":
    places = f"hydra.sweep.dir={{turn}} hydra.sweeper.storage=journal:///{{turn}}.log"
    main(f"{line} hydra.sweeper.n_trials=1 {{places}}".split())
"""
    shell([sys.executable, "-c", script])
    first, second = (read(f"{turn}/search.json")["cpu_seconds"] for turn in "12")
    assert first == pytest.approx(second, rel=1)


def test_no_study_reuses_the_embeddings_of_another():
    settings = Settings.from_config(composed("run", *TINY.split()))
    dataset = settings.benchmark().dataset
    forget_other_studies(settings, Path("one"))
    fit_trial(settings, 1, Assignment())
    forget_other_studies(settings, Path("one"))
    assert dataset.memo["embeddings"]
    forget_other_studies(settings, Path("other"))
    assert "embeddings" not in dataset.memo
    assert not dataset.whole.memo
