"""Measure every case, each in a process of its own, and print the tables."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path
from subprocess import PIPE
from zipfile import ZipFile

from benchmarks.cases import CASES, RELEASED, Case
from benchmarks.tables import cases_table, targets_table
from stillgraph.files import write_text


def released_code() -> Path:
    """The sources of the release that we compare with, from git's history."""
    folder = Path(".venv/peers", RELEASED).absolute()
    if not folder.exists():
        archive = subprocess.run(["git", "archive", "--format=zip", RELEASED], stdout=PIPE)
        if archive.returncode:
            sys.exit(f"this clone lacks the commit {RELEASED}; run `git fetch --unshallow`")
        ZipFile(BytesIO(archive.stdout)).extractall(scratch := folder.with_suffix(".part"))
        scratch.rename(folder)
    return folder


def measure(case: Case, seed: int, threads: int) -> dict:
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    arguments = json.dumps(case.arguments | {"seed": seed})
    paths = [Path.cwd(), *filter(None, [os.environ.get("PYTHONPATH")])]
    if case.released:  # its own benchmarks know its modules, but none of them starts a command
        old = released_code()
        paths = [old / "src", *[old] * case.call.startswith("ours."), *paths]
    environment = os.environ | limits | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, "-P", "-m", "benchmarks.measure", case.call, arguments]
    done = subprocess.run(command, env=environment, stdout=PIPE, text=True)
    if done.returncode:
        sys.exit(f"{case.key} failed; its own message is above")
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    groups = sorted({group for case in CASES for group in case.groups.split()})
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs a case, each with its own seed"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--out", type=Path, help="an earlier run's folder, to resume it")
    options = parser.parse_args()
    folder = options.out or Path("outputs") / time.strftime("bench_%Y-%m-%d_%H-%M-%S")
    store = folder / f"runs-{options.threads}-threads.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    print(f"Writing to {folder}; give it as --out to resume.")

    # Round by round, so that a drift in the machine's speed falls on peers and on us alike.
    for seed in range(options.repeats):
        for case in CASES:
            done = len(results.get(case.key, []))
            chosen = set(case.groups.split()) & set(options.only)
            if chosen and done == seed and not (case.once and done):
                run = measure(case, seed, options.threads)
                results.setdefault(case.key, []).append(run)
                write_text(store, json.dumps(results, indent=1))
                print(f"seed {seed}, {case.key}: {run['seconds']:.1f} s", flush=True)

    machine = f"{options.threads} threads, {platform.machine()}, Python {platform.python_version()}"
    report = f"{machine}\n\n{targets_table(results)}\n\n{cases_table(results)}\n"
    write_text(folder / "benchmarks.md", report)
    print(f"\n{report}")


if __name__ == "__main__":
    main()
