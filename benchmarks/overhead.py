"""What Hydra, Optuna and MLflow together add to a trial, early and late in one long study."""

import argparse
import os
import subprocess
import sys
import tempfile

import numpy as np
import optuna
from tabulate import tabulate

SEARCH = "search dataset=digits_knn model.units=8 model.iterations=1 search.evaluate=false"
SEARCH += " model.radius=interval(0.1,50.0)"  # a space that never runs out of points
MOST_SECONDS, MOST_GROWTH = 0.5, 2


def overheads(trials: int) -> np.ndarray:
    """For each trial, the time until the next one starts, less its own drawing and fitting."""
    unset = ("MLFLOW_TRACKING_URI", "STILLGRAPH_STORAGE")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    command = [sys.executable, "-m", "stillgraph", *SEARCH.split()]
    with tempfile.TemporaryDirectory(dir=".") as folder:
        command.append(f"hydra.sweeper.n_trials={trials + 1}")
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        study = optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/optuna.db")
        records = [trial.user_attrs["record"] for trial in study.trials]
    work = [sum(record["seconds"].values()) for record in records[:-1]]
    return np.diff([record["started"] for record in records]) - work


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    parser = argparse.ArgumentParser("python -m benchmarks.overhead", description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    seconds = overheads(parser.parse_args().trials)
    tenth = max(1, len(seconds) // 10)
    early, late = seconds[:tenth].mean(), seconds[-tenth:].mean()
    rows = [
        (f"seconds, first {tenth} trials", early, MOST_SECONDS),
        (f"seconds, last {tenth} of {len(seconds)}", late, MOST_SECONDS),
        ("last over first", late / early, MOST_GROWTH),
    ]
    table = [[*row, "yes" if row[1] <= row[2] else "**no**"] for row in rows]
    print(tabulate(table, ["overhead per trial", "mean", "at most", "met"], "github", ".2f"))


if __name__ == "__main__":
    main()
