"""How much memory and how many cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import joblib
import psutil
import torch
from threadpoolctl import threadpool_limits

from stillgraph.checks import check_choice
from stillgraph.errors import StillgraphError

DEVICES = ("cpu", "cuda", "auto")
GIB = 2**30
_ALWAYS_FREE = 2**19  # bytes; work that needs fewer takes less time than the check would
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def pick_device(name: str) -> torch.device:
    check_choice("device", name, DEVICES)
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise StillgraphError(
            "device is 'cuda', but torch finds no GPU; "
            "install a CUDA build of torch, or use device 'cpu' or 'auto'"
        )
    return torch.device("cpu")


def free_memory(device: torch.device | None = None) -> int:
    if device is not None and device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    free = psutil.virtual_memory().available
    for limit in _limit_files():  # in a container or a Slurm job, psutil reports the host
        with suppress(OSError, ValueError):
            free = min(free, int(limit.read_text()) - psutil.Process().memory_info().rss)
    return max(free, 0)


def _limit_files() -> Iterator[Path]:
    """The memory limits of this process's cgroup and of each one above it, in both cgroup versions.

    Slurm sets `--mem` on the job's cgroup, and runs the process a few levels below it.
    """
    own = {"": "/", "memory": "/"}  # by controller; version 2 names none
    with suppress(OSError, ValueError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            own |= dict.fromkeys(controllers.split(","), group)
    for controller, file in {"": "memory.max", "memory": "memory.limit_in_bytes"}.items():
        below = Path(own[controller].lstrip("/"))
        for folder in (below, *below.parents):
            yield _CGROUPS / controller / folder / file


def require_memory(needed: int, work: str, remedy: str, device: torch.device | None = None) -> None:
    """Refuse work that cannot fit, so that it ends in a message and not in the kernel's kill."""
    if needed > _ALWAYS_FREE and needed > (free := free_memory(device)):
        raise StillgraphError(
            f"{work} needs about {needed / GIB:,.1f} GiB of memory, "
            f"but {free / GIB:,.1f} GiB is free; {remedy}"
        )


def require_values(host: int, working: int, device: torch.device, work: str, remedy: str) -> None:
    """`require_memory` for float32 values, of which the `working` ones lie on the device."""
    if device.type == "cpu":
        host += working
    else:
        require_memory(4 * working, f"{work} on the GPU", remedy, device)
    require_memory(4 * host, work, remedy)


def threads_per_job(total: int | None, jobs: int) -> int:
    """Share `total` threads, by default one for each core, between `jobs` processes."""
    if total is not None:
        return max(1, total // jobs)
    share = max(1, joblib.cpu_count(only_physical_cores=True) // jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(share, int(limit))) if limit.isdigit() else share


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold torch and every loaded BLAS to one thread count."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        torch.set_num_threads(before)
