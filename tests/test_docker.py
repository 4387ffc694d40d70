"""What can be checked without an engine. tests/cluster runs the recipes."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from support import REPO

DOCKER = REPO / "docker"


@pytest.fixture
def run_studies(tmp_path):
    """With a `stillgraph` that notes its arguments, and fails on the word bad."""
    stub = tmp_path / "stillgraph"
    stub.write_text('#!/bin/sh\necho "$*"\ncase "$*" in *bad*) exit 1;; esac\n')
    stub.chmod(0o755)
    Path("list").write_text("\ufeff# comment\na=1 b=*\n\nc=$(id)\r\nbad\nd=4")
    settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STUDIES": "list"}

    def run(*arguments):
        command = [DOCKER / "run-studies", *arguments]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        return done.returncode, done.stdout.replace("search hydra.sweep.dir=results/study-", "")

    return run


def test_each_index_gets_its_lines_as_text(run_studies):
    assert run_studies("0") == (0, "0 a=1 b=*\nsync\n")
    assert run_studies("1", "2") == (0, "1 c=$(id)\n3 d=4\nsync\n")
    assert run_studies("0", "2") == (1, "0 a=1 b=*\n2 bad\nsync\n")
    assert [run_studies(*bad)[0] for bad in (["4"], ["x"], [])] == [1, 2, 2]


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


def test_the_recipes_cover_the_whole_list():
    count = len(re.findall(r"^\w", (DOCKER / "studies.txt").read_text(), re.MULTILINE))
    assert yaml.safe_load((DOCKER / "job.yaml").read_text())["spec"]["completions"] == count
    assert f"--array=0-{count - 1}\n" in (DOCKER / "studies.sbatch").read_text()
