"""Whether each configured outside agent could be started. None is run, and no login is read."""

from collections.abc import Sequence

from council.cli.doctor.finding import Finding
from council.config.schema import Settings
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.models import join_harness, split_harness
from council.records.roster import Member
from council.submit.members import seated
from council.submit.outside_agents import check_runnable

_UNTRIED = "It was not started, even by --live."
_ON_LOGIN = "Whether its login is valid was not checked, and the budget cannot see what it spends."


def check_agents(
    producer: Producer, team: Sequence[Member], settings: Settings, *, can_run: bool
) -> list[Finding]:
    """One finding for each agent on each of its models. `can_run` says that there is a worker."""
    names = [name for name in (*settings.members, *settings.judge) if split_harness(name)[0]]
    for member in (each for each in team if each.harness):
        models = [member.model] if member.model else settings.members
        names += [
            join_harness(member.harness, model, metered=member.metered)
            for model in models
            if not split_harness(model)[0]
        ]
    if not (can_run or producer.embedded):
        return [
            Finding("warning", name, "Not checked, as no worker is running.") for name in dict.fromkeys(names)
        ]
    return [_check(producer, name, settings) for name in dict.fromkeys(names)]


def _check(producer: Producer, name: str, settings: Settings) -> Finding:
    try:
        member = seated(Member(agent="doctor", prompt=""), name, name, settings)
        check_runnable(producer, member, member.models, settings)
    except CouncilError as error:
        return Finding("problem", name, str(error))
    return Finding(
        "ok", name, f"Its program is installed. {_UNTRIED} {'' if member.metered else _ON_LOGIN}".strip()
    )
