"""Markdown tables from the measurements, which are lists of runs by case key."""

from statistics import mean, median
from typing import Any

from tabulate import tabulate

from benchmarks.cases import CASES, TARGETS, Target

Runs = list[dict[str, Any]]


def judge(target: Target, ours: Runs, other: Runs) -> tuple[str, str, bool]:
    """What was measured, what was wanted, and whether the one meets the other."""
    bound = target.bound
    if target.kind == "memory":
        peak = max(run["peak_gib"] for run in ours)
        return f"{peak:.1f} GiB", f"under {bound} GiB", peak < bound
    if target.kind == "growth":
        large, small = (median(r["peak_gib"] - r["before_gib"] for r in rs) for rs in (ours, other))
        return f"{large / small:.1f}×", f"at most {bound}×", large / small <= bound
    if target.kind == "minutes":
        minutes = median(run["seconds"] for run in ours) / 60
        return f"{minutes:.1f} min", f"at most {bound} min", minutes <= bound
    if target.kind == "handler":
        middle, slow = (median(run[name] for run in ours) for name in ("median_ms", "p90_ms"))
        return f"{middle:.0f} and {slow:.0f} ms", f"at most {bound} ms", slow <= bound
    if target.kind == "whole graph":
        gap = 100 * mean(run["test"] - run["whole_graph"] for run in ours)
        return f"{gap:+.2f} points", f"at least {bound}", gap >= bound
    if target.kind == "true top":
        share = mean(run["true_top"] for run in ours)
        return f"{share:.1%}", f"at least {bound:.0%}", share >= bound
    if target.kind == "over plain":
        mine, plain = (median(run[key] for run in ours) for key in ("seconds", "plain"))
        measured = f"{mine / plain:.2f}×, {mine:.1f} s over {plain:.1f} s"
        return measured, f"at most {bound}×", mine / plain <= bound
    if target.kind == "seconds":
        seconds = median(run["seconds"] for run in ours)
        return f"{seconds:.2f} s", f"at most {bound} s", seconds <= bound
    if target.kind == "share":
        mine, theirs = (median(run["rate"] for run in runs) / 1e9 for runs in (ours, other))
        measured = f"{mine / theirs:.0%}, {mine:.1f} of {theirs:.1f} GB/s"
        return measured, f"at least {bound:.0%}", mine / theirs >= bound
    if target.kind in ("gap", "lead", "ridge"):
        rivals = [run["test"] for run in other] or [run["ridge"] for run in ours]
        gap = 100 * (mean(run["test"] for run in ours) - mean(rivals))
        if target.kind == "gap":
            return f"{gap:+.2f} points", f"within {bound}", abs(gap) <= bound
        return f"{gap:+.2f} points", f"at least {bound}", gap >= bound
    mine, theirs = (
        median(
            run["laps"]["embed"] if "embedding" in target.kind else run["seconds"] for run in runs
        )
        for runs in (ours, other)
    )
    if "speed-up" in target.kind:
        return f"{theirs / mine:.1f}×", f"at least {bound}×", theirs / mine >= bound
    return f"{mine / theirs:.2f}×", f"at most {bound}×", mine / theirs <= bound


def targets_table(results: dict[str, Runs]) -> str:
    rows = []
    for target in TARGETS:
        if target.ours in results and (target.other is None or target.other in results):
            measured, wanted, met = judge(
                target, results[target.ours], results.get(target.other, [])
            )
            rows.append([target.claim, measured, wanted, "yes" if met else "**no**"])
    return tabulate(rows, ["what", "measured", "target", "met"], "github")


def cases_table(results: dict[str, Runs]) -> str:
    rows = []
    for case in CASES:
        if runs := results.get(case.key):
            seconds = [run["seconds"] for run in runs]
            laps = [
                f"{median(run['laps'][lap] for run in runs):.1f}" if lap in runs[0]["laps"] else ""
                for lap in ("draw", "embed", "readout")
            ]
            scores = [
                f"{100 * mean(run[part] for run in runs):.1f}" if part in runs[0] else ""
                for part in ("val", "test")
            ]
            total = [f"{median(seconds):.1f}", f"{min(seconds):.1f} to {max(seconds):.1f}"]
            peak = f"{max(run['peak_gib'] for run in runs):.1f}"
            rows.append([case.work, case.system, len(runs), *total, *laps, peak, *scores])
    headers = "work,system,runs,median s,range s,draw s,embed s,readout s,peak GiB,val %,test %"
    return tabulate(rows, headers.split(","), "github", disable_numparse=True)
