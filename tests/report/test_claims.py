from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from stillgraph.evaluation.paired import Difference, holm, paired
from stillgraph.report.papers import graph_claims, node_claims
from stillgraph.report.papers.claims import judge
from stillgraph.report.papers.findings import Findings
from stillgraph.report.published import GRAPH_DATASETS, NODE_DATASETS
from stillgraph.report.sweeps.thresholds import thresholds


def verdicts(results):
    return list(judge("", node_claims.CLAIMS + graph_claims.CLAIMS, Findings(results)))


def other_than(verdict, results):
    return [
        (v.claim.text, v.dataset, v.evidence) for v in verdicts(results) if v.verdict != verdict
    ]


def test_every_claim_can_hold_fail_or_go_untested(agreeing, disagreeing):
    assert other_than("holds", agreeing) == []
    assert other_than("does not hold", disagreeing) == []
    assert other_than("not tested", []) == []


def test_a_missing_study_leaves_only_its_claims_untested(agreeing):
    partial = [r for r in agreeing if (r.dataset, r.design) != ("actor", "baseline")]
    assert {(d, why) for _, d, why in other_than("holds", partial)} == {
        ("actor", "no study of baseline on Actor")
    }
    assert list(Findings(partial).missing(NODE_DATASETS)) == ["Actor: no study of baseline"]
    assert not list(Findings(agreeing).missing(NODE_DATASETS + GRAPH_DATASETS))


def test_results_on_other_splits_are_never_paired(agreeing):
    mixed = [replace(r, data_fingerprint="x") if r.design == "baseline" else r for r in agreeing]
    untested = other_than("holds", mixed)
    assert len(untested) == 9
    assert all("different data or splits" in why for *_, why in untested)


def test_the_largest_budget_fills_a_cell_whatever_it_scores(agreeing):
    study = agreeing[0]
    lucky = replace(study, budget="quick", scores={"test": study.test + 9})
    elsewhere = replace(study, budget="paper", published_splits=False)
    for results in ([study, lucky, elsewhere], [elsewhere, lucky, study]):
        assert list(Findings(results).cells.values()) == [study]


def test_a_sweeps_threshold_needs_widths_that_can_reach_it(agreeing):
    (line,) = Findings(agreeing).widths["nci1"].lines.values()
    assert {(found.width, found.ceiling) for found in thresholds(line)} == {(60, 0.99)}
    assert {found.width for found in thresholds(line[:2])} == {None}


def test_the_paired_test_is_students_with_a_wider_error():
    differences = np.random.default_rng(0).normal(0.5, 1, 10)
    plain = stats.ttest_1samp(differences, 0)
    assert paired(differences, {"train": 1, "test": 0}).p == pytest.approx(plain.pvalue)
    corrected = 2 * stats.t.sf(plain.statistic / 2, 9)  # 1/10 + 3/10 is four times the variance
    assert paired(differences, {"train": 10, "test": 3}).p == pytest.approx(corrected)
    assert paired(np.zeros(3), {"train": 1, "test": 1}).p == 1


def test_holm():
    raised = holm([Difference(0, p) for p in (0.04, 0.01, 0.03, 0.6)])
    assert [difference.p for difference in raised] == pytest.approx([0.09, 0.04, 0.09, 0.6])
