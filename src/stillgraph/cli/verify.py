"""`stillgraph verify`"""

import argparse
from collections import Counter
from pathlib import Path

from stillgraph.checks import check_number
from stillgraph.errors import StillgraphError
from stillgraph.experiments.records import RESULT
from stillgraph.experiments.stored import Gate
from stillgraph.experiments.verifying.checks import Verifier, result_folders
from stillgraph.report.formats import markdown
from stillgraph.report.reference import (
    Row,
    differences,
    differences_table,
    read_reference,
    update_reference,
)
from stillgraph.report.results import Result, read_result


def main(given: argparse.Namespace) -> None:
    if given.tolerance is not None:
        check_number("--tolerance", given.tolerance)
        if given.against is None:
            raise StillgraphError("--tolerance needs a reference; name one with --against")
    reference = None if given.against is None else read_reference(given.against)
    found = {folder.resolve(): folder for root in given.results for folder in result_folders(root)}
    _verify(list(found.values()), Verifier(Gate(given.imports, given.data_dir)))
    if reference is None and given.record is None:
        return
    results = [read_result(folder) for folder in found.values() if (folder / RESULT).exists()]
    if len(results) < len(found):
        print(f"{len(found) - len(results)} result(s) have no result.json, and so no reference")
    if reference is not None:
        _compare(results, reference, given.against, given.tolerance)
    if given.record is not None:
        update_reference(given.record, results)
        print(f"{len(results)} row(s) of reference -> {given.record}")


def _verify(folders: list[Path], verifier: Verifier) -> None:
    faults, unchecked = [], Counter[str]()
    for folder in folders:
        try:
            done = verifier.verify(folder)
        except StillgraphError as fault:
            faults.append(fault)
            print(f"FAILED  {fault}")
            continue
        unchecked.update(done.unchecked)
        print(
            f"{'partly' if done.unchecked else 'ok':8}{folder}: {done.scores} test score(s) follow "
            f"from {done.predictions:,} predictions"
        )
    for what, count in unchecked.items():
        print(f"Not checked in {count} result(s): {what}")
    if faults:
        raise StillgraphError(f"{len(faults)} of {len(folders)} result(s) failed: {faults[0]}")


def _compare(
    results: list[Result], reference: list[Row], name: str, tolerance: float | None
) -> None:
    by_result = [differences(result, reference, tolerance) for result in results]
    if found := [one for own in by_result for one in own]:
        print(f"\n{markdown(differences_table(found))}")
    for result, own in zip(results, by_result, strict=True):
        if not own:
            print(f"No reference for {result.folder}: {result.command}")
    if not found:
        raise StillgraphError(
            f"no result has a reference in {name}; the dataset, model, reservoir, protocol, "
            "budget, number of splits, metric and other overrides must all be the same"
        )
    if beyond := [one for one in found if not one.within]:
        first = beyond[0]
        raise StillgraphError(
            f"{len(beyond)} of {len(found)} score(s) are beyond the tolerance: "
            f"{first.result.folder} differs from {name} by {first.value:+.3g}, where "
            f"{first.tolerance:.3g} is allowed"
        )
    print(f"{len(found)} score(s) are within the tolerance of {name}")
