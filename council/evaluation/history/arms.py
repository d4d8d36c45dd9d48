"""The arms of a built suite: each member alone, and all of them as a council."""

from council.config.schema import Settings
from council.evaluation.suite import Arm
from council.options import JobOptions
from council.records.job import JobSpec
from council.records.models import join_harness


def usual_arms(council: JobSpec, settings: Settings) -> list[Arm]:
    """From a draft of the user's `compete` job. The roster is written out, for the user to edit."""
    seated = [join_harness(each.harness, each.model or "", metered=each.metered) for each in council.members]
    named = list(settings.members) if settings.members and not settings.team else seated
    caps: JobOptions = {"budget_tokens": settings.budget_tokens}
    roster: JobOptions = {"team": settings.team} if settings.team else {}
    if settings.members or not settings.team:
        roster["models"] = list(settings.members) or seated
    return [
        *(Arm(f"{model} alone", "", "solo", {"models": [model], **caps}) for model in dict.fromkeys(named)),
        Arm("council", "", "compete", {**roster, "judge": list(settings.judge), **caps}),
    ]
