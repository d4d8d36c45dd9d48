from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict


class JobOptions(TypedDict, total=False):
    """The command line's options. What is left out, or None, comes from the settings."""

    repo: str | Path | None
    ref: str | None
    start_from: str | None
    flow: str | Path | None
    task_file: str | Path | None
    team: str | None
    teams_file: str | Path | None
    models: Sequence[str] | None
    judge: str | Sequence[str] | None
    main: str | None
    max_retention: str | None
    params: Mapping[str, object] | None
    verify: str | None
    verify_retries: int | None
    protect: Sequence[str] | None
    setup: str | None
    allow_network: bool | None
    allow_local: Sequence[int | str] | None
    env: Sequence[str] | None
    copy: Sequence[str] | None
    budget_tokens: int | None
    budget_usd: float | str | None
    deadline: float | str | None
    difficulty: str | None
    max_children: int | None
    max_concurrency: int | None
    max_steps: int | None
    seed: int | None
    dry_run: bool | None
