"""What can be checked without an engine. tests/cluster runs the recipes."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import REPO, shell

DOCKER = REPO / "docker"


@pytest.fixture
def run_studies(tmp_path):
    """With a `stillgraph` that notes its arguments, and fails on the word bad."""
    stub = tmp_path / "stillgraph"
    stub.write_text('#!/bin/sh\nIFS="|"; echo "$*"\ncase "$*" in *bad*) exit 1;; esac\n')
    stub.chmod(0o755)
    Path("list").write_text("\ufeff# it's a comment\na=1 b=*\n\nc=$(id)\r\nbad\nd=4")

    shutil.copytree(DOCKER, "image/docker")

    def run(*arguments):
        settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STUDIES": "list"}
        command = ["image/docker/run-studies", *arguments]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        printed = done.stdout.replace("search|hydra.sweep.dir=results/study-", "")
        return done.returncode, printed + done.stderr

    return run


def test_each_index_gets_its_lines_as_text(run_studies):
    assert run_studies("0") == (0, "0|a=1|b=*\nsync\n")
    assert run_studies("1", "2") == (0, "1|c=$(id)\n3|d=4\nsync\n")
    assert run_studies("0", "2") == (1, "0|a=1|b=*\n2|bad\nsync\n")
    assert [run_studies(bad)[0] for bad in ("4", "x", "-1")] == [1, 2, 2]


def test_every_worker_runs_the_whole_list_and_the_first_reports(run_studies):
    Path("list").write_text("a=1\nb=2\n")
    assert run_studies() == run_studies("--worker=1") == (0, "0|a=1\n1|b=2\nsync\n")
    Path("image/inputs").mkdir()
    Path("image/params.yaml").touch()
    report = f"report|results/study-0|results/study-1|--names={Path.cwd()}/image/params.yaml"
    expected = (0, f"0|a=1\n1|b=2\n{report}\nsync\n")
    assert run_studies("--worker=0") == expected
    assert Path("inputs").samefile("image/inputs")


@pytest.mark.parametrize(
    "line",
    [
        """'model.radius=choice(1, 2)' "a=it's" b=my\\ file""",
        """'a="x, y"' b=c#d '#e' '' # and it's a comment""",
    ],
)
def test_a_line_is_split_as_a_shell_splits_it(run_studies, line):
    Path("list").write_text(line)
    script = f'set -- {line}\nIFS="|"; echo "$*"'
    assert run_studies() == (0, f"0|{shell(['sh', '-c', script])}sync\n")


def test_an_open_quote_is_refused_before_any_study(run_studies):
    Path("list").write_text("a=1\nb='2\n")
    message = "run-studies: line 2 of list: No closing quotation; mend its quotes\n"
    assert run_studies() == (1, message)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
@pytest.mark.slow
def test_a_signal_stops_the_search_and_leaves_one_try_at_a_sync(tmp_path, sent, status):
    stub = tmp_path / "stillgraph"
    stub.write_text(
        '#!/bin/sh\n[ "$1" = sync ] && { echo sync; exit 1; }\n'
        "trap 'sleep 0.3; echo cleaned up; exit 143' TERM\n"
        'echo "$3"\nfor _ in $(seq 100); do sleep 0.1; done\n'
    )
    stub.chmod(0o755)
    Path("list").write_text("first\nsecond\n")
    with subprocess.Popen(
        [DOCKER / "run-studies", "0", "1"],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "STUDIES": "list"},
        stdout=subprocess.PIPE,
        text=True,
        # A pytest in the background would pass on its ignoring of INT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        assert script.stdout.readline() == "first\n"
        script.send_signal(sent)
        assert (script.stdout.read(), script.wait(30)) == ("cleaned up\nsync\n", status)
