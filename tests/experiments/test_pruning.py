from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from support import mlflow_runs, random_graph, read

from stillgraph import StillgraphError
from stillgraph.data.splits import Split
from stillgraph.evaluation.trial import run_trial
from stillgraph.evaluation.trial_records import TrialRecord, choose
from stillgraph.experiments.study.pruning import MedianPruning
from stillgraph.experiments.tracking.store import open_store
from stillgraph.graph.validation import as_graph
from stillgraph.models.base import Curve
from stillgraph.models.trained.model import Pruning, Trained
from stillgraph.tasks import Classification

# The grid runs three rates that learn, then one that hardly does, then one that diverges.
RATES = "model.learning_rate=0.02,0.03,0.04,1e-6,1e30"
SMALL = "model.units=8 model.layers=1 model.dropout=0 model.norm=none model.residual=false"
SMALL += " model.input_dropout=0"
STUDY = (
    f"search dataset=digits_knn dataset.n_splits=4 n_seeds=1 model=mlp {SMALL} model.epochs=32 "
    f"model.weight_decay=0 {RATES} hydra/sweeper/sampler=grid hydra.sweep.dir=out"
)


def flat(*values, pruned=False):
    return [Curve(loss=[], val=[value] * 50, pruned=pruned) for value in values]


@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("rmse", -1)])
def test_a_split_stops_below_the_median_of_its_own_earlier_curves(metric, sign):
    earlier = [flat(sign * value, 99) for value in (1, 2, 9)] + [flat(0, 0, pruned=True)] * 3
    pruning = MedianPruning(earlier, metric, "strict")
    assert pruning.stops_split(0, [sign * 1.9] * 30)
    assert not pruning.stops_split(0, [sign * 2.1] + [sign * 1.9] * 29)
    assert not pruning.stops_split(0, [sign * 1.9] * 20)
    assert not MedianPruning(earlier[1:], metric, "strict").stops_split(0, [0] * 30)


def test_only_the_shared_protocol_lets_some_splits_end_a_trial():
    earlier = [flat(0.5, 0.6, 0.7, 0)] * 3
    assert MedianPruning(earlier, "accuracy", "shared").stops_trial(flat(0.7, 0.6, 0.4))
    assert not MedianPruning(earlier, "accuracy", "shared").stops_trial(flat(0.7, 0.6, 0.6))
    assert not MedianPruning(earlier, "accuracy", "strict").stops_trial(flat(0.7, 0.6, 0.4))


def test_a_split_never_chooses_a_trial_that_was_stopped_on_it():
    config = {
        "model": {"name": "mlp", "encoder": "mlp"},
        "readout": {"penalties": [1], "penalty": None, "per_sample": False},
    }
    first = TrialRecord(config, [1], [[0], [0]], [[0.5], [0.5]], {}, 0, 0, curves=flat(0.5, 0.5))
    second = replace(first, val=[[0.6], [0.6]], curves=flat(0.6, pruned=True) + flat(0.6))
    assert [choice.trial for choice in choose({0: first, 1: second})] == [0, 1]


def test_in_a_search_a_split_that_diverges_leaves_the_others_their_trial():
    graph = as_graph(random_graph())
    graph.x[:5] *= 1e12  # only the first split trains on these
    labels, task = np.arange(30) % 2, Classification(2)
    splits = [Split(np.arange(start, 20), np.arange(20, 30)) for start in (0, 10)]
    params = {"units": 4, "layers": 1, "norm": "none", "scaling": "none", "epochs": 3}

    def curves(pruning, own):
        model = Trained("mlp", params, 0, "cpu", pruning=pruning)
        return [one.curve for one in run_trial(model, graph, labels, own, task).fit.splits]

    first, second = curves(Pruning(), splits)
    assert (first, [second]) == (Curve(loss=[], val=[], pruned=True), curves(None, splits[1:]))
    with pytest.raises(StillgraphError, match="diverged"):
        curves(None, splits)


@pytest.mark.slow
def test_a_search_prunes_survives_divergence_and_logs_curves(cli, refusal):
    assert "the network diverged" in cli(STUDY)
    trials = pd.read_csv("out/trials.csv").set_index("model.learning_rate")
    assert (trials.state[1e-6], trials.state[1e30]) == ("pruned", "failed")
    (summary,) = optuna.get_all_study_summaries("sqlite:///optuna.db")
    study = optuna.load_study(study_name=summary.study_name, storage="sqlite:///optuna.db")
    assert study.trials[trials.trial[1e-6]].state == optuna.trial.TrialState.PRUNED

    result = read("out/result.json")
    chosen = [choice["val_score"] for choice in result["choices"]]
    assert [seeds[0] for seeds in result["scores"]["val"]] == chosen  # the refit repeats the trial
    (parent,) = mlflow_runs("study")
    history = open_store().get_metric_history(parent.info.run_id, "epoch/val_accuracy")
    assert sorted(point.step for point in history) == list(range(1, 33))
    assert max(point.value for point in history) == chosen[0]

    (pruned,) = (
        r for r in mlflow_runs("trial") if r.data.params.get("model.learning_rate") == "1e-06"
    )
    assert len(open_store().get_metric_history(pruned.info.run_id, "epoch/train_loss")) == 30
    assert "val_score" not in pruned.data.metrics
    assert "was pruned" in refusal(f"rerun {pruned.info.run_id}")
    assert "5 already done" in cli(STUDY, "search.evaluate=false")
    assert "pruned" not in cli(STUDY, "search.evaluate=false", "search.prune=false")


@pytest.mark.slow
def test_under_strict_a_trained_split_ignores_its_test_labels(cli, scramble_test_labels):
    def first_split():
        cli(STUDY, "search.protocol=strict", "dataset.n_splits=2", "hydra.sweeper.storage=null")
        assert "pruned" in Path("out/trials.csv").read_text()
        return pd.read_csv("out/predictions.csv").query("split == 0")

    before = first_split()
    scramble_test_labels()
    after = first_split()
    assert not before.label.equals(after.label)
    assert before.prediction.equals(after.prediction)
