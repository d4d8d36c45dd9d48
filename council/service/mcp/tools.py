"""The tools. Their docstrings and argument descriptions are what the calling agent reads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Unpack

from pydantic import Field, JsonValue

from council.errors import CouncilError
from council.options import OPTIONS, JobOptions, with_parameters
from council.producer.candidates import chosen_patch
from council.producer.listing import Search, find_jobs
from council.producer.producer import Producer
from council.service.mcp import results
from council.service.mcp.results import Result
from council.service.roots import Roots

# Clients commonly give up on a tool after 60 s.
USUAL_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 20, 40

JobName = Annotated[str, Field(description="A job's id, or a unique prefix of it.")]
LegId = Annotated[str | None, Field(description="A leg's id from get_job. Default: the job's own result.")]
Offset = Annotated[int, Field(ge=0, description="The last page's next_offset.")]
_OPTIONS = {
    name: Annotated[
        option.json_type(JsonValue), Field(description=option.help if option.mcp is True else option.mcp)
    ]
    for name, option in OPTIONS.items()
    if option.mcp
}


class Tools:
    """One method for each tool that the MCP server offers."""

    def __init__(self, cwd: Path, roots: Roots) -> None:
        self._cwd, self._roots = cwd, roots

    @with_parameters(_OPTIONS)
    def submit_job(
        self,
        task: Annotated[
            str,
            Field(
                description="Complete in itself: members see none of your conversation. "
                "For a review it is the focus, and may be empty."
            ),
        ],
        strategy: Annotated[
            str,
            Field(
                description="compete for a patch, judge for an answer, review for the defects in this "
                "branch's changes, or any from `council strategies`."
            ),
        ] = "compete",
        **options: Unpack[JobOptions],
    ) -> Result:
        """Give a task to several agents, and return the job's id at once. Then call follow_job.

        This spends the user's tokens, and each call starts a new job. Members work on a snapshot, so no
        file here changes. Whatever is left out comes from the user's settings.
        """
        with self._connected() as (producer, notices):
            draft = self._roots.draft(producer, strategy, task, options)
            job_id = producer.start(draft)
        limits = draft.spec.limits.model_dump(include={"budget_tokens", "budget_usd"})
        return {
            "id": job_id,
            "status": "queued",
            "models": draft.spec.all_models,
            **limits,
            "notices": notices,
        }

    def follow_job(
        self,
        job: JobName,
        cursor: Annotated[
            str, Field(pattern=r"^[0-9]{1,19}(-[0-9]{1,19})?$", description="From the last call.")
        ] = "0",
        wait_seconds: Annotated[
            float, Field(ge=0, description=f"More than {LONGEST_WAIT_SECONDS} counts as that.")
        ] = USUAL_WAIT_SECONDS,
    ) -> Result:
        """Wait a while for a job, and return what has happened since the cursor.

        While the status is queued or running, call it again with the new cursor. After that, the result
        holds all that get_job would.
        """
        events = []
        with self._connected() as (producer, notices):
            job_id = producer.resolve(job)
            with suppress(TimeoutError):
                # Never 0, so that it reads at least once.
                for event in producer.follow(
                    job_id, cursor, min(max(wait_seconds, 0.1), LONGEST_WAIT_SECONDS)
                ):
                    events.append(event)
            found = producer.store.jobs.get(job_id)
        return (results.outcome(found) if found.at_rest else results.summary(found)) | {
            "events": results.progress(events),
            "cursor": events[-1].id if events else cursor,
            "notices": notices,
        }

    def get_job(self, job: JobName) -> Result:
        """A job as it stands: its status, answer, how that was decided, cost, and each leg in brief.

        `verified` is null where nothing was tested. Long texts are cut: get_patch and get_answer have them.
        """
        with self._connected() as (producer, _):
            return results.outcome(producer.store.jobs.get(producer.resolve(job)))

    def get_patch(self, job: JobName, leg: LegId = None, offset: Offset = 0) -> Result:
        """One page of the winning patch, or a leg's. Joined, the pages are fit for `git apply`."""
        with self._connected() as (producer, notices):
            patch = chosen_patch(producer, producer.resolve(job), leg, pick_with="`leg`")
        return results.page(patch.text, offset) | {"notices": notices}

    def get_answer(self, job: JobName, leg: LegId = None, offset: Offset = 0) -> Result:
        """One page of a job's answer, or of a leg's final reply."""
        with self._connected() as (producer, _):
            found = producer.store.jobs.get(producer.resolve(job))
        if not (text := found.leg(leg).text if leg else found.answer):
            whose = f"Leg {leg}" if leg else f"Job {found.id} ({found.status})"
            raise CouncilError(f"{whose} has no answer. get_job shows which legs have one.")
        return results.page(text, offset)

    def cancel_job(self, job: JobName) -> Result:
        """Stop a job's spending. What its legs have done so far is kept."""
        with self._connected() as (producer, _):
            job_id = producer.resolve(job)
            if cancelled := producer.cancel(job_id):
                producer.wait_until_stopped(job_id)
            return results.summary(producer.store.jobs.get(job_id)) | {"had_already_ended": not cancelled}

    def list_jobs(
        self,
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
        search: Annotated[str, Field(description="Words to find in its task, repository or person.")] = "",
    ) -> Result:
        """The latest jobs, newest first."""
        with self._connected() as (producer, _):
            jobs, _cursor = find_jobs(producer.store, Search(search), limit)
            return {"jobs": [results.summary(each) for each in jobs]}

    @contextmanager
    def _connected(self) -> Iterator[tuple[Producer, list[str]]]:
        """Anew for each call: notices reach the call that caused them, and an idle Redis may have left."""
        notices: list[str] = []
        with closing(Producer(cwd=self._cwd, notify=notices.append)) as producer:
            yield producer, notices
