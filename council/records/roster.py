"""Members and their models, as frozen into a job."""

from collections.abc import Mapping
from typing import Literal

from pydantic import JsonValue

from council.records.base import Value
from council.records.models import UNMETERED, ModelName
from council.records.retention import Retention

READ_TOOLS = ("read", "grep", "find", "ls")
TOOLS = (*READ_TOOLS, "edit", "write", "bash")

Difficulty = Literal["easy", "moderate", "difficult"]
Tier = Literal[Difficulty, "general", "consult"]
OpenAiApi = Literal["chat", "responses"]
CacheTime = Literal["5m", "1h"]


class BashRules(Value):
    """Commands by their first words, in which `*` is any text. In `allow`, a last `$` means no more."""

    allow: tuple[str, ...] | None = None
    """None allows whatever is not denied."""
    deny: tuple[str, ...] = ()


class Skill(Value):
    """A folder of instructions that a member may read when it needs them."""

    name: str
    description: str = ""
    files: dict[str, str]
    """The folder's text files by relative path, `SKILL.md` among them."""


class Member(Value):
    """One entry of a roster: an agent's prompt and tools, on a model."""

    agent: str
    prompt: str
    tools: tuple[str, ...] = TOOLS
    role: str | None = None
    model: str | None = None
    """`provider/name[:thinking]`. Always set once the member is in a job."""
    chain: tuple[str, ...] = ()
    """If it was given several models: all of them, in order. `model` is the first that is permitted."""
    harness: str | None = None
    """The outside agent that works in place of the built-in loop. Only workers know its command."""
    metered: bool = True
    """False if that agent pays through a login of its own, out of the budget's sight."""
    skills: tuple[Skill, ...] = ()
    mcp: tuple[str, ...] | Literal[True] = ()
    """MCP servers by name, or all that its worker has. Only the worker knows how to reach them."""
    contract: dict[str, JsonValue] | None = None
    """A JSON Schema for its final reply."""
    tier: Tier | None = None
    max_steps: int | None = None
    """In place of its tier's cap, or the default one."""
    bash: BashRules | None = None
    competes: bool = True
    """False for a tester, a scout or a reviewer, whose legs statistics leave out."""
    name: str = ""
    """Unique within a job, such as `operator-2`."""

    @property
    def models(self) -> tuple[str, ...]:
        """The models that its legs may start on."""
        return self.chain or ((self.model,) if self.model else ())

    @property
    def writes(self) -> bool:
        return not set(self.tools) <= set(READ_TOOLS)

    def provider_on(self, model: str) -> str:
        """What a worker must have, besides the harness, to run it on this model."""
        return ModelName.parse(model).provider if self.metered else UNMETERED

    def read_only(self) -> "Member":
        return self.model_copy(update={"tools": tuple(tool for tool in self.tools if tool in READ_TOOLS)})


class Price(Value):
    """US dollars for a million tokens. An unset cache price is the input price."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class ModelFacts(Value):
    """What the user has said of one model in `council.toml`. None leaves the default."""

    context: int | None = None
    max_output: int | None = None
    whole_file: bool | None = None
    max_requests: int | None = None
    """Concurrent requests, across the fleet."""
    price: Price | None = None
    efforts: tuple[str, ...] | None = None
    """The thinking levels that it has."""
    tools: bool | None = None
    vision: bool | None = None
    """Whether it takes images and PDFs."""
    retention: Retention | None = None
    api: OpenAiApi | None = None
    """Which of OpenAI's APIs it is asked through."""
    cache: CacheTime | None = None
    """How long a Claude model keeps a prompt in its cache."""


def stated_retention(model: str, registry: Mapping[str, ModelFacts]) -> Retention:
    """What the registry says that a model's provider keeps. A local model keeps nothing."""
    name = ModelName.parse(model)
    stated = registry.get(name.plain, ModelFacts()).retention
    return stated or ("zero-retention" if name.provider == "local" else "unknown")
