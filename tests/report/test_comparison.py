import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from support import RELEASED, read

from stillgraph.evaluation.paired import critical_difference, friedman
from stillgraph.outputs import write_files
from stillgraph.report.comparison.fairness import inequalities
from stillgraph.report.comparison.groups import group_results
from stillgraph.report.comparison.notes import conclusion
from stillgraph.report.comparison.ranks import Ranking, rankings
from stillgraph.report.comparison.tables import differences_table, scores_table
from stillgraph.report.comparison.whole import compared
from stillgraph.report.display_names import with_names
from stillgraph.report.formats import table_files
from stillgraph.report.page import write_report
from stillgraph.report.papers import node_claims
from stillgraph.report.papers.claims import judge
from stillgraph.report.papers.findings import Findings
from stillgraph.report.results import collect

BASE = np.array([0.70, 0.74, 0.71, 0.77])
LEAD = np.array([0.01, 0.02, 0.03, 0.02])


def store(folder, model, test, dataset="club", *, params=(), data=(), **changes):
    """A result file with these scores, whose splits have 100 training and 75 test rows."""
    stored, by_seed = read(RELEASED / "search/result.json"), [[score] for score in test]
    stored["config"]["model"] = {"name": model, **dict(params)}
    stored["config"]["dataset"] |= {"name": dataset, **dict(data)}
    stored |= {
        "format": "stillgraph-result/2",
        "dataset": dataset,
        "model": model,
        "reservoir": "",
        "study": None,
        "metric": "accuracy",
        "baseline_score": 0.5,
        "scores": dict.fromkeys(["train", "val", "test"], by_seed),
        "rows": {"train": [100], "val": [25], "test": [75]},
        "measures": {},
        "data_fingerprint": dataset,
        "cpu_seconds": {"search": 20, "refits": 3},
    }
    Path(folder).mkdir(parents=True)
    Path(folder, "result.json").write_text(json.dumps(stored | changes))


def groups(reference=None):
    return group_results(collect([Path()]), reference)


def notes():
    return "\n".join(compared(groups()).notes)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@given(arrays(int, st.tuples(st.integers(2, 8), st.integers(3, 6)), elements=st.integers(0, 3)))
def test_friedmans_test_is_scipys_with_ties_too(merits):
    ranks, p = friedman(merits)
    better, equal = (op(merits[:, None], merits[..., None]).sum(2) for op in (np.greater, np.equal))
    assert ranks == pytest.approx((better + (equal + 1) / 2).mean(axis=0))
    tied = not np.ptp(merits, axis=1).any()
    assert p == pytest.approx(1 if tied else stats.friedmanchisquare(*merits.T).pvalue)


@pytest.mark.parametrize(("models", "q"), [(2, 1.960), (3, 2.343), (4, 2.569), (10, 3.164)])
def test_the_critical_difference_follows_demsars_table(models, q):
    error = math.sqrt(models * (models + 1) / (6 * 14))
    assert critical_difference(models, 14) / error == pytest.approx(q, abs=1e-3)


def test_bars_join_the_longest_runs_within_the_critical_difference():
    ranks = dict(zip("abcde", [1, 1.5, 2.2, 2.4, 4.9], strict=True))
    assert Ranking(["x"] * 30, ranks, 0.01, 1).cliques == [(0, 1), (1, 3)]
    assert Ranking(["x"] * 30, ranks, 0.2, 1).cliques == [(0, 4)]


def test_differences_intervals_and_p_values_match_a_hand_computation(cli):
    store("a", "mine.Hops", BASE + LEAD)
    store("b", "$gcn_{", BASE)
    store("c", "=mlp", BASE - 9 * LEAD[::-1])
    write_files(Path("comparison"), {"critical_difference.png": b"stale"}, "compare")
    printed = cli("compare a b c ./a")
    first, *others = found = rows("comparison/differences.csv")
    # The leads are 1, 2, 3 and 2 points. Their variance is 2/3, and 1/4 + 75/100 is 1.
    error = math.sqrt(2 / 3)
    assert (first["first"], first["second"], first["first_ahead"]) == ("mine.Hops", "$gcn_{", "4")
    expected = {"difference": 2, "low": 2 - 3.182446 * error, "high": 2 + 3.182446 * error}
    assert {key: float(first[key]) for key in expected} == pytest.approx(expected, abs=1e-5)
    assert float(first["p"]) == pytest.approx(2 * stats.t.sf(2 / error, 3))
    least = min(found, key=lambda row: float(row["p"]))
    assert float(least["p_holm"]) == pytest.approx(3 * float(least["p"]))
    assert [row["second"] for row in others] == ["'=mlp", "'=mlp"]
    assert "-0.60 to +4.60" in printed
    assert "too few datasets" in printed
    assert {row["cpu_search_seconds"] for row in rows("comparison/scores.csv")} == {"20"}
    assert {path.name for path in Path("comparison").iterdir()} == {
        ".stillgraph-files.json",
        "comparison.txt",
        *(f"{name}.{end}" for name in ("scores", "differences") for end in ("csv", "md", "tex")),
        *(f"{n}.{end}" for n in ("differences", "score_against_time") for end in ("png", "pdf")),
    }


