"""The commands' help."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from stillgraph.cli.parsers import all_parsers
from stillgraph.tasks import TASKS

EVERY_HELP = """
import contextlib, pathlib, sys
from stillgraph.cli import main
from stillgraph.cli.parsers import all_parsers

for command in ["", *all_parsers(), "stage summary", "search model=gesn,gcn"]:
    with contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
pathlib.Path("modules.txt").write_text(" ".join(sys.modules))
"""
SLOW = {"numpy", "scipy", "torch", "pandas", "sklearn", "hydra", "omegaconf", "mlflow", "optuna"}


def test_no_help_imports_a_slow_library():
    printed = subprocess.check_output([sys.executable, "-c", EVERY_HELP], text=True)
    assert not SLOW & set(Path("modules.txt").read_text().split())
    for command in all_parsers():
        assert f"usage: stillgraph {command} " in printed


@pytest.mark.parametrize("command", all_parsers())
def test_every_argument_is_explained(command):
    parser = all_parsers()[command]
    assert parser.description
    for action in parser._actions:
        assert len(re.sub(r"\(default.*?\)|^default.*", "", action.help or "").split()) >= 2, (
            action.dest
        )


def test_the_help_of_a_search_lists_the_users_own_configs_too(cli, capsys):
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/hops_100%.yaml").touch()
    with pytest.raises(SystemExit, match="0"):
        cli("search -h")
    assert {"hops_100%", "gesn", "cora", "quick"} <= set(
        re.split(r"[,\s]", capsys.readouterr().out)
    )


def test_each_choice_of_problem_names_its_own_task():
    assert [task.problem for task in TASKS.values()] == list(TASKS)


@pytest.mark.parametrize("line", ["fit --nodes nodes.csv", "predict model"])
def test_flags_that_do_not_go_together_get_the_commands_usage(cli, capsys, line):
    with pytest.raises(SystemExit, match="2"):
        cli(line)
    command, printed = line.split()[0], capsys.readouterr().err
    assert printed.startswith(f"usage: stillgraph {command} ")
    assert f"stillgraph {command}: error: give --edges or --data" in printed
