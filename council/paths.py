"""Where local files live. Nothing is created here."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

FILE_NAME = "council.toml"
OVERLAY_NAME = "council.local.toml"
"""Settings beside a council.toml that stay on this machine."""


def config_dir() -> Path:
    """The user's `council.toml`, `teams.yaml`, `agents/` and `skills/`."""
    return _under_home(".", platformdirs.user_config_path)


def state_dir() -> Path:
    """What must outlive a command: the embedded Redis's data, and logs."""
    return _under_home("state", platformdirs.user_state_path)


def applied_dir() -> Path:
    """What each `apply` replaced, in one folder a checkout."""
    return state_dir() / "applied"


def cache_dir() -> Path:
    """What can be fetched or built again: programs, models, snapshots, worktrees."""
    return _under_home("cache", platformdirs.user_cache_path)


def _under_home(folder: str, platform_default: Callable[[str], Path]) -> Path:
    if home := os.environ.get("COUNCIL_HOME", "").strip():
        return (Path(home).expanduser() / folder).resolve()
    return platform_default("council")


def is_overlay(path: str) -> bool:
    """Whether this path in a repository is someone's own settings. Some file systems ignore case."""
    return path.rpartition("/")[2].lower() == OVERLAY_NAME
