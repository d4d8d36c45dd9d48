"""What may be set, and to which values. Messages here never quote a value that could be a key."""

import re
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)

from council.config.aliases import ALIAS, model_or_alias
from council.config.harnesses import Harness, HarnessName
from council.errors import CouncilError, unknown
from council.options import OPTIONS, SETTINGS
from council.paths import FILE_NAME
from council.records.base import Value
from council.records.models import THINKING_LEVELS, ModelName, is_metered, join_harness, split_harness
from council.records.retention import Retention
from council.records.roster import Difficulty, Member, ModelFacts, OpenAiApi, Tier
from council.text import commas_as_list

NO_SDK = "MCP servers need an extra. Install council again, as council[mcp]."

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def http_url(text: str) -> str:
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", text.strip()):
        raise ValueError("should be a URL such as https://host/v1")
    return text.strip().rstrip("/")


def _without_password(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("should hold no credentials; name the key's variable in api_key_env")
    return url


def _redis_url(url: SecretStr) -> SecretStr:
    if not re.match(r"(rediss?(\+sentinel)?|unix)://", url.get_secret_value()):
        raise ValueError(
            "should start with redis://, rediss://, unix://, redis+sentinel:// or rediss+sentinel://"
        )
    return url


def _model(text: str) -> str:
    try:
        return model_or_alias(text)
    except CouncilError as error:
        raise ValueError(str(error)) from None


def _members_model(text: str) -> str:
    harness, model = split_harness(text)
    return join_harness(harness, _model(model), metered=is_metered(text))


def _plain_model(text: str) -> str:
    try:
        model = ModelName.parse(text)
    except CouncilError as error:
        raise ValueError(str(error)) from None
    if model.thinking:
        raise ValueError(f"facts hold for every thinking level; write {model.plain!r}")
    return model.plain


def _alias_name(text: str) -> str:
    if not re.fullmatch(ALIAS, text):
        raise ValueError("should be named with a letter and up to 63 more letters, digits, '.', '-' or '_'")
    return text


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError("should be the name of an environment variable, without its value or a $")
    return text


def _endpoint_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", text) or text.lower() == "local":
        raise ValueError("should be named with letters, digits, '.', '-' or '_', and not 'local'")
    return text.lower()


def _server_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", text):
        raise ValueError("should be named with a letter and up to 31 more letters, digits, '-' or '_'")
    return text


def _sound_facts(facts: ModelFacts) -> ModelFacts:
    for name in ("context", "max_output", "max_requests"):
        if (count := getattr(facts, name)) is not None and count < 1:
            raise ValueError(f"{name} should be at least 1")
    if not set(facts.efforts or ()) <= set(THINKING_LEVELS):
        raise ValueError(f"efforts should be some of {', '.join(THINKING_LEVELS)}")
    if facts.tools is False and facts.whole_file is False:
        raise ValueError("a model without tools can only work on whole files; leave out whole_file")
    rates = facts.price.model_dump(exclude_none=True).values() if facts.price else ()
    if not all(0 <= rate < float("inf") for rate in rates):
        raise ValueError("a price should be 0 or more dollars for a million tokens")
    return facts


def _not_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _command(text: str) -> str:
    if re.search(r"[\0\ud800-\udfff]", text):
        raise ValueError("should be UTF-8 text with no NUL")
    return text


def _local_address(value: object) -> int | str:
    text = str(value)
    if (port := re.fullmatch(r"(?:localhost:|127\.0\.0\.1:)?([0-9]{1,5})", text)) and 1024 <= int(
        port[1]
    ) < 2**16:
        return int(port[1])
    if text.startswith("/") and text.isprintable() and ".." not in text.split("/"):
        return text
    raise ValueError("should be a local port from 1024 to 65535, or the full path of a Unix socket")


def _takes_files(command: str) -> str:
    if not re.search(r"(?<!\S)\{files\}(?![^\s;&|)])", command):
        raise ValueError(
            "must have {files}, as a word and without quotes, where the test files go: `rspec {files}`"
        )
    return command


def _glob(text: str) -> str:
    from pathspec import PathSpec

    glob = re.sub(r"^(!?)\./", r"\1/", text)
    try:
        valid = (
            glob.isprintable() and ".." not in glob.split("/") and PathSpec.from_lines("gitignore", [glob])
        )
    except (ValueError, re.error):
        valid = False
    if not valid:
        raise ValueError(
            "should be a pattern within the repository, as in .gitignore, such as fixtures/*.json"
        )
    return glob


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return _not_bool(value)
    number = r"(\d{1,9}(?:\.\d{1,9})?) ?"
    if not (found := re.fullmatch(rf"(?:{number}d ?)?(?:{number}h ?)?(?:{number}m ?)?(?:{number}s)?", value)):
        if re.fullmatch(number, value):
            return value
        raise ValueError("should be a duration such as 90s, 20m or 1h30m")
    units = (86_400, 3600, 60, 1)
    return sum(float(count or 0) * unit for count, unit in zip(found.groups(), units, strict=True))


def _age(value: object) -> str:
    if not parse_age(str(value)):
        raise ValueError("should be longer than 0; leave it out to keep every job")
    return str(value)


def _dollars(value: object) -> object:
    return value.removeprefix("$") if isinstance(value, str) else _not_bool(value)


Model = Annotated[str, AfterValidator(_model)]
MembersModel = Annotated[str, AfterValidator(_members_model)]
Chain = Annotated[tuple[Model, ...], Field(min_length=1), BeforeValidator(commas_as_list)]
PlainModel = Annotated[str, AfterValidator(_plain_model)]
SoundFacts = Annotated[ModelFacts, AfterValidator(_sound_facts)]
EndpointName = Annotated[str, AfterValidator(_endpoint_name)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
LocalAddress = Annotated[int | str, BeforeValidator(_local_address)]
Command = Annotated[str, AfterValidator(_command)]
# The ceilings keep sums exact in Redis's Lua, and deadlines within what timers accept.
Tokens = Annotated[int, Field(ge=0, le=10**12), BeforeValidator(_not_bool)]
Count = Annotated[int, Field(ge=1, le=10**6), BeforeValidator(_not_bool)]
Duration = Annotated[float, Field(gt=0, le=10**6, allow_inf_nan=False), BeforeValidator(_not_bool)]
Seconds = Annotated[float, Field(gt=0, le=10**7, allow_inf_nan=False), BeforeValidator(_seconds)]
Dollars = Annotated[float, Field(gt=0, le=10**5, allow_inf_nan=False), BeforeValidator(_dollars)]


class Endpoint(Value):
    """A server that speaks OpenAI's Chat Completions or Responses."""

    base_url: Annotated[str, AfterValidator(http_url), AfterValidator(_without_password)]
    api_key_env: VariableName | None = None
    # Left out when unset, so that the pools of jobs stored before it existed keep their names.
    api: OpenAiApi | None = Field(default=None, exclude_if=lambda api: api is None)


class McpServer(Value):
    """A program that speaks MCP on its standard streams, or an address that speaks it over HTTP."""

    command: Command | None = None
    args: tuple[Command, ...] = ()
    env: Annotated[tuple[VariableName, ...], BeforeValidator(commas_as_list)] = ()
    """The program's secrets."""
    # Not trimmed as an endpoint's is: to some servers /mcp/ and /mcp differ.
    url: Annotated[str, AfterValidator(lambda url: http_url(url) and _without_password(url))] | None = None
    api_key_env: VariableName | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if any((self.command, self.args, self.env)) == any((self.url, self.api_key_env)) or not (
            self.command or self.url
        ):
            raise ValueError("should have either a command (with args and env) or a url (with api_key_env)")
        return self

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.api_key_env,) if self.api_key_env else self.env

    def secrets(self, name: str, environ: Mapping[str, str]) -> dict[str, str]:
        values = {variable: environ.get(variable, "").strip() for variable in self.variables}
        for variable, value in values.items():
            if not value:
                raise CouncilError(f"The MCP server {name} needs {variable}. Set that variable.")
        return values


class Settings(Value):
    """Everything that `council.toml` and the COUNCIL_ variables may set. Job options override some of it."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    members: Annotated[tuple[MembersModel, ...], BeforeValidator(commas_as_list)] = ()
    team: str | None = None
    judge: Annotated[tuple[MembersModel, ...], BeforeValidator(commas_as_list)] = ()
    main: Model | None = None
    max_retention: Retention = "unknown"
    difficulty: Literal[Difficulty, "auto"] | None = None
    tiers: dict[Tier, Model] = Field(default_factory=dict)
    verify: Command | None = None
    verify_files: Annotated[Command, AfterValidator(_takes_files)] | None = None
    verify_retries: Annotated[int, Field(ge=0, le=10), BeforeValidator(_not_bool)] = OPTIONS[
        "verify_retries"
    ].default
    protect: Annotated[
        tuple[Annotated[str, AfterValidator(_glob)], ...], BeforeValidator(commas_as_list)
    ] = ()
    setup: Command | None = None

    budget_tokens: Tokens = OPTIONS["budget_tokens"].default
    """0 is no limit."""
    budget_usd: Dollars | None = None
    deadline: Seconds | None = None
    max_children: Count = OPTIONS["max_children"].default
    max_concurrency: Count = OPTIONS["max_concurrency"].default
    max_steps: Count = OPTIONS["max_steps"].default
    leg_minutes: Duration = 60
    silence_seconds: Duration = 180
    patience_seconds: Duration = 600
    verify_minutes: Duration = 10

    allow_network: bool = False
    allow_local: Annotated[tuple[LocalAddress, ...], BeforeValidator(commas_as_list)] = ()
    env: Annotated[tuple[VariableName, ...], BeforeValidator(commas_as_list)] = ()
    copy_files: Annotated[tuple[str, ...], BeforeValidator(commas_as_list)] = Field(
        default=(), validation_alias=AliasChoices("copy", "copy_files")
    )
    history: bool = True
    sandbox: Literal["auto", "required", "off"] = "auto"

    submitted_by: Annotated[str, Field(max_length=100, pattern=r"^[^\p{C}]*$")] | None = None
    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    keep: Annotated[str, BeforeValidator(_age)] | None = None
    """How long workers leave a finished job in Redis; by default, for ever."""
    endpoints: dict[EndpointName, Endpoint] = Field(default_factory=dict)
    aliases: dict[Annotated[str, AfterValidator(_alias_name)], Chain] = Field(default_factory=dict)
    models: dict[PlainModel, SoundFacts] = Field(default_factory=dict)
    mcp: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = Field(default_factory=dict)
    harnesses: dict[HarnessName, Harness] = Field(default_factory=dict)

    def options_for(self, record: type[Value]) -> dict[str, Any]:
        """The job options that a record stores, which are those that it has a field of the same name for."""
        return {
            name: value for name, value in self if SETTINGS.get(name) == name and name in record.model_fields
        }


def key_of(field: str) -> str:
    """A field's name as users write it. `copy` is taken by a method of pydantic's."""
    return "copy" if field == "copy_files" else field


def servers_of(member: Member, configured: Collection[str], whose: str) -> list[str]:
    """The names of the member's MCP servers. `whose` says in an error whose settings lack one."""
    names = list(member.mcp if isinstance(member.mcp, tuple) else configured)
    for name in names:
        if name not in configured:
            raise CouncilError(
                f"{member.name}: {unknown('MCP server', name, configured)} "
                f"Servers go under [mcp.NAME] in {whose} {FILE_NAME}."
            )
    return names


def parse_age(text: str) -> timedelta:
    """Read an age such as 30d, or raise `ValueError`. A guess at a missing unit could delete jobs."""
    age = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])|0", text.strip().lower())
    if not age:
        raise ValueError("should be a number and s, m, h, d or w, such as 30d")
    return timedelta(**{_UNITS[age[2] or "s"]: float(age[1] or 0)})
