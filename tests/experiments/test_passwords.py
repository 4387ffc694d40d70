"""Passwords reach the user's code, and nothing that is written."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from servers import PASSWORD
from support import REPO, STILLGRAPH, mlflow_runs, read, shell

from stillgraph.addresses import PREFIX, concealed, revealed
from stillgraph.errors import StillgraphError
from stillgraph.experiments.launching import launch, search_path
from stillgraph.experiments.launching.quoting import quote_where_needed
from stillgraph.experiments.overrides import _read, concealed_override, holds_password

LOCKED = f"""
    import torch
    from torch_geometric.datasets import KarateClub

    from stillgraph import Encoder

    def check(*given):
        for text in given:
            if {PASSWORD[::-1]!r}[::-1] not in text or "wrong" in text:
                raise PermissionError(f"{{text}} is refused")

    def load(root, url, password):
        check(url, password)
        return KarateClub()[0]

    class Same(Encoder):
        def __init__(self, token="", pad_token="pad"):
            self.token, self.pad_token = token, pad_token

        def fit(self, data, y=None):
            return self

        def transform(self, data):
            check(self.token)
            return data.x.numpy()

    class Net(torch.nn.Linear):
        def __init__(self, in_channels, out_channels, api_key):
            check(api_key)
            super().__init__(in_channels, out_channels)

        def forward(self, x, edge_index):
            return super().forward(x)
