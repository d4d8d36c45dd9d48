"""What is said of a job before it starts: its caps, and what they can cost."""

from textwrap import indent

from council.config.schema import Settings
from council.records.job import JobSpec
from council.records.models import join_harness
from council.records.usage import Usage
from council.routing.tiers import step_cap
from council.text import columns

_OUTPUT_SHARE = 0.25
"""A guess for members that think at length."""


def roster(spec: JobSpec) -> str:
    limits = spec.limits
    budget = f"{limits.budget_tokens:,} tokens" if limits.budget_tokens else "no token limit"
    budget += f", ${limits.budget_usd:g}" if limits.budget_usd else ""
    budget += f", {limits.deadline:g} s in all" if limits.deadline else ""
    most = sorted({step_cap(member, limits).steps for member in spec.members})
    caps = (
        f"{budget}, {limits.max_children} children, {limits.max_concurrency} at once, "
        f"{' or '.join(map(str, most))} steps and {limits.leg_minutes:g} minutes a leg"
    )
    members = "1 member" if len(spec.members) == 1 else f"{len(spec.members)} members"
    head = f"Job {spec.id}: {spec.strategy}, {members}, seed {spec.seed}. Caps: {caps}."
    head += f"\nAttached: {', '.join(map(str, spec.attachments))}." if spec.attachments else ""
    if not spec.dry_run:
        return head
    seats = [
        (each.name, join_harness(each.harness, ", ".join(each.models), metered=each.metered), each.role or "")
        for each in (*spec.members, *spec.judges)
    ]
    seats += [("main", spec.main, "")] if spec.main else []
    return f"{head}\n{indent(columns(seats), '  ')}"


def ceiling_in_dollars(spec: JobSpec, settings: Settings) -> str | None:
    """What the token budget can cost. None if the job has a budget in dollars, or is free."""
    from council.routing.prices import cost, price_in_job  # The price table is slow to import.

    budget = spec.limits.budget_tokens
    models = [seat.model for seat in spec.seats if seat.model and seat.metered]
    if spec.limits.budget_usd or not (budget and models):
        return None
    rates = []
    for model in models:
        if (price := price_in_job(model, spec, settings)) is None:
            return (
                f"What that can cost is unknown: {model} has no `price` in council.toml or the price table."
            )
        # Priced as many ordinary requests, and not as one of a long context.
        rates.append([(cost(usage, price) or 0) / 1000 for usage in (Usage(input=1000), Usage(output=1000))])
    usual = (
        budget
        * sum((1 - _OUTPUT_SHARE) * tokens_in + _OUTPUT_SHARE * out for tokens_in, out in rates)
        / len(rates)
    )
    if not (most := budget * max(map(max, rates))):
        return None
    return (
        f"Spent in full, that is roughly ${usual:,.2f} at list prices, or ${most:,.2f} if all were output, "
        "plus cache reads. --budget-usd sets a ceiling in dollars."
    )
