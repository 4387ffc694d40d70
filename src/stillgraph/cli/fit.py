"""`stillgraph fit`"""

import argparse
from dataclasses import asdict, fields
from pathlib import Path

from stillgraph.checks import check_integer, check_number
from stillgraph.cli.inputs import add_files
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read
from stillgraph.errors import StillgraphError
from stillgraph.estimators import saving
from stillgraph.estimators.metrics import METRICS
from stillgraph.estimators.tuning import MODELS, Goal, Tuner
from stillgraph.experiments.tracking.reporting import log_fit
from stillgraph.experiments.tracking.store import explained_store_errors
from stillgraph.report.fitted import describe_fit, describe_reading
from stillgraph.resources import limited_threads, threads_per_job


def main(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    check_number("--budget", given.budget, allow_zero=False)
    check_integer("--seed", given.seed, least=0)
    saving.check_target(given.out)
    options = Options.of({option.name: getattr(given, option.name) for option in fields(Options)})
    goal = Goal(**{option.name: getattr(given, option.name) for option in fields(Goal)})
    if given.nodes is None and given.edges.is_file() and given.edges.suffix.lower() != ".npz":
        raise StillgraphError("there are no labels; give the table that holds them with --nodes")
    reading = read(given.edges, given.nodes, given.graphs, options, to_fit=True)
    print(describe_reading(reading))
    with limited_threads(threads_per_job(None, 1)):
        model = Tuner(reading, goal).fit()
    files = saving.save(model, given.out)
    print(f"\n{describe_fit(model)}\nThe model, refitted on every label -> {given.out}")

    paths = {name: getattr(given, name) for name in ("edges", "nodes", "graphs")}
    settings = paths | asdict(reading.encoding.options) | asdict(goal)
    with explained_store_errors():
        log_fit(given.experiment, model, settings, reading.dataset.fingerprint, given.out, files)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "stillgraph fit", description="Choose, test and save a classifier for your own data."
    )
    add_files(parser)
    parser.add_argument("--out", type=Path, default=Path("model"), help="default: model")
    parser.add_argument("--experiment", default="stillgraph", help="MLflow's (default: stillgraph)")

    columns = parser.add_argument_group("columns")
    for flag, meaning in {
        "--label": "the labels, blank where unknown (default: label or class)",
        "--id": "the node ids (default: id, or else the first column)",
        "--source": "where each edge starts (default: source, from, ...)",
        "--target": "where it ends (default: target, to, ...)",
        "--weight": "the edge weights (default: weight, if there is one)",
        "--graph-id": "each node's graph (default: graph_id or graph)",
    }.items():
        columns.add_argument(flag, metavar="COLUMN", help=meaning)
    for flag, meaning in {"--ignore": "no features", "--categorical": "codes, not numbers"}.items():
        several = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
        columns.add_argument(flag, help=f"node columns that are {meaning}", **several)  # type: ignore[arg-type]
    columns.add_argument("--unlabelled", metavar="TEXT", help="a label that means none, such as NA")
    columns.add_argument("--undirected", action="store_true", help="every edge runs both ways")

    search = parser.add_argument_group("search")
    search.add_argument(
        "--model",
        choices=MODELS,
        default=Goal.model,
        help="auto (default), or a paper's: gesn for nodes, ugcn for graphs",
    )
    search.add_argument(
        "--budget", type=float, default=Goal.budget, metavar="SECONDS", help="default: 60"
    )
    search.add_argument(
        "--metric", choices=METRICS, default=Goal.metric, help="what chooses the model"
    )
    search.add_argument("--class-weight", choices=["balanced"], help="for imbalanced classes")
    search.add_argument(
        "--inductive", action="store_true", help="try only models that carry over to new graphs"
    )
    search.add_argument("--seed", type=int, default=0, help="of the split and the weights")
    return parser