"""
FLAGS = "--import locked.load --import locked.Same"
MODEL = "model=custom model.encoder=locked.Same"
LOADER = "dataset=pyg dataset.loader=locked.load dataset.n_splits=2"


@pytest.fixture(autouse=True)
def _locked(user_module):
    user_module(LOCKED, "locked")


def options(password=PASSWORD):
    return f"+dataset.options.url=db://me:{password}@host/a +dataset.options.password={password}"


def write_conf(password=PASSWORD, host="host"):
    Path("conf/dataset").mkdir(parents=True, exist_ok=True)
    Path("conf/dataset/shop.yaml").write_text(
        "loader: locked.load\nn_splits: 2\n"
        f"options:\n  url: db://me:{password}@{host}/a\n  password: {password}\n"
    )


def leaks(folder="."):
    paths = [path for path in Path(folder).rglob("*") if path.parts[0] != "conf"]
    secret = PASSWORD.encode()
    return [p for p in paths if PASSWORD in str(p) or (p.is_file() and secret in p.read_bytes())]


def forget():
    """As a new process would."""
    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        del os.environ[name]


@pytest.mark.parametrize("origin", ["line", "file", "variable", "variable in a file"])
def test_no_file_holds_a_password(cli, refusal, monkeypatch, origin):
    monkeypatch.setenv("KEY", PASSWORD)
    password = "${oc.env:KEY}" if "variable" in origin else PASSWORD
    write_conf(password)
    dataset = "dataset=shop" if "file" in origin else f"{LOADER} {options(password)}"
    line = f"{dataset} {MODEL} +model.token={password} +model.pad_token=shown"
    printed = cli(f"search {line} hydra.sweeper.n_trials=1 hydra.sweep.dir=out measures=[]")
    printed += cli(f"run -m {line} seed=0,1")
    printed += cli(
        f"run {dataset} model=torch model.module=locked.Net model.epochs=1",
        f"+model.api_key={password}",
    )
    printed += cli(f"run {dataset} model=links model.rounds=1 dataset.n_splits=1")
    model = read("out/result.json")["config"]["model"]
    assert (model["token"], model["pad_token"]) == ("***MODEL_TOKEN***", "shown")

    rerun = f"rerun {mlflow_runs('study')[0].info.run_id}"
    for command in ("evaluate out", "export out", rerun, "predict model --dataset out"):
        forget()
        assert "variable STILLGRAPH_SECRET_MODEL_TOKEN" in refusal(f"{command} {FLAGS}")
        os.environ["STILLGRAPH_SECRET_MODEL_TOKEN"] = PASSWORD
        printed += cli(f"{command} {FLAGS}")  # the dataset's come from conf/
    forget()
    assert cli(f"verify out {FLAGS}").startswith("ok")
    write_conf(password, host="another")
    assert "variable STILLGRAPH_SECRET_DATASET_" in cli(f"verify out {FLAGS}")
    assert PASSWORD not in printed
    assert not leaks()


@pytest.mark.slow
def test_workers_inherit_a_password_and_share_the_threads():
    line = f"run -m {LOADER} {options()} model.units=8 model.reservoir=ring,orthogonal threads=2"
    line += " hydra/launcher=joblib hydra.launcher.n_jobs=2 hydra.sweep.dir=out"
    assert PASSWORD not in shell([*STILLGRAPH, *line.split()])
    results = [read(f"out/{i}/result.json") for i in range(2)]
    assert [(r["reservoir"], r["threads"]) for r in results] == [("ring", 1), ("orthogonal", 1)]
    assert len(mlflow_runs("run")) == 2
    assert not leaks()


def test_a_file_among_the_packaged_ones_is_not_dumped(cli, monkeypatch):
    shutil.copytree(REPO / "conf", "conf")
    for module in (launch, search_path, search_path.conf_folder):
        monkeypatch.setattr(module, "conf_dir", Path("conf").absolute)
    write_conf()
    with Path("conf/dataset/shop.yaml").open("a") as file:
        file.write("name: shop\ntask: node\nreader: pyg\n")
    cli("run dataset=shop model.units=8")
    assert not leaks()


def test_an_error_of_the_users_code_shows_no_password(cli, refusal, capsys):
    wrong = f"wrong{PASSWORD}"
    for line in (
        f"run {LOADER} {options(wrong)}",
        f"fetch {LOADER} {options(wrong)}",
        f"run {LOADER} {options()} {MODEL} +model.token={wrong}",
    ):
        message = refusal(line)
        assert "is refused" in message
        assert PASSWORD not in message
    with pytest.raises(SystemExit):  # Hydra logs a multirun's error, and adds a line of its own
        cli(f"run -m {LOADER} {options()} {MODEL} +model.token={wrong}")
    assert PASSWORD not in capsys.readouterr().err
    assert not leaks()


def test_a_config_that_was_stored_with_its_passwords_passes_none_on(cli):
    line = f"search {LOADER} {options()} {MODEL} +model.token={PASSWORD} search.evaluate=false"
    cli(f"{line} hydra.sweeper.n_trials=1 hydra.sweep.dir=out measures=[]")
    stored = Path("out/selection.json")
    name = read(stored)["config"]["dataset"]["name"]
    stored.write_text(revealed(stored.read_text()).replace(name, f"locked.load-{PASSWORD}"))
    forget()
    cli(f"evaluate out {FLAGS}")
    assert "It gives all" in cli(f"export out {FLAGS}")
    assert leaks() == [stored]


@pytest.mark.parametrize(
    "value",
    [
        "db://me:s3:c/r@et@host:1/a",
        "db://host/a?user=me&password=s3cret&b=1",
        "host=a password='s3 cret' user=me",
        "Server=a;PWD=s3;cret;User Id=me",
        {"headers": {"X-Api-Key": "s3cret"}, "a": [{"db_passwd": "s3cret"}]},
    ],
)
def test_each_form_is_concealed_and_comes_back(value):
    hidden = concealed(value, "dataset.options.a")
    assert "s3" not in str(hidden)
    assert "cret" not in str(hidden)
    assert concealed(hidden, "elsewhere") == hidden
    assert revealed(hidden) == value


@pytest.mark.parametrize(
    "override",
    [
        "+model.token=s3cret",
        "+model.token=007",
        "+model.token=s3(cret",
        "++model.secret='s3, \"cret'",
        "dataset.options={a:[1,null],b:{password:s3cret}}",
        "+model.url=db://me:s3@a/b,db://me:s3cret@c/d",
        "hydra.sweeper.storage=db://me:s3,cret@a/b",
        "hydra.sweeper.storage=db://a/b?password=s3cret",
    ],
)
def test_an_override_keeps_its_meaning(override):
    hidden = concealed_override(quote_where_needed(override))
    assert holds_password(override)
    assert "***" in hidden
    assert "s3" not in hidden
    assert revealed(_read(hidden)[1]) == _read(override)[1]


def test_other_overrides_are_left_alone():
    line = "-m +model.pad_token=a +model.token=true model.units=range(1,3) data_dir=a@b dataset=a,b"
    for override in shlex.split(line):
        assert concealed_override(override) == override
        assert not holds_password(override)
    with pytest.raises(StillgraphError, match="cannot be searched"):
        concealed_override("+model.token=range(1,3)")
