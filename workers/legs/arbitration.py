"""An arbiter's attempt: each reading of a ballot is a conversation of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from council.records.ballot import Verdict
from council.records.job import JobSpec
from council.records.project import Patch
from council.routing.media import tokens_of
from council.store.stored_leg import StoredLeg
from council.strategy.context import seeded
from strategies.judging import ballot
from strategies.judging.arbiter import Arbiter, BallotTooLong, Reading
from strategies.reviewing.arbiter import ReviewArbiter
from workers.agent.assignment import Assignment
from workers.agent.attachments import Attached
from workers.agent.loop import run_agent
from workers.errors import ContextOverflow
from workers.harnesses.judge import OutsideJudge
from workers.legs.experiments import Experiments
from workers.legs.inspection import JudgesTools
from workers.legs.transcript import Recorder
from workers.models.interface import Model
from workers.workspace.interface import Workspace


async def arbitrate(
    spec: JobSpec,
    leg: StoredLeg,
    assignment: Assignment,
    model: Model | OutsideJudge,
    recorder: Recorder,
    open_tree: Callable[[Patch], Awaitable[Workspace]],
    objections: list[str],
    experiments: Experiments | None,
    warn: Callable[[str], Awaitable[None]],
    attached: Attached,
) -> Verdict:
    """The judge's verdict. What it objects to on the way is added to `objections`."""
    request = leg.request
    judges_tools = JudgesTools(open_tree, experiments, is_review=bool(spec.change))

    async def judge(reading: Reading) -> str:
        reading.quotable.extend(attached.quotable())
        reading = replace(reading, prompt=attached.before(reading.prompt, ballot.escape))
        conversation = recorder.conversation(reading.conversation)
        carried = recorder.count_in(reading.conversation, assignment.carried)
        if isinstance(model, OutsideJudge):
            return await model.read(reading, replace(assignment, carried=carried), conversation)
        tools, prompt = await judges_tools.for_reading(reading, runs_code=not model.whole_file)
        if experiments and not (tools or model.whole_file or model.small):
            code = "change" if spec.change else "patches"
            await warn(f"{request.id} had too few tokens to run the {code}. Raise the budget to let it.")

        def check(reply: str) -> str | None:
            reading.quotable.extend(step.text for step in conversation.steps if step.role == "tool")
            return reading.check(reply)

        asked = replace(
            assignment,
            carried=carried,
            prompt=prompt,
            max_steps=reading.steps,
            extension=0,
            check=check,
            schema=reading.schema,
            extra_tools=tools,
        )
        try:
            return await run_agent(asked, model, conversation, None)
        except ContextOverflow as overflow:
            raise BallotTooLong from overflow

    allowance = leg.allowance if spec.limits.budget_tokens else None
    if recorder.meter:  # A reading gives a quarter of its tokens to the reply.
        allowance = recorder.meter.tighter(allowance, leg.nanodollar_allowance, output_share=0.25)
    if isinstance(model, OutsideJudge):
        allowance = model.tokens_for_ballots(allowance)
    size = tokens_of(spec.attachments, leg.model)
    if allowance is not None:  # The last reading must still be able to reserve their worst case.
        allowance -= size.bound - size.likely
    # An argument's room is in bytes, and a ballot is sized at two of them a token.
    is_argument = isinstance(model, OutsideJudge) and model.launcher.harness().takes_argument
    changed = [file.path for each in request.candidates if each.patch for file in each.patch.files]
    changed += [each.place[0] for each in request.candidates if each.place]
    briefing = partial(assignment.briefing.render, assignment.briefing.conventions.over(changed))
    task, chars = request.task or spec.task, request.candidate_chars
    kind = partial(ReviewArbiter, change=spec.change) if spec.change else Arbiter
    arbiter = kind(
        judge,
        task,
        chars,
        model.context,
        allowance,
        None if model.small else briefing,
        objections,
        attached=size.bound // 2 if is_argument else size.likely,
    )
    try:
        return await arbiter.decide(request.candidates, seeded(spec.seed, request.id))
    except BallotTooLong as too_long:
        raise too_long.__cause__ or too_long from None
