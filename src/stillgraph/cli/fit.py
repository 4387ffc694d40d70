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
from stillgraph.estimators.tuning import MODELS, Goal, Tuner
from stillgraph.experiments.tracking.reporting import log_fit
from stillgraph.experiments.tracking.store import explained_store_errors
from stillgraph.report.fitted import describe_fit, describe_reading
from stillgraph.resources import limited_threads, threads_per_job
from stillgraph.tasks import TASKS
from stillgraph.tasks.metric import all_metrics, find_metric


def main(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    check_number("--budget", given.budget, allow_zero=False)
    check_integer("--seed", given.seed, least=0)
    saving.check_target(given.out)
    given.metric = find_metric(
        given.metric or TASKS[given.problem].default_metric, given.problem
    ).name
    if given.class_weight and given.problem != "classification":
        raise StillgraphError(f"--class-weight is for classes; leave it out for {given.problem}")
    given.label = _label_names(given.label, given.problem)
    options = Options.of({option.name: getattr(given, option.name) for option in fields(Options)})
    goal = Goal(**{option.name: getattr(given, option.name) for option in fields(Goal)})
    if given.nodes is None and given.edges.is_file() and given.edges.suffix.lower() != ".npz":
        raise StillgraphError("there are no labels; give the table that holds them with --nodes")
    reading = read(given.edges, given.nodes, given.graphs, options, to_fit=True)
    print(describe_reading(reading))
    with limited_threads(threads_per_job(None, 1)):
        model = Tuner(reading, goal).fit()
    files = saving.write_model(given.out, *model._stored())
    print(f"\n{describe_fit(model)}\nThe model, refitted on every label -> {given.out}")

    paths = {name: getattr(given, name) for name in ("edges", "nodes", "graphs")}
    settings = paths | asdict(reading.encoding.options) | asdict(goal)
    with explained_store_errors():
        log_fit(given.experiment, model, settings, reading.dataset.fingerprint, given.out, files)


def _label_names(flags: list[list[str]], problem: str) -> list[str]:
    """Repeated flags add columns. For classes the last one counts, as with any other option."""
    if problem == "classification" and len(flags) > 1:
        print(f"Note: --label is repeated, so only {' '.join(flags[-1])!r} is predicted")
        return flags[-1]
    return [name for flag in flags for name in flag]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "stillgraph fit", description="Choose, test and save a model for your own data."
    )
    add_files(parser)
    parser.add_argument("--out", type=Path, default=Path("model"), help="default: model")
    parser.add_argument("--experiment", default="stillgraph", help="MLflow's (default: stillgraph)")

    parser.add_argument(
        "--problem",
        choices=TASKS,
        default=Options.problem,
        help="one class for each row (default), numbers, or several labels of 0 and 1",
    )

    columns = parser.add_argument_group("columns")
    columns.add_argument(
        "--label",
        nargs="+",
        action="append",
        default=[],
        metavar="COLUMN",
        help="what to predict, blank where unknown (default: label or class); regression and "
        "multilabel take several columns",
    )
    for flag, meaning in {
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
        "--metric",
        choices=all_metrics(),
        help="what chooses the model (default: accuracy, rmse or roc_auc, by the problem)",
    )
    search.add_argument("--class-weight", choices=["balanced"], help="for imbalanced classes")
    search.add_argument(
        "--inductive", action="store_true", help="try only models that carry over to new graphs"
    )
    search.add_argument("--seed", type=int, default=0, help="of the split and the weights")
    return parser
