"""A JSON Schema that both instructs a member and checks its reply."""

import json
import re
import signal
import subprocess
import sys
from typing import Any

from pydantic import JsonValue

from council.records.failure import Failure
from council.records.leg import LegRequest
from strategies.common.replies import json_values
from workers.agent import validation
from workers.errors import AttemptFailed

Schema = dict[str, Any]

MAX_DEPTH = 100
"""Of a reply. A record that held one much deeper could not be read back."""

# Keywords that can make a short schema take hours over a short reply.
_UNBOUNDED = re.compile(r'"(pattern|patternProperties|unevaluated\w+|\$\w*[rR]ef)":')


def contract_of(request: LegRequest) -> Schema | None:
    """All that the reply must fit, as the one schema that the model is shown."""
    first, *rest = _schemas(request) or [{}]
    return first | {"allOf": [*first.get("allOf", []), *rest]} if rest else first or None


def _schemas(request: LegRequest) -> list[Schema]:
    """The member's schema and the strategy's, or only the latter if they ask for different types."""
    own, needed = request.member.contract if request.member else None, request.contract
    if own and needed and own.get("type", "object") != needed.get("type", "object"):
        return [needed]
    return [schema for schema in (own, needed) if schema]


def instruction_for(contract: Schema | None) -> str:
    if contract is None:
        return ""
    return f"Your final reply is only one JSON value, which fits this JSON Schema: {json.dumps(contract)}"


class Reader:
    """Takes the one value that fits out of a reply."""

    def __init__(self, request: LegRequest) -> None:
        self._schemas = _schemas(request)
        own = request.member.contract if request.member else None
        self._unbounded = own in self._schemas and bool(_UNBOUNDED.search(json.dumps(own)))
        self.value: JsonValue = None
        """Of the last reply that drew no complaint."""

    def complaint(self, reply: str) -> str | None:
        """What the member must correct. Blocks."""
        problem = self._read(reply)
        return (
            problem and f"{problem} Reply again with one JSON value that fits the schema, and nothing else."
        )

    def _read(self, reply: str) -> str | None:
        try:
            values = [json.loads(reply)]
        except (ValueError, RecursionError):
            values = list(json_values(reply, "[" if self._schemas[0].get("type") == "array" else "{"))
        if not values:
            return "Your reply holds no JSON of the kind asked for."
        faults = (_faults_apart if self._unbounded else validation.faults)(self._schemas, values)
        fitting = [value for value, fault in zip(values, faults, strict=True) if not fault]
        if not fitting:
            return faults[-1]
        if any(value != fitting[0] for value in fitting):
            return "Your reply holds several different JSON values."
        try:
            json.dumps(fitting[0], ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            return "Your JSON holds NaN, Infinity or half of a surrogate pair."
        if _depth(fitting[0]) > MAX_DEPTH:
            return f"Your JSON is nested more than {MAX_DEPTH} deep."
        self.value = fitting[0]
        return None


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
    return depth


def _faults_apart(schemas: list[Schema], values: list[Any]) -> list[str | None]:
    """`validation.faults` in a process of its own: a slow regular expression would hold up the worker."""
    check = subprocess.run(
        [sys.executable, "-P", validation.__file__],
        input=json.dumps([schemas, values]).encode(),
        capture_output=True,
        start_new_session=True,
    )
    if check.returncode == -signal.SIGPROF:
        raise AttemptFailed(
            Failure.CONTRACT,
            f"The check took over {validation.SECONDS} s. Simplify the contract's patterns or $refs.",
        )
    check.check_returncode()
    faults: list[str | None] = json.loads(check.stdout)
    return faults
