"""Cores are counted from files laid out as Linux lays them out."""

import os

import pytest

from tests.support.shells import write
from workers.cpus import usable_cores


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "kind", "root", "files", "cores"),
    [
        ("0::/", "cgroup2", "/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", "cgroup2", "/", {"cpu.max": "1000 100000\n"}, 1),
        ("0::/", "cgroup2", "/", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a/b", "cgroup2", "/", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "max 100000\n"}, 3),
        ("0::/a", "cgroup2", "/", {"b/cpu.max": "100000 100000\n"}, 16),
        ("4:cpu,cpuacct:/docker/x\n3:cpuset:/\n0::/", "cgroup", "/docker/x", v1(".", 400000), 4),
        ("1:cpu:/a/b", "cgroup", "/", v1(".", -1) | v1("a", 500000) | v1("a/b", -1), 5),
        (None, "cgroup2", "/", {}, 16),
    ],
)
def test_the_tightest_quota_counts(tmp_path, monkeypatch, groups, kind, root, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    write(tmp_path / "mounted", files)
    mounts = f"37 22 0:33 {root} {tmp_path}/mounted rw shared:9 - {kind} none rw\n"
    if groups:
        write(tmp_path, {"cgroup": f"{groups}\n", "mountinfo": f"2 1 8:1 / / rw - xfs a rw\n{mounts}"})
    assert usable_cores(tmp_path) == cores
