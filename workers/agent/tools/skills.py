"""`skill`: instructions that cost nothing until the member asks for them."""

from collections.abc import Sequence

from council.records import roster
from workers.agent.text import split_lines
from workers.agent.tool import Arguments, Tool, ToolError, declare, page


class Skill(Arguments):
    """Load a skill's instructions, or another of its files."""

    name: str
    file: str = "SKILL.md"
    offset: int = 1


def skill_tool(skills: Sequence[roster.Skill], limit: int) -> Tool:
    folders = {skill.name: skill.files for skill in skills}

    async def load(call: Skill) -> str:
        if call.name not in folders:
            raise ToolError(f"There is no skill {call.name!r}. Yours: {', '.join(folders)}.")
        files, name = folders[call.name], call.file.removeprefix("./")
        if name not in files:
            raise ToolError(f"{call.name} has no file {name!r}. It has: {', '.join(files)}.")
        lines = split_lines(files[name])
        if name == "SKILL.md" and len(files) > 1:
            lines += ["[This skill's other files:]", *(other for other in files if other != name)]
        return page(lines, call.offset, limit)

    return declare(Skill, load)
