import os
import zipfile
from pathlib import Path

import pytest
import yaml
from support import REPO, composed, shell


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def repository_of(folder):
    return Path(shell(["git", "rev-parse", "--show-toplevel"], folder).strip())


def test_a_project_has_this_repositorys_pipeline_and_recipes(cli, workspace, monkeypatch):
    assert "cd 'my paper'\n  dvc repro" in cli("init", "my paper")
    monkeypatch.chdir("my paper")
    assert repository_of(".") == workspace / "my paper"
    for name in ("dvc.yaml", "docker/run-studies", "docker/job.yaml", ".dvc/config"):
        assert Path(name).read_bytes() == (REPO / name).read_bytes()
    assert os.access("docker/run-studies", os.X_OK)
    dockerfile = Path("docker/Dockerfile").read_text()
    assert "ARG STILLGRAPH=docker/stillgraph\n" in dockerfile
    assert "ENV STILLGRAPH_PROJECT=/project STILLGRAPH_PROJECT_COMMIT=$COMMIT\n" in dockerfile
    (wheel,) = Path("docker/stillgraph").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("stillgraph/conf/run.yaml") == (REPO / "conf/run.yaml").read_bytes()
    assert "docker/stillgraph" not in shell(["git", "status", "--porcelain", "-uall"])
    config = composed("run", "model=short_gesn", "dataset=mine", "experiment=richness")
    assert (config.model.iterations, config.dataset.nodes) == (5, "inputs/nodes.csv")


def test_every_params_file_of_the_pipeline_has_its_keys():
    def keys(folder):
        return yaml.safe_load((REPO / folder / "params.yaml").read_text()).keys()

    for folder in (".", "pipelines/demo", "pipelines/problems", "pipelines/papers"):
        assert (REPO / folder / "dvc.yaml").samefile(REPO / "dvc.yaml")
        assert keys(folder) >= keys("template")


def test_no_file_of_the_users_is_replaced(cli):
    Path("ideas.py").write_text("mine")
    Path("README.md").symlink_to("absent")
    assert "Kept your own README.md, ideas.py." in cli("init")
    assert Path("ideas.py").read_text() == "mine"
    assert not Path("absent").exists()
    with Path("params.yaml").open("a") as file:
        file.write("more: 1\n")
    before = contents(".")
    Path("docker/job.yaml").unlink()
    assert "Wrote 1 file(s)" in cli("init .")
    assert contents(".") == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dvc.yaml", "belongs to another pipeline"),
        ("params.yaml", "belongs to another pipeline"),
        ("docker", "docker"),
    ],
)
def test_a_folder_that_cannot_hold_a_project_is_left_alone(refusal, name, cause):
    Path(name).write_text("stages: {}")
    assert cause in refusal("init")
    assert list(Path().iterdir()) == [Path(name)]


def test_inside_a_repository_it_is_a_subdirectory_unless_git_ignores_it(cli, workspace):
    shell(["git", "init"])
    Path(".gitignore").write_text("/scratch/\n")
    cli("init papers/one")
    cli("init scratch/two")
    assert repository_of("papers/one") == workspace
    assert repository_of("scratch/two") == workspace / "scratch/two"


def test_without_git_dvc_is_told_so(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "git is not installed" in cli("init")
    assert "no_scm = true" in Path(".dvc/config").read_text()
