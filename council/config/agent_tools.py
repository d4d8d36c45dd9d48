"""The tools that an agent file grants, in the words of Claude Code or opencode.

A limit that a member's tools cannot keep, such as one on paths, withholds the tool. So does "ask".
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from council.config.reading.nodes import Node
from council.errors import near_miss, unknown
from council.records.roster import READ_TOOLS, TOOLS, BashRules, Member

_ALLOW_LISTS = ("tools", "allowedTools", "allowed-tools")
_DENY_LISTS = ("disallowedTools", "disallowed-tools")
_PERMISSIONS = ("permission", "permissions")
GRANT_KEYS = (*_ALLOW_LISTS, *_DENY_LISTS, *_PERMISSIONS, "permissionMode", "hooks")

TOOL_NAMES = {"glob": "find", "list": "ls", "multiedit": "edit", "shell": "bash"} | {t: t for t in TOOLS}
_EFFECTS = {"allow": True, "ask": False, "deny": False}
_ENTRY = re.compile(r"([^\s,()]++)(?:\s*+\(([^()]*+)\))?")


class _Rule(NamedTuple):
    tool: str
    """One of ours, another program's, or a wildcard."""
    allowed: bool
    scope: str = "*"
    """The commands or paths that it is about."""


@dataclass
class Grant:
    """The tools and bash rules that an agent file allows, and what it asks for that council lacks."""

    tools: set[str] = field(default_factory=lambda: set(TOOLS))
    bash: list[BashRules] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    """What the file grants, perhaps in part, and the member goes without."""

    def limit(self, member: Member) -> Member:
        tools, bash = tuple(tool for tool in member.tools if tool in self.tools), member.bash
        for rules in self.bash:
            if bash:
                lists = [each for each in (bash.allow, rules.allow) if each is not None]
                allow = tuple(rule for rule in lists[0] if rule in lists[-1]) if lists else None
                bash = BashRules(allow=allow, deny=bash.deny + rules.deny)
            else:
                bash = rules
        return member.model_copy(update={"tools": tools, "bash": bash})


def read_grant(fields: Mapping[str, Node]) -> Grant:
    """Work out an agent's tools from its front matter. Each key can only take tools away."""
    grant = Grant()
    for key, node in fields.items():
        if key == "tools" and isinstance(node.value, dict):
            _narrow(grant, _switches(node))
        elif key in _ALLOW_LISTS:
            listed = list(_listed(node, allowed=True))
            _narrow(grant, [_Rule("*", False), *listed])
            grant.lacking += [rule.tool for rule in listed if rule.tool not in (*TOOLS, "*")]
        elif key in _DENY_LISTS:
            _narrow(grant, list(_listed(node, allowed=False)))
        elif key in _PERMISSIONS:
            _narrow(grant, _permissions(node))
        elif key == "permissionMode" and node.text(key).lower() == "plan":
            grant.tools &= set(READ_TOOLS)
        elif key == "hooks":
            guarded = grant.tools & _guarded(node)
            grant.tools -= guarded
            grant.lacking += sorted(guarded)
    return grant


def _narrow(grant: Grant, rules: list[_Rule]) -> None:
    """Take from the grant what the rules withhold.

    The last rule about a whole tool wins, and later ones may allow parts of it. Any may deny a part.
    """
    for tool in sorted(grant.tools):
        whole, allow, deny = True, list[str](), list[str]()
        for rule in rules:
            if any(fnmatchcase(name, rule.tool) for name, ours in TOOL_NAMES.items() if ours == tool):
                if rule.scope.strip("*/ "):
                    (allow if rule.allowed else deny).append(rule.scope)
                else:
                    whole, allow = rule.allowed, []
        if whole and not deny:
            continue
        if tool == "bash" and (whole or allow):
            allowed = None if whole else tuple(map(_allowed_command, allow))
            grant.bash.append(
                BashRules(allow=allowed, deny=tuple(r for d in deny for r in _denied_commands(d)))
            )
        else:
            grant.tools.remove(tool)
            grant.lacking += [tool] if whole or allow else []


def _allowed_command(pattern: str) -> str:
    """Their allow pattern as our rule. Theirs match a whole command, and ours its first words."""
    return pattern.removesuffix(":*") if pattern.endswith("*") else f"{pattern} $"


