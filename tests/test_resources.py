import pytest
import torch
from threadpoolctl import threadpool_info

from stillgraph import StillgraphError, resources


@pytest.mark.parametrize(
    ("total", "jobs", "omp", "expected"),
    [(None, 1, "", 8), (None, 3, "", 2), (None, 20, "", 1), (None, 2, "3", 3), (6, 2, "1", 3)],
)
def test_jobs_share_threads(monkeypatch, total, jobs, omp, expected):
    monkeypatch.setattr(resources.joblib, "cpu_count", lambda **_: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert resources.threads_per_job(total, jobs) == expected


def test_the_limit_reaches_every_pool_and_is_lifted():
    before = torch.get_num_threads()
    with resources.limited_threads(1):
        assert {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())} == {
            1
        }
    assert torch.get_num_threads() == before


def test_devices_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resources.pick_device("auto").type == "cpu"
    with pytest.raises(StillgraphError, match="finds no GPU"):
        resources.pick_device("cuda")


def test_a_containers_limit_counts(monkeypatch, workspace):
    monkeypatch.setattr(resources, "_CGROUP_LIMITS", [workspace / "limit"])
    (workspace / "limit").write_text("max\n")
    resources.require_memory(2**20, "work", "remedy")
    (workspace / "limit").write_text("1000\n")
    with pytest.raises(StillgraphError, match=r"work needs .* 0\.0 GiB is free; remedy"):
        resources.require_memory(2**20, "work", "remedy")