def test_a_reference_is_corrected_only_for_its_own_pairs():
    for name, lead in {"a": LEAD, "b": 0, "c": -LEAD - 0.1}.items():
        store(name, name, BASE + lead)
    worse, better = groups("b")[0].pairs
    assert (worse.second, worse.difference.points) == ("a", pytest.approx(-2))
    assert better.difference.p == pytest.approx(2 * better.unadjusted)
    assert (worse.winner, better.winner) == ("", "b")


def test_a_lower_error_wins_and_ranks_first():
    for dataset in ("x", "y"):
        store(f"{dataset}/a", "high", BASE + 5 + LEAD, dataset, metric="rmse")
        store(f"{dataset}/b", "low", BASE, dataset, metric="rmse")
    (pair,) = groups()[0].pairs
    assert (pair.first, pair.winner, pair.ahead) == ("low", "low", 4)
    assert pair.difference.points == pytest.approx(-5.02)
    (ranking,) = rankings(groups())
    assert ranking.ranks == {"low": 1, "high": 2}
    assert "too few to tell any of 2 models apart; that takes at least 4." in conclusion(ranking)


def test_models_and_datasets_that_cannot_be_ranked_are_named():
    for dataset, models in {"x": "abc", "y": "abcd", "z": "abc", "w": "ad", "v": "a"}.items():
        for i, model in enumerate(models):
            store(f"{dataset}/{model}", model, BASE - i * LEAD, dataset)
    (ranking,) = rankings(groups())
    assert (ranking.datasets, ranking.ranks) == (["x", "y", "z"], {"a": 1, "b": 2, "c": 3})
    assert ranking.p == pytest.approx(math.exp(-3))  # a statistic of 6, at two degrees of freedom
    for part in ("d has no result on v, x, z.", "leave out d,", "leave out w,", "to pair, on v."):
        assert part in notes()


def test_results_of_one_model_get_names_that_hold_across_datasets():
    for dataset in ("x", "y"):
        for hops in (1, 2):
            params = {"width": dataset, "hops": hops}
            store(f"{dataset}/{hops}", "mine.Hops", BASE + hops * LEAD, dataset, params=params)
    store("y/first", "gcn", BASE, "y")
    store("y/again", "gcn", BASE, "y")
    x, y = groups()
    assert list(x.members) == ["mine.Hops (hops 2)", "mine.Hops (hops 1)"]
    assert list(y.members) == [*x.members, "gcn (y/again)", "gcn (y/first)"]
    assert y.pairs[-1].difference.p == 1


def test_a_users_pooling_is_named_even_without_a_rival():
    study("a", "ugcn", 1, pooling="ideas.pool")
    (group,) = group_results(with_names(collect([Path()]), {}))
    assert list(group.members) == ["ugcn (pool)"]


def test_one_split_gives_differences_without_a_test():
    store("a", "a", [0.8], seeds=[0, 1])
    store("b", "b", [0.7], protocol="strict")
    assert differences_table(groups()).rows[0][3:] == ["+10.00", "", "", "", "1 of 1", "no test"]
    assert "only one split" in notes()
    assert "the protocols differ: shared for a; strict for b" in notes()
    assert "the numbers of seeds differ: 2 for a; 1 for b" in notes()


def test_a_lead_that_never_varies_is_flagged_and_rounding_is_no_lead():
    store("a", "a", BASE * (1 + 1e-15))
    store("b", "b", BASE)
    assert groups()[0].pairs[0].difference.p == 1
    assert "sign test" not in notes()
    store("c", "c", BASE + 0.01)
    assert "the same on all 4 splits" in notes()
    pair = groups()[0].pairs[0]
    assert pair.unadjusted == pytest.approx(stats.binomtest(4, 4).pvalue)
    assert not pair.winner
    assert differences_table(groups()).rows[0][3:6] == ["+1.00", "", "0.125"]


def study(folder, model, trials, command="", readout=(), **params):
    store(folder, model, BASE + trials * LEAD / 10, params=params)
    stored = read(f"{folder}/result.json")
    stored["study"] = {"name": model, "space": {}, "n_trials": trials, "confirm": None}
    stored["choices"], stored["command"] = [], f"stillgraph search {command}"
    stored["config"]["readout"] = {"penalties": [1], "per_sample": False} | dict(readout)
    Path(folder, "result.json").write_text(json.dumps(stored))


