"""Declaring a strategy, and finding one by name."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_snake

from council.errors import CouncilError, ParamError, unknown
from council.records.job import Outcome, Plan
from council.records.roster import Member
from council.strategy.context import Context


class Params(BaseModel):
    """The base of a strategy's parameters."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
    _can_be_nested: ClassVar[bool] = True
    """Whether a preset or a flow's phase may name the strategy."""

    def _asks_for_judges(self) -> bool:
        """Whether these values call for judges in a strategy that can also do without."""
        return False


@dataclass(frozen=True)
class Seat:
    """Marks a `Member | None` parameter, which users fill with an agent's name, a model or a member map."""

    stands_for: int | None = None
    """The roster seat whose settings it inherits. None inherits nothing."""
    from_roster: bool = False
    """A member of the roster whose agent has the parameter's name fills it, and leaves the roster."""
    impartial: bool = False
    """It weighs everyone's work. So it is always filled, inherits no role, and has --judge's model if any."""


@dataclass(frozen=True)
class Seats:
    """What a strategy plans from."""

    task: str
    members: tuple[Member, ...]
    judges: tuple[Member, ...]
    verify: str | None = None


Code = Literal["never", "if-repository", "always", "runs"]
P = TypeVar("P", bound=Params)
Run = Callable[[Context, P], Awaitable[Outcome]]


@dataclass(frozen=True)
class Strategy(Generic[P]):
    """A strategy's function, with its parameters and its plan. The `strategy` decorator makes one."""

    run: Run[P]
    params: type[P]
    plan: Callable[[Seats, P], Plan]
    """Raises `CouncilError` for a roster that it cannot work with."""
    code: Code
    judged: bool

    @property
    def needs_repository(self) -> bool:
        return self.code in ("always", "runs")

    @property
    def may_write(self) -> bool:
        return self.code in ("always", "if-repository")

    @property
    def seats(self) -> dict[str, Seat]:
        fields = self.params.model_fields
        return {name: mark for name in fields for mark in fields[name].metadata if isinstance(mark, Seat)}

    def has_judges(self, params: P) -> bool:
        return self.judged or params._asks_for_judges()

    def parse(self, given: Mapping[str, object]) -> P:
        values = snake_cased(given)
        for name in values.keys() - self.params.model_fields.keys():
            if name == "peers":
                raise ParamError(name, "this strategy decides who sees whose work. Leave it out.")
            raise ParamError(name, unknown("parameter", name, self.params.model_fields))
        try:
            return self.params.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise ParamError(".".join(map(str, first["loc"])), f"{first['msg']}.") from None


def snake_cased(given: Mapping[str, object]) -> dict[str, object]:
    values: dict[str, object] = {}
    for name, value in given.items():
        if values.setdefault(to_snake(name), value) != value:
            raise CouncilError(f"--param {name} is given twice, in two spellings that disagree. Keep one.")
    return values


def strategy(
    params: type[P], plan: Callable[[Seats, P], Plan], *, code: Code = "never", judged: bool = False
) -> Callable[[Run[P]], Strategy[P]]:
    """Make an `async def` a strategy. `code` says whether members change the repository.

    With `runs` they need one to run commands in, and offer no patch.
    """
    return lambda run: Strategy(run, params, plan, code, judged)


@cache
def installed(group: str = "council.strategies") -> dict[str, EntryPoint]:
    """The strategies that users can run, by name."""
    return {entry.name: entry for entry in entry_points(group=group)}


def find(name: str) -> Strategy[Any]:
    """Import a strategy, which may be one that only council's own commands start."""
    if not (entry := installed().get(name) or installed("council.internal_strategies").get(name)):
        raise CouncilError(unknown("strategy", name, installed()))
    try:
        found = entry.load()
    except Exception as error:
        raise CouncilError(f"The strategy {name} ({entry.value}) cannot be imported: {error!r}") from error
    if not isinstance(found, Strategy):
        raise CouncilError(f"{entry.value} is not a strategy. Decorate it with @council.strategy.strategy.")
    return found
