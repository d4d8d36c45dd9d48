"""How hard a task is, which model that calls for, and how many steps it is given."""

import re
from typing import NamedTuple

from council.config.schema import Settings
from council.errors import CouncilError
from council.records.job import Limits
from council.records.roster import Difficulty, Member, Tier

SHORT_WORDS, LONG_WORDS = 40, 300
MANY_FILES = 5
STEP_SCALES: dict[Tier | None, float] = {"easy": 0.5, "moderate": 1, "difficult": 2}

_HARD = re.compile(
    r"\b(?:refactor|redesign|rearchitect|architectur|migrat|concurren|deadlock|race condition"
    r"|memory leak|vulnerab|optimi[sz])",
    re.IGNORECASE,
)
_SLIGHT = re.compile(
    r"\b(?:typos?|spelling|rename|comments?|docstrings?|readme|changelog|bump|lint|whitespace)\b",
    re.IGNORECASE,
)
_FILE = re.compile(r"[\w./-]*\w\w\.[A-Za-z]{1,5}")


def classify(task: str) -> Difficulty:
    words = task.split()
    bare = (word.strip("`'\"()[],.:;") for word in words[:LONG_WORDS])
    files = {word for word in bare if len(word) < 256 and _FILE.fullmatch(word)}
    if len(words) > LONG_WORDS or len(files) >= MANY_FILES or _HARD.search(task):
        return "difficult"
    if len(words) <= SHORT_WORDS and len(files) <= 1 and _SLIGHT.search(task):
        return "easy"
    return "moderate"


def difficulty_of(task: str, settings: Settings) -> Difficulty:
    given = settings.difficulty
    return classify(task) if given is None or given == "auto" else given


def model_for(tier: Tier, settings: Settings) -> str | None:
    """A model or an alias; None if neither this tier nor `general` is set."""
    return settings.tiers.get(tier) or settings.tiers.get("general")


def unset_tier(tier: Tier) -> CouncilError:
    return CouncilError(
        f"The {tier} tier has no model. Set it, or `general`, under [tiers] in council.toml, or pass -m."
    )


def tiered(member: Member, task: str, settings: Settings) -> Member:
    """The member with its tier, and that tier's model unless it has one or is to be dealt one."""
    by_tier = member.model is None and bool(member.tier or (settings.tiers and not settings.members))
    if not (by_tier or settings.difficulty):
        return member
    tier = member.tier or difficulty_of(task, settings)
    return member.model_copy(
        update={"tier": tier, "model": model_for(tier, settings) if by_tier else member.model}
    )


class StepCap(NamedTuple):
    """How many model turns a leg may take."""

    steps: int
    extension: int = 0
    """The further steps that a member earns, once, if it is still making progress."""


def step_cap(member: Member, limits: Limits) -> StepCap:
    if limits.max_steps_given:
        return StepCap(min(limits.max_steps, member.max_steps or limits.max_steps))
    if member.max_steps or member.tier not in STEP_SCALES:
        return StepCap(member.max_steps or limits.max_steps)
    steps = round(limits.max_steps * STEP_SCALES[member.tier])
    return StepCap(steps, steps // 2)
