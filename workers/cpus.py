"""How many cores this process may use: those it may run on, within its cgroup's CPU quota.

`os.process_cpu_count` knows no quota, and loky's `cpu_count` reads only the root cgroup's, so it would
miss a systemd unit's `CPUQuota`.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(proc: Path = Path("/proc/self")) -> int:
    """The number of cores to use. Part of a core counts as one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # macOS has no /proc.
        for folder in _cgroups(proc):
            cores = min(cores, _quota(folder) or cores)
    return cores


def _cgroups(proc: Path) -> Iterator[Path]:
    """The folders of this process's CPU cgroup and of its ancestors, as far up as they are mounted."""
    own = {}
    for line in (proc / "cgroup").read_text(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            own["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            own["cgroup"] = PurePosixPath(path)
    for line in (proc / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, filesystem = line.partition(" - ")
        root, mount_point = mount.split(" ")[3:5]
        group = own.get(filesystem.partition(" ")[0])
        # A container may have only its own part of the hierarchy mounted.
        if group and group.is_relative_to(root):
            below = group.relative_to(root)
            yield from (Path(mount_point, each) for each in (below, *below.parents))


def _quota(folder: Path) -> int | None:
    """A cgroup's quota in cores, if it has one. Version 2 writes no limit as "max", and version 1 as -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((folder / name).read_text() for name in names).split()
            return math.ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None