def _denied_commands(pattern: str) -> list[str]:
    """Their deny pattern as our rules, which see one command of a line at a time, program first."""
    command = re.split(r"[|&;<>]", pattern.removesuffix(":*"))[0].strip() or "*"
    return [command, f"* {command}"] if command.startswith("*") else [command]


def _tool(name: str, node: Node) -> str:
    if name.lower() != "lsp" and near_miss(name, TOOL_NAMES) not in (None, name.lower()):
        raise node.error(unknown("tool", name, TOOL_NAMES))
    return TOOL_NAMES.get(name.lower(), name.lower() if "*" in name else name)


def _listed(node: Node, *, allowed: bool) -> Iterator[_Rule]:
    """Names such as `Read` and `Bash(git diff:*)`, in a list or apart by commas or spaces."""
    for item in node.value if isinstance(node.value, list) else [node]:
        text = item.text("a tool's name") if item.value is not None else ""
        if _ENTRY.sub("", text).strip(", \n"):
            raise item.error("the brackets in this list of tools do not pair up. Write Tool(pattern).")
        for name, scopes in _ENTRY.findall(text):
            yield from (_Rule(_tool(name, item), allowed, scope.strip()) for scope in scopes.split(","))


def _switches(node: Node) -> list[_Rule]:
    """opencode's map of tools to true or false."""
    entries = node.fields("a map of tools")
    for name, each in entries.items():
        if near_miss(name, ("allow", "deny")):
            raise each.error(unknown("key", name, ("allow", "deny")))
    rules = [_Rule(_tool(name, each), each.flag(name)) for name, each in entries.items()]
    if all(rule.tool != "write" for rule in rules):
        rules += [_Rule("write", False) for rule in rules if rule == _Rule("edit", False)]
    # opencode leaves the others on, but a map that turns nothing off was surely meant as the whole list.
    if all(rule.allowed for rule in rules) and any(rule.tool in TOOLS for rule in rules):
        return [*(_Rule(tool, False) for tool in TOOLS if tool not in READ_TOOLS), *rules]
    return rules


def _permissions(node: Node) -> list[_Rule]:
    """The rules of opencode's `permission`, in which `edit` stands for every way to change a file."""
    rules, unwritable = [], []
    for action, scope, effect in _permission_entries(node):
        if (word := effect.text("a permission").lower()) not in _EFFECTS and not effect.is_flag:
            raise effect.error(unknown("permission", word, _EFFECTS))
        rule = _Rule(
            _tool(action, effect), _EFFECTS[word] if word in _EFFECTS else effect.flag(action), scope
        )
        if rule.tool == "write":
            unwritable += [] if rule.allowed else [rule]
        else:
            rules += [rule, rule._replace(tool="write")] if rule.tool == "edit" else [rule]
    return [*rules, *unwritable]


def _permission_entries(node: Node) -> Iterator[tuple[str, str, Node]]:
    """Actions, scopes and effects, from one word, a map by tool, or a list of rules."""
    if isinstance(node.value, str):
        yield "*", "*", node
    elif isinstance(node.value, dict):
        for action, given in node.fields("a map").items():
            scopes = given.fields("a map") if isinstance(given.value, dict) else {"*": given}
            yield from ((action, scope, effect) for scope, effect in scopes.items())
    else:
        for item in node.items():
            rule = item.fields("a rule with action, resource and effect", ("action", "resource", "effect"))
            if len(rule) < 3:
                raise item.error("a rule needs an action, a resource and an effect.")
            yield rule["action"].text("action"), rule["resource"].text("resource"), rule["effect"]


def _guarded(hooks: Node) -> set[str]:
    """The tools that a Claude Code hook vets before each use. No hook is run here."""
    before = hooks.fields("a map of events, such as PreToolUse").get("PreToolUse")
    guarded: set[str] = set()
    for hook in before.items() if before else ():
        matcher = hook.fields("a map with a matcher").get("matcher")
        for name in re.split("[|,]", matcher.text("matcher").lower() if matcher else "*"):
            if name.strip() in TOOL_NAMES:
                guarded.add(TOOL_NAMES[name.strip()])
            elif not re.fullmatch(r"\s*(\w+\s*|mcp__.*)", name):  # A regular expression could mean any.
                return set(TOOLS)
    return guarded
