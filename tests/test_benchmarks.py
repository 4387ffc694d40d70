import pytest

from benchmarks import changed_graph, ours, peers, reading
from benchmarks.cases import CASES, TARGETS, Target
from benchmarks.overhead import overheads
from benchmarks.tables import judge


def test_the_graph_baseline_does_the_same_work_as_we_do():
    mine, theirs = (
        trial(0, "digits_pixels", 4) for trial in (ours.graph_trial, peers.pyg_sklearn_trial)
    )
    for key in ("val", "test", "log_condition"):
        assert mine[key] == pytest.approx(theirs[key], abs=0.005)


def test_the_generated_graph_can_be_learnt():
    assert ours.generated_trial(0, nodes=2000, units=64)["test"] > 0.3


def test_only_the_guard_keeps_a_chaotic_model_accurate_on_a_changed_graph(mirror, data_root):
    with pytest.warns(UserWarning, match="refitted"):
        found = changed_graph.accuracies("chameleon", 256, data_root)
    fitted, unchecked = found.pop("as fitted")
    assert fitted == unchecked == found["rows reordered, with no ids"][0]
    guarded, unchecked = found["ten random edges added"]
    assert guarded > unchecked + 0.15


@pytest.mark.parametrize("reader", ["pandas", "`read_graph`"])
def test_both_readers_read_every_row(reader):
    assert reading.read_tables(0, 2100, reader)["rows"] == 2100


@pytest.mark.slow
def test_the_overhead_is_what_is_left_of_each_trial():
    seconds = overheads(3)
    assert len(seconds) == 3
    assert (seconds > 0).all()


def test_a_model_of_a_generated_graph_is_held_to_ridge_in_the_same_run():
    runs = [{"test": 0.8, "ridge": 0.85}]
    assert judge(Target("", "ridge", 0, ""), runs, []) == ("-5.00 points", "at least 0", False)


def test_targets_name_measured_cases():
    named = {key for target in TARGETS for key in (target.ours, target.other)} - {None}
    assert named <= {case.key for case in CASES}


@pytest.mark.parametrize(
    ("kind", "measured", "passing", "failing"),
    [
        ("speed-up", "5.0×", 4, 6),
        ("slowdown", "0.20×", 0.3, 0.1),
        ("embedding", "0.50×", 0.6, 0.4),
        ("gap", "-2.00 points", 3, 1),
        ("lead", "-2.00 points", -3, -1),
        ("embedding speed-up", "2.0×", 1.5, 3),
        ("minutes", "0.0 min", 0.04, 0.03),
        ("share", "50%, 1.0 of 2.0 GB/s", 0.4, 0.6),
        ("true top", "90.0%", 0.85, 0.95),
        ("memory", "9.0 GiB", 10, 8),
        ("growth", "3.0×", 4, 2),
    ],
)
def test_verdicts(kind, measured, passing, failing):
    mine = [{"seconds": s, "laps": {"embed": 1}, "test": 0.7, "peak_gib": s} for s in (1, 2, 9)]
    mine = [run | {"before_gib": 0.5, "rate": 1e9, "true_top": 0.9} for run in mine]
    theirs = [{"seconds": 10, "laps": {"embed": 2}, "test": 0.72, "peak_gib": 1, "before_gib": 0.5}]
    theirs[0]["rate"] = 2e9
    for bound, met in ((passing, True), (failing, False)):
        assert judge(Target("", kind, bound, ""), mine, theirs)[::2] == (measured, met)
