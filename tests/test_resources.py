import pytest
import torch
from threadpoolctl import threadpool_info

from stillgraph import StillgraphError, resources
from stillgraph.files import write_text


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


@pytest.mark.parametrize(
    ("own", "limit"),
    [
        ("0::/", "memory.max"),
        ("0::/slurm/job_7/step_0/task_0", "slurm/job_7/memory.max"),
        ("5:cpu:/other\n4:hugetlb,memory:/slurm/job_7/step_0", "memory/slurm/job_7/{v1}"),
        ("4:memory:/docker/a:b", "memory/{v1}"),  # a container sees its own cgroup as the root
        (None, "memory.max"),
    ],
)
def test_the_limit_of_a_container_or_a_slurm_job_counts(monkeypatch, workspace, own, limit):
    monkeypatch.setattr(resources, "_CGROUPS", workspace)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", workspace / "own")
    if own:
        write_text(workspace / "own", f"{own}\n")
    limit = workspace / limit.format(v1="memory.limit_in_bytes")
    write_text(workspace / "slurm/job_8/memory.max", "1000\n")  # another job's
    write_text(workspace / "slurm/job_7/step_0/memory.max", f"{2**50}\n")
    write_text(limit, "max\n")
    resources.require_memory(2**20, "work", "remedy")
    write_text(limit, "1000\n")
    with pytest.raises(StillgraphError, match=r"work needs .* 0\.0 GiB is free; remedy"):
        resources.require_memory(2**20, "work", "remedy")
