from pathlib import Path

import pytest
import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from support import TINY

from stillgraph.experiments.launching.composing import TrialConfigs


def dumps():
    paths = sorted(Path("study/trials").glob("*/.hydra/*.yaml"))
    return {path: yaml.safe_load(path.read_text()) for path in paths}


@pytest.mark.parametrize(
    ("searched", "reused"),
    [
        ("++model.direction=in,out readout.per_sample=true,false", True),
        ("readout.penalties=[1.0],[0.1,10.0]", False),
    ],
)
@pytest.mark.slow
def test_trials_get_the_configs_that_hydra_would_compose(cli, monkeypatch, searched, reused):
    composed, compose = [], ConfigLoaderImpl.load_sweep_config
    monkeypatch.setattr(
        ConfigLoaderImpl, "load_sweep_config", lambda *a: composed.append(a) or compose(*a)
    )
    search = f"search {TINY} {searched} search.evaluate=false hydra.sweep.dir=study"
    search += " hydra.sweeper.n_trials=4 hydra.sweeper.storage=null"
    cli(search)
    ours, count = dumps(), len(composed)
    monkeypatch.setattr(TrialConfigs, "_copied", lambda *_: None)
    cli(search)
    assert len(ours) == 12
    assert ours == dumps()
    assert (count == 1) == reused
    assert len(composed) - count > 4  # one for each trial, and more for the checks
