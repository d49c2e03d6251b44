"""How much more memory this process may take."""

from pathlib import Path

import psutil

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    """In bytes: the least that the machine, a container's limit and `ulimit -v` leave."""
    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    limits = (path.read_text().strip() for path in CONTAINER_LIMITS if path.exists())
    free += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - used.vms)
    return min(free)
