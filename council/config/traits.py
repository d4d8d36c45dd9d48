"""The keys that an agent's front matter and a team's member both take."""

from typing import get_args

from council.config.aliases import Aliases, expand, model_or_alias
from council.config.contracts import Contracts
from council.config.reading.nodes import Node
from council.config.skills import Skills
from council.errors import CouncilError, unknown
from council.records.models import LOGIN, is_metered, split_harness
from council.records.roster import TOOLS, BashRules, Member, Tier

_CAPS = ("tier", "max_steps", "read_only", "bash")
TRAITS = (
    *_CAPS,
    "model",
    "tools",
    "skills",
    "mcp",
    "isolation",
    "contract",
    "outputContract",
    "harness",
    "metered",
)
# Both mean a worktree of the member's own, since workers share no disk.
_ISOLATIONS = ("worktree", "none")


class Traits:
    """Applies keys such as `model`, `tools` and `skills` to a member."""

    def __init__(self, skills: Skills, contracts: Contracts, aliases: Aliases) -> None:
        self._skills, self._contracts, self._aliases = skills, contracts, aliases

    def apply(self, fields: dict[str, Node], member: Member) -> Member:
        """What `fields` gives takes the place of what `member` had."""
        if (isolation := fields.get("isolation")) and isolation.text("isolation") not in _ISOLATIONS:
            raise isolation.error(unknown("isolation", isolation.text("isolation"), _ISOLATIONS))
        if "contract" in fields and "outputContract" in fields:
            raise fields["outputContract"].error("outputContract is another spelling of contract. Keep one.")
        given: dict[str, object] = {}
        if "model" in fields:
            given["model"] = _model(fields["model"], self._aliases)
        given |= _outside_agent(fields)
        if "tools" in fields:
            given["tools"] = _tools(fields["tools"], member.tools)
        if "skills" in fields:
            skills = map(self._skills.find, fields["skills"].items())
            given["skills"] = tuple({skill.name: skill for skill in skills}.values())
        if "mcp" in fields:
            given["mcp"] = _servers(fields["mcp"])
        if contract := fields.get("contract") or fields.get("outputContract"):
            given["contract"] = self._contracts.find(contract)
        return _capped(fields, member.model_copy(update=given))


def _capped(fields: dict[str, Node], member: Member) -> Member:
    given: dict[str, object] = {}
    if tier := fields.get("tier"):
        given["tier"] = name = tier.text("tier").lower()
        if name not in get_args(Tier):
            raise tier.error(unknown("tier", name, get_args(Tier)))
        if "model" not in fields:
            given["model"] = None  # Or the agent's own model would outrank the member's tier.
    if steps := fields.get("max_steps"):
        text = steps.text("max_steps")
        if not (text.isdecimal() and len(text) <= 6 and int(text)):
            raise steps.error("max_steps should be a whole number from 1 to 999999.")
        given["max_steps"] = int(text)
    if bash := fields.get("bash"):
        given["bash"] = _bash_rules(bash, member.bash or BashRules())
    member = member.model_copy(update=given)
    return member.read_only() if "read_only" in fields and fields["read_only"].flag("read_only") else member


def _bash_rules(node: Node, inherited: BashRules) -> BashRules:
    """`allow` replaces the inherited list; `deny` adds to it."""
    rules = {
        name: tuple(item.text("a command") for item in listed.items())
        for name, listed in node.fields("a map such as {deny: [git push]}", ("allow", "deny")).items()
    }
    return BashRules(allow=rules.get("allow", inherited.allow), deny=inherited.deny + rules.get("deny", ()))


def _model(node: Node, aliases: Aliases) -> str:
    _, text = split_harness(node.text("model"))
    try:
        expand(text, aliases)
        return model_or_alias(text)
    except CouncilError as error:
        raise node.error(str(error)) from None


def _outside_agent(fields: dict[str, Node]) -> dict[str, object]:
    given: dict[str, object] = {}
    if "model" in fields and (prefix := split_harness(fields["model"].text("model"))[0]):
        given["harness"] = prefix
        if not is_metered(fields["model"].text("model")):
            given["metered"] = False
    if node := fields.get("harness"):
        name = node.text("harness").lower()
        if given.setdefault("harness", name) != name:
            raise node.error(f"harness is {name}, but the model names {given['harness']}. Keep one.")
    if node := fields.get("metered"):
        metered = node.flag("metered")
        if given.setdefault("metered", metered) != metered:
            raise node.error(f"metered is true, but the model says {LOGIN}. Keep one.")
    return given


def _tools(node: Node, inherited: tuple[str, ...]) -> tuple[str, ...]:
    """A list or `allow` replaces the inherited tools; `deny` takes from what is left."""
    rules = (
        node.fields("allow or deny", ("allow", "deny")) if isinstance(node.value, dict) else {"allow": node}
    )
    allowed = _tool_names(rules["allow"]) if "allow" in rules else inherited
    denied = _tool_names(rules["deny"]) if "deny" in rules else ()
    return tuple(tool for tool in TOOLS if tool in allowed and tool not in denied)


def _tool_names(node: Node) -> tuple[str, ...]:
    names = []
    for item in node.items():
        name = item.text("a tool's name")
        if name.lower() not in TOOLS:
            raise item.error(unknown("tool", name, TOOLS))
        names.append(name.lower())
    return tuple(names)


def _servers(node: Node) -> tuple[str, ...] | bool:
    if node.is_flag:
        return node.flag("mcp") or ()
    items = node.items()
    if not all(isinstance(item.value, str) for item in items):
        raise node.error("mcp takes true, or names of servers. Define them in your own council.toml.")
    return tuple(dict.fromkeys(item.text("a server's name") for item in items))
