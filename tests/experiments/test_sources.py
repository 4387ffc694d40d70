"""What a result keeps of the user's project: its commit, and its source without passwords."""

from pathlib import Path

import pytest
import yaml
from support import TINY, artifacts, mlflow_runs, read, shell

from stillgraph.experiments import provenance
from stillgraph.experiments.tracking.redacting import redacted_python, redacted_yaml

IDEAS = (
    "import yaml\nfrom parts.shapes import eye\n\ndef design(units, rng):\n    return eye(units)\n"
)


def commit():
    shell(["git", "add", "."])
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    shell(["git", *settings, "commit", "-m", "Ideas"])
    return shell(["git", "rev-parse", "HEAD"]).strip()


def project_state():
    state = provenance.git_state()
    return state["project_commit"], state["project_dirty"]


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_result_and_its_run_keep_the_source_and_the_commit(cli, user_module, copied_store):
    for name in ("parts", "conf/model", "conf/other"):
        Path(name).mkdir(parents=True)
    user_module(IDEAS, "copied_ideas")
    user_module("from numpy import eye\nAPI_KEY = 'hunter2'\n", "parts/shapes")
    Path("conf/model/mine.yaml").write_text("defaults: [gesn, _self_]  # mine\n")
    for name in ("unused.py", "parts/data.csv", "conf/other/app.yaml", "conf/model/.env"):
        Path(name).write_text("a = 1")
    shell(["git", "init"])
    Path(".gitignore").write_text("mlflow.db*\n")
    head = commit()

    cli(f"run {TINY} model.reservoir=copied_ideas.design hydra.run.dir=out")
    (run,) = mlflow_runs("run")
    expected = {
        "copied_ideas.py": IDEAS,
        "parts/shapes.py": "from numpy import eye\nAPI_KEY = '***'\n",
        "conf/model/mine.yaml": "defaults: [gesn, _self_]  # mine\n",
    }
    assert files_in(Path("out/source")) == files_in(artifacts(run) / "source") == expected
    for record in (read("out/result.json")["git"], run.data.tags):
        assert (record["project_commit"], record["project_dirty"]) == (head, "false")

    cli(f"run {TINY} hydra.run.dir=out")
    assert list(files_in(Path("out/source"))) == ["conf/model/mine.yaml"]


def test_a_project_is_dirty_with_an_edit_or_a_source_that_git_lacks(monkeypatch):
    assert project_state() == ("unknown", "false")
    shell(["git", "init"])
    for name in ("ideas.py", "dvc.lock"):
        Path(name).write_text("1")
    assert project_state() == ("unknown", "true")
    head = commit()
    for name in ("dvc.lock", "notes.txt"):
        Path(name).write_text("2")
    assert project_state() == (head, "false")
    Path("ideas.py").write_text("2")
    assert project_state() == (head, "true")
    monkeypatch.setenv("STILLGRAPH_PROJECT_COMMIT", "0123abc-dirty")
    assert project_state() == ("0123abc", "true")


@pytest.mark.parametrize(
    "source",
    [
        "é = 'é'; TOKEN: str = 'hunter2'",
        "connect(host='h', password=(\n    'hunter2'\n    'hunter2'\n))",
        "os.environ['API_KEY'] = 'hunter2'",
        "headers = {'Authorization': 'Bearer hunter2', **more}",
        "def load(root, password='hunter2', *, secret='hunter2'): ...",
        "key = os.getenv('HF_TOKEN', 'hunter2')",
        "ADDRESS = 'postgresql://me:hunter2@host/db'",
        "ADDRESS = f'postgresql://me:hunter2@{host}/db'",
        "DSN = 'host=h password=hunter2'",
        "DSN = f'host={host} password=hunter2'",
        "x = 1  # password = 'hunter2'",
    ],
)
def test_a_password_in_python_is_hidden(source):
    hidden = redacted_python(f"import os\n{source}\nafter = 'kept'\n")
    assert "hunter2" not in hidden
    assert hidden.endswith("\nafter = 'kept'\n")
    compile(hidden, "copy", "exec")


def test_python_without_a_password_stays_as_it_is():
    source = "for token in text.split(' '):\n    f(password=password, pad_token='<pad>')  # a: b\n"
    source += "token = os.environ['HF_TOKEN']\n"
    assert redacted_python(source) == source


def test_a_password_in_a_config_is_hidden_and_its_package_stays():
    text = "# @package _global_\noptions: {api_key: hunter2, db: 'mysql://me:hunter2@h/d', n: 1}\n"
    hidden = redacted_yaml(text)
    assert "hunter2" not in hidden
    assert hidden.startswith("# @package _global_\n")
    assert yaml.safe_load(hidden)["options"]["n"] == 1
    assert redacted_yaml("n: 1\n# password: hunter2\n") == "n: 1\n# password: ***\n"
