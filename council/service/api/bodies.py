"""What requests send and routes return, beyond the records."""

import base64
from datetime import datetime
from typing import Annotated, Any, cast

from pydantic import BaseModel, ConfigDict, Field, JsonValue, create_model, model_validator

from council.errors import CouncilError
from council.options import OPTIONS, JobOptions
from council.records.result import JobSummary, Worker
from council.store.metrics import Backlog

_ForGit = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=1000)]


class Upload(BaseModel):
    """A file that a request carries itself."""

    model_config = ConfigDict(extra="forbid", strict=True)

    name: str
    content: str = Field(description="In base64.")

    def decoded(self) -> tuple[str, bytes]:
        try:
            return self.name, base64.b64decode("".join(self.content.split()), validate=True)
        except ValueError:
            raise CouncilError(
                f"files: the content of {self.name[:80]!r} is not base64. Encode it."
            ) from None


_OWN_TYPES: dict[str, Any] = {
    "ref": _ForGit | None,
    "base": _ForGit | None,
    "copy": list[_ForGit] | None,
    "files": list[Upload | str] | None,
}


class Body(BaseModel):
    """A request's JSON. A field that is unknown, or of another type, is refused."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @property
    def options(self) -> JobOptions:
        """The job options among its fields."""
        given = self.model_dump(by_alias=True, exclude_none=True)
        if files := getattr(self, "files", None):
            given["files"] = [each.decoded() if isinstance(each, Upload) else each for each in files]
        return cast(JobOptions, {name: value for name, value in given.items() if name in OPTIONS})


def _with_options(*, replay: bool) -> type[Body]:
    """A body with each option that is declared open to HTTP."""
    fields: dict[str, Any] = {
        # `copy` is taken by a method of pydantic's.
        "copy_files" if name == "copy" else name: (
            _OWN_TYPES.get(name) or option.json_type(JsonValue),
            Field(None, alias=name, description=option.described),
        )
        for name, option in OPTIONS.items()
        if option.http and (option.replay or not replay)
    }
    return create_model("Options", __base__=Body, **fields)


class Submission(_with_options(replay=False)):  # type: ignore[misc]
    """A task, and the command line's options. What is left out comes from the server's settings."""

    task: str = Field(description="A review's is its focus. That, and a fix of its findings, need none.")
    strategy: str = "compete"

    @model_validator(mode="before")
    @classmethod
    def _with_optional_task(cls, given: object) -> object:
        is_optional = isinstance(given, dict) and (
            given.get("strategy") == "review" or given.get("start_from")
        )
        return {"task": ""} | given if isinstance(given, dict) and is_optional else given


class Replaying(_with_options(replay=True)):  # type: ignore[misc]
    """Which of a job's stopped legs go on, and how."""

    legs: list[str] = []
    model: str | None = None
    fresh: bool = False


class Answer(Body):
    """Which gate is approved or rejected."""

    gate: str | None = Field(None, description="Needed only if the job waits at several.")


class JobPage(BaseModel):
    """One page of the list of jobs."""

    jobs: list[JobSummary]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class Fleet(BaseModel):
    """Who works, and what waits."""

    workers: list[Worker]
    lost: dict[str, datetime] = Field(description="By id, when each fell silent. Kept for a day.")
    queues: dict[str, Backlog]
    embedded: bool = Field(description="Whether each job starts a worker for itself.")


class Defaults(BaseModel):
    """The settings that a form shows."""

    members: list[str]
    team: str | None
    judge: list[str]
    verify: str | None
    budget_tokens: int
    budget_usd: float | None
