"""Every command's parser. This package imports no slow library, so that help comes at once."""

from argparse import ArgumentParser, Namespace

from stillgraph.cli.parsers import datasets, jobs, own_data, project, results

# These get their arguments as they were typed, and their parsers only give the help.
PARSED_BY_HYDRA = ("run", "search", "stage sweep")

# Each command's summary, and what adds its arguments.
_COMMANDS = {
    "inspect": ("print the schema that fit would use for your own files", own_data.inspect),
    "fit": ("choose, test and save a model for your own files", own_data.fit),
    "predict": ("predict for your own files with a saved model", own_data.predict),
    "refresh": ("fit a saved model's settings again on new labels and rows", own_data.refresh),
    "init": ("start a project with a DVC pipeline, for your own paper", project.init),
    "run": ("score one configuration on all splits; -m sweeps over several", jobs.run),
    "search": ("select models with Optuna, then score them on test", jobs.search),
    "evaluate": ("score a finished search's models on test", results.evaluate),
    "compare": ("test the differences between results", results.compare),
    "export": ("save a study's selected model", results.export),
    "verify": ("compute stored scores again, and compare them with a reference", results.verify),
    "rerun": ("repeat a recorded run, and compare it with the record", results.rerun),
    "fetch": ("download and check datasets", datasets.fetch),
    "split": ("store and check the splits of datasets", datasets.split),
    "report": ("write the HTML report, its tables and its figures", results.report),
    "sync": ("send MLflow the records that it missed", project.sync),
    "ui": ("browse the recorded runs in MLflow", project.ui),
    "stage": ("run a step that only dvc.yaml needs", project.stage),
    "stage sweep": ("run a sweep of the pipeline", jobs.sweep),
}


def all_parsers() -> dict[str, ArgumentParser]:
    """By the command's name, such as `fit` or `stage sweep`."""
    return {command: parser_of(command) for command in _COMMANDS}


def parser_of(command: str) -> ArgumentParser:
    _, add_arguments = _COMMANDS[command]
    parser = ArgumentParser(f"stillgraph {command}")
    add_arguments(parser)
    return parser


def parse(command: str, arguments: list[str]) -> Namespace:
    return parser_of(command).parse_intermixed_args(arguments)


def find_command(argv: list[str], version: str) -> tuple[str, list[str]]:
    """The command and its arguments. Without a command, this prints the help and exits."""
    if (both := " ".join(argv[:2])) in _COMMANDS:
        return both, argv[2:]
    parser = ArgumentParser(
        "stillgraph", description="Learn on nodes and graphs with untrained GNNs."
    )
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, (summary, _) in _COMMANDS.items():
        if " " not in command:
            commands.add_parser(command, help=summary)
    return parser.parse_args(argv[:1] or ["--help"]).command, argv[1:]