def test_what_is_unequal_stands_beside_the_table_in_each_format():
    study("a", "a", 6, "model.radius=1,3 model.reservoir=ring", {"penalties": [1, 0.1]}, units=64)
    study("b", "b", 9, "", {"penalties": [1, 10], "per_sample": True}, units=512)
    study("c", "c", 9)
    comparison = compared(groups())
    files = table_files(comparison.tables[0])
    below_the_scores = " ".join(comparison.text.partition("Paired differences")[0].split())
    for text in (below_the_scores, files["scores.md"].decode(), files["scores.tex"].decode()):
        assert "the numbers of trials differ: 6 for a; 9 for b, c." in text
        assert "the selected widths differ: 64 units for a; 512 units for b." in text
        assert "the ranges set by hand differ: radius=1,3 for a; none for b, c." in text
        assert "1, 10] per sample for b." in text
    assert files["scores.tex"].decode().count(r"\textbf") == 2  # b and c tie


def test_pruning_threads_and_devices_are_conditions_too():
    for name, prune in {"a": True, "b": False}.items():
        study(name, name, 6, epochs=10)
        stored = read(f"{name}/result.json")
        stored["config"]["search"]["prune"] = prune
        stored["config"]["device"], stored["threads"] = ("cuda", 1) if prune else ("cpu", 4)
        Path(name, "result.json").write_text(json.dumps(stored))
    assert inequalities(collect([Path()])) == [
        "On club, the pruning rules differ: the median rule for a; none for b.",
        "On club, the numbers of threads differ: 1 for a; 4 for b.",
        "On club, the devices differ: cuda for a; cpu for b.",
    ]


def test_equal_conditions_get_no_note():
    study("a", "a", 6, "model.units=8", units=8)
    study("b", "b", 6, "model.units=8", units=8)
    assert inequalities(collect([Path()])) == []


def test_a_time_that_is_only_partly_known_is_marked():
    store("a", "a", BASE + LEAD)
    store("b", "b", BASE, cpu_seconds={"search": None, "refits": 3})
    released, club = group_results(collect([RELEASED / "search", Path()]))
    assert [row[5] for row in scores_table([club, released]).rows] == [
        "23.000",
        "≥ 3.000",
        "0.005 *",
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"metric": "roc_auc"}, "metric (accuracy against roc_auc)"),
        ({"data_fingerprint": "x"}, "data or splits"),
        ({"data_fingerprint": "x", "data": {"split_seed": 1}}, "splits (dataset.split_seed 0 "),
        ({"data_fingerprint": "x", "data": {"label": "age"}}, "data (dataset.label None against"),
        ({"test": BASE[:2]}, "splits (4 against 2)"),
    ],
)
def test_unlike_results_are_refused_by_compare_and_kept_apart_by_the_report(
    refusal, changes, cause
):
    store("one", "a", BASE)
    store("other", "b", **{"test": BASE} | changes)
    message = refusal("compare one other")
    assert "one and other cannot be compared" in message
    assert cause in message
    assert not Path("comparison").exists()
    assert len({group.title for group in groups()}) == 2
    assert cause in notes()


def test_a_call_with_nothing_to_pair_is_refused(refusal):
    assert "no result.json under results, outputs" in refusal("compare")
    store("a", "a", BASE, "x")
    store("b", "b", BASE, "y")
    store("c", "c", BASE, "y")
    Path("empty").mkdir()
    assert "the datasets differ: a is on x, b is on y" in refusal("compare a b")
    assert "only one result" in refusal("compare a a")
    assert "no result.json under empty" in refusal("compare b c empty")
    assert "typo is neither a folder" in refusal("compare b c typo")
    assert "none of the models to pair: b; c" in refusal("compare b c --reference d")


@pytest.mark.parametrize(
    ("changes", "n"),
    [
        ({"n_rows": 500}, 500),
        ({"n_rows": 10**6}, 20_000),
        ({}, 1797),
        ({"data": {"counts": {}}}, 200),
    ],
)
def test_the_entropys_ceiling_is_the_log_of_the_rows_measured(changes, n):
    for name, gap in {"at": 0.02, "below": 0.1}.items():
        store(name, name, BASE, measures={"renyi_entropy": [math.log(n) - gap] * 4}, **changes)
    assert [result.at_ceiling for result in collect([Path()])] == [True, False]


def test_an_entropy_at_its_ceiling_is_marked_on_the_page_and_in_claims(agreeing):
    store("a", "mine.Hops", BASE, n_rows=100, measures={"renyi_entropy": [4.6] * 4})
    write_report(Findings(collect([Path("a")])), Path("out"))
    page = Path("out/report.html").read_text()
    assert "4.6 ‡" in page
    assert "paper" not in page.partition("<body>")[2].partition("<img")[0]
    (row,) = rows("out/tables/measures.csv")
    assert (row["entropy"], row["at ceiling"]) == ("4.6", "yes")

    for result in agreeing:  # their entropy of 6 is the log of 403 rows
        result.rows.update(train=283)
    verdicts = judge("nodes", node_claims.CLAIMS, Findings(agreeing))
    marked = {v.claim.text for v in verdicts if "‡" in v.evidence}
    assert marked == {c.text for c in node_claims.CLAIMS if "entropy" in c.text.lower()}
