"""What requests send and routes return, beyond the records."""

from typing import Annotated, cast

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from council.producer.options import JobOptions
from council.records.result import JobSummary

_ForGit = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=1000)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Submission(Body):
    """A task, and the command line's options. What is left out comes from the server's settings."""

    # Listed, not derived from `JobOptions`: a new option is closed until `Roots` has considered it.
    task: str
    strategy: str = "compete"
    repo: str | None = None
    ref: _ForGit | None = None
    start_from: str | None = None
    flow: str | None = None
    team: str | None = None
    teams_file: str | None = None
    models: list[str] | None = None
    judge: str | list[str] | None = None
    main: str | None = None
    max_retention: str | None = None
    params: dict[str, JsonValue] | None = None
    verify: str | None = None
    verify_retries: int | None = None
    protect: list[str] | None = None
    setup: str | None = None
    allow_network: bool | None = None
    env: list[str] | None = None
    copy_files: list[_ForGit] | None = Field(None, alias="copy")
    budget_tokens: int | None = None
    budget_usd: float | str | None = None
    deadline: float | str | None = None
    difficulty: str | None = None
    max_children: int | None = None
    max_concurrency: int | None = None
    max_steps: int | None = None
    seed: int | None = None
    dry_run: bool | None = None

    @property
    def options(self) -> JobOptions:
        given = self.model_dump(by_alias=True, exclude_none=True, exclude={"task", "strategy"})
        return cast(JobOptions, given)


class Replaying(Body):
    legs: list[str] = []
    model: str | None = None
    judge: str | list[str] = []
    budget_tokens: int | None = None
    budget_usd: float | str | None = None
    max_retention: str | None = None
    fresh: bool = False


class Answer(Body):
    gate: str | None = Field(None, description="Needed only if the job waits at several.")


class JobPage(BaseModel):
    jobs: list[JobSummary]
    next: str | None = Field(description="Pass it as `before` for the next page.")
