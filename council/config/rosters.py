"""Teams and their members, found by name and frozen for a job."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from council.config.agent_files import Agents
from council.config.aliases import Aliases
from council.config.contracts import BUILT_IN, Contracts
from council.config.reading.files import Place
from council.config.reading.nodes import Node, read_yaml
from council.config.skills import Skills
from council.config.traits import TRAITS, Traits
from council.errors import CouncilError, unknown
from council.paths import config_dir
from council.records.roster import Member

MAX_MEMBERS = 1000
MAX_TEAM_CHARACTERS = 20_000_000

_BUILT_IN = Path(__file__).parent
_MEMBER_KEYS = ("agent", "role", *TRAITS)


class Rosters:
    """Finds teams, agents and contracts. Files are read as needed, so a fault in one spares the rest."""

    def __init__(
        self,
        project: Path | None,
        teams_file: Path | None = None,
        cwd: Path = Path(),
        aliases: Aliases | None = None,
    ) -> None:
        def places(name: str, in_project: str) -> list[Place]:
            own = [Place(project / in_project, project)] if project else []
            return [*own, Place(config_dir() / name)]

        def other_programs(name: str, *in_project: str) -> list[Place]:
            folders = (f".claude/{name}", *in_project)
            own = [Place(project / folder, project) for folder in folders] if project else []
            return [*own, Place(Path.home() / ".claude" / name)]

        if teams_file and not os.path.lexists(teams_file):
            raise CouncilError(f"--teams: there is no file {teams_file}.")
        files = [*places("teams.yaml", "teams.yaml"), Place(_BUILT_IN / "teams.yaml")]
        self._files = [Place(teams_file), *files] if teams_file else files
        self._teams: dict[Place, dict[str, Node]] = {}
        self._contracts = Contracts([*places("contracts", ".council/contracts"), BUILT_IN], cwd)
        self._traits = Traits(
            Skills([*places("skills", ".council/skills"), *other_programs("skills")]),
            self._contracts,
            aliases or {},
        )
        self._agents = Agents(
            [*places("agents", ".council/agents"), Place(_BUILT_IN / "agents")],
            other_programs("agents", ".opencode/agents", ".opencode/agent"),
            self._traits,
            aliases or {},
        )

    @property
    def notices(self) -> list[str]:
        """What the agents that were read ask for and do not get."""
        return self._agents.notices

    def team(self, name: str) -> list[Member]:
        name = name.strip()
        for teams in self._teams_by_file():
            if name in teams:
                return self._members(name, teams[name])
        raise CouncilError(f"{unknown('team', name, self.team_names())} Your own go in teams.yaml.")

    def member(self, spec: str | Mapping[str, object], where: str) -> Member:
        """A member, from an agent's name or a member map. `where` names the source in errors."""
        return self._member(Node.of(spec, where))

    def is_built_in(self, agent: str) -> bool:
        return self._agents.path_of(agent).is_relative_to(_BUILT_IN)

    def contract(self, spec: object, where: str) -> dict[str, Any]:
        """A JSON Schema, from a contract's name, its path or the contract itself."""
        return self._contracts.find(Node.of(spec, where))

    def team_names(self) -> list[str]:
        return sorted({name for teams in self._teams_by_file() for name in teams})

    def _teams_by_file(self) -> Iterator[dict[str, Node]]:
        for file in self._files:
            if file not in self._teams and os.path.lexists(file.path):
                self._teams[file] = read_yaml(*file).fields("teams, such as `pair: [operator, reviewer]`")
            yield self._teams.get(file, {})

    def _members(self, name: str, team: Node) -> list[Member]:
        entries = team.items()
        if not 1 <= len(entries) <= MAX_MEMBERS:
            raise team.error(f"team {name!r} has {len(entries):,} members. Give it 1 to {MAX_MEMBERS:,}.")
        members = [self._member(entry) for entry in entries]
        if sum(map(_characters, members)) > MAX_TEAM_CHARACTERS:
            raise team.error(
                f"team {name!r} is over the limit of {MAX_TEAM_CHARACTERS:,} characters of prompts "
                "and skills. Give fewer members the large skills."
            )
        return members

    def _member(self, entry: Node) -> Member:
        if isinstance(entry.value, str):
            return self._agents.find(entry)
        fields = entry.fields("an agent's name, or a map such as {agent: operator}", _MEMBER_KEYS)
        if "agent" not in fields:
            raise entry.error("a member needs an agent, such as `agent: operator`.")
        role = fields["role"].text("role") if "role" in fields else None
        return self._traits.apply(
            fields, self._agents.find(fields["agent"]).model_copy(update={"role": role})
        )


def _characters(member: Member) -> int:
    skills = sum(len(text) for skill in member.skills for text in skill.files.values())
    return len(member.prompt) + skills + len(str(member.contract or ""))
