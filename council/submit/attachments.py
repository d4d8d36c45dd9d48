"""A job's attachments: storing them, and refusing a job whose models or budget cannot bear them."""

import os
from collections.abc import Sequence

from council.config.providers import secret_values
from council.config.schema import Settings
from council.errors import CouncilError
from council.options import JobOptions
from council.producer.producer import Producer
from council.records.attachment import Attachment
from council.records.job import JobSpec
from council.records.models import ModelName
from council.records.roster import Member, ModelFacts
from council.records.usage import NANODOLLARS
from council.routing.contexts import expected_context
from council.routing.media import Tokens, is_known_to_take, tokens_of, why_unfit
from council.routing.policy import Policy
from council.submit.checks import quote_for_a_token

_MOST_ROOM_TO_WORK = 16_000
"""Tokens of a context that the attachments must leave, or else half of it."""
_LEAST_FOR_A_LEG = 500
_USUAL_BALLOTS = 30_000


def with_attachments(
    producer: Producer, spec: JobSpec, options: JobOptions, settings: Settings, earlier: Sequence[Attachment]
) -> JobSpec:
    """The job with the attachments of the job that it follows, and its own."""
    if files := options.get("files"):
        from council.attachments.files import attach  # Pillow is slow to import.

        secrets, blobs = secret_values(settings, os.environ), producer.store.blobs
        earlier = attach(
            files, earlier, cwd=producer.cwd, secrets=secrets, blobs=blobs, notify=producer.notify
        )
    return spec.model_copy(update={"attachments": tuple(earlier)})


def with_room_for_attachments(spec: JobSpec) -> JobSpec:
    """The job, holding back what its arbiters need to read the attachments with both orders of a ballot."""
    if not spec.attachments:
        return spec
    more = _for_arbiters(spec, _size(spec, spec.judges or spec.members))
    plan = spec.plan.model_copy(update={"arbiter_tokens": spec.plan.arbiter_tokens + more})
    return spec.model_copy(update={"plan": plan})


def check_models(
    producer: Producer, spec: JobSpec, seats: Sequence[Member], main: Sequence[str], settings: Settings
) -> None:
    """Refuse the job unless these seats and the main model can take its attachments, and have the room."""
    if not spec.attachments:
        return
    permitted = Policy(spec.max_retention, spec.models).permitted
    for seat in seats:
        if seat.harness and (media := [each for each in spec.attachments if each.kind != "text"]):
            raise CouncilError(
                f"--file {media[0].name}: {seat.name} is an outside agent ({seat.harness}), which can be "
                "given only text. Attach it as text, or use a model without a harness."
            )
    seated = dict.fromkeys(model for seat in seats for model in permitted(seat.models))
    for model in seated:
        _check_kinds(spec, model, "Choose another model")
        _check_context(spec, model, settings)
    for model in permitted(main):
        _check_kinds(spec, model, "Choose another main model")
    unsure = dict.fromkeys(
        ModelName.parse(model).plain
        for model in seated
        if not all(is_known_to_take(model, _facts(spec, model), each) for each in spec.attachments)
    )
    if unsure:
        producer.notify(
            f"warning: council cannot tell whether images and PDFs suit {', '.join(unsure)}, and sends them. "
            'Set `vision` to true or false under [models."NAME"] in your council.toml.'
        )


def check_budget(spec: JobSpec, settings: Settings) -> None:
    """Refuse a new job whose planned legs could not even read the attachments."""
    if not spec.attachments or not (metered := [seat for seat in spec.seats if seat.metered]):
        return
    size, limits = _size(spec, metered), spec.limits
    each_leg = size.likely + len(spec.task.encode()) // 3 + _LEAST_FOR_A_LEG
    members = spec.plan.members * each_leg
    # A ballot needs room beside them, or the verdict would rest on the candidates' first lines.
    arbiters = _for_arbiters(spec, size) + min(spec.plan.arbiters * _USUAL_BALLOTS, size.bound)
    # The last member's worst case must fit beside what is held for arbiters, which is at most a quarter.
    worst = members + size.bound - size.likely
    needed = max(members + arbiters, worst * 4 // 3 if arbiters else worst)
    problem = (
        f"--file: each leg reads the attachments, at about {size.likely:,} tokens (at most {size.bound:,})"
    )
    if 0 < limits.budget_tokens < needed:
        raise CouncilError(
            f"{problem}, so the job needs a budget of {needed:,} or more, and has {limits.budget_tokens:,}. "
            "Raise --budget-tokens, use fewer members, or attach less."
        )
    if limits.budget_usd:
        dollars = (needed - arbiters) * _rate(spec, spec.members, settings, output_share=0)
        dollars += arbiters * _rate(spec, spec.judges or spec.members, settings, output_share=0.25)
        if limits.budget_usd < dollars:
            raise CouncilError(
                f"{problem}, so the job needs a budget of ${dollars:,.4f} or more, and has "
                f"${limits.budget_usd:g}. Raise --budget-usd, use fewer members, or attach less."
            )


def _check_kinds(spec: JobSpec, model: str, remedy: str) -> None:
    if why := why_unfit(model, _facts(spec, model), spec.attachments):
        raise CouncilError(f"--file: {model}: {why}. {remedy}, or attach the file as text.")


def _check_context(spec: JobSpec, model: str, settings: Settings) -> None:
    context, name = expected_context(model, settings), ModelName.parse(model)
    tokens = tokens_of(spec.attachments, model).likely + len(spec.task.encode()) // 3
    if tokens > context - min(context // 2, _MOST_ROOM_TO_WORK):
        served = " and LLAMA_ARG_CTX_SIZE" if name.provider == "local" else ""
        raise CouncilError(
            f"--file: the task and its attachments take about {tokens:,} tokens, which leaves {name.plain} "
            f"no room to work in a context of {context:,}. Choose another model, or attach less. "
            f'If it holds more, set `context` under [models."{name.plain}"]{served}.'
        )


def _facts(spec: JobSpec, model: str) -> ModelFacts:
    return spec.models.get(ModelName.parse(model).plain, ModelFacts())


def _models(spec: JobSpec, seats: Sequence[Member]) -> list[str]:
    permitted = Policy(spec.max_retention, spec.models).permitted
    return [model for seat in seats for model in permitted(seat.models)]


def _size(spec: JobSpec, seats: Sequence[Member]) -> Tokens:
    """On whichever of these seats' models counts the most."""
    return max((tokens_of(spec.attachments, model) for model in _models(spec, seats)), default=Tokens())


def _for_arbiters(spec: JobSpec, size: Tokens) -> int:
    """Two readings each, and the worst case of one more for each of those that run at once."""
    arbiters = spec.plan.arbiters
    return 2 * arbiters * size.likely + min(arbiters, len(spec.judges) or arbiters) * size.bound


def _rate(spec: JobSpec, seats: Sequence[Member], settings: Settings, *, output_share: float) -> float:
    """These seats' mean dollars a token. An arbiter sizes its ballot as if a quarter were output."""
    quotes = [quote_for_a_token(model, spec, settings) for model in _models(spec, seats)]
    total = sum((1 - output_share) * each.whole_input + output_share * each.output_token for each in quotes)
    return total / len(quotes) / NANODOLLARS
