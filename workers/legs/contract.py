"""A JSON Schema that both instructs a member and checks its reply."""

import json
from typing import Any

from pydantic import JsonValue

from council.records.leg import LegRequest
from strategies.common.replies import json_values

Schema = dict[str, Any]


class Breach(ValueError):
    """The message tells the member what to correct."""


def contract_of(request: LegRequest) -> Schema | None:
    """The strategy's and the member's own. Where they ask for different kinds of value, the strategy's."""
    own = request.member.contract if request.member else None
    if own and request.contract and own.get("type") == request.contract.get("type"):
        return own | {"allOf": [*own.get("allOf", []), request.contract]}  # type: ignore[misc]
    return request.contract or own


def instruction_for(contract: Schema | None) -> str:
    if contract is None:
        return ""
    return f"Your final reply is only one JSON value, which fits this JSON Schema: {json.dumps(contract)}"


def read(reply: str, contract: Schema) -> JsonValue:
    """The one value in a reply that fits."""
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    try:
        values = [json.loads(reply)]
    except (ValueError, RecursionError):
        values = list(json_values(reply, "[" if contract.get("type") == "array" else "{"))
    if not values:
        raise Breach("Your reply holds no JSON of the kind asked for.")
    # With an empty registry, a `$ref` in a repository's schema fetches nothing.
    validator = validator_for(contract)(contract, registry=Registry())
    fitting: list[JsonValue] = [value for value in values if validator.is_valid(value)]
    if not fitting:
        fault = best_match(validator.iter_errors(values[-1]))
        raise Breach(f"Your JSON does not fit at {fault.json_path}: {fault.message[:300]}.")
    if any(value != fitting[0] for value in fitting):
        raise Breach("Your reply holds several different JSON values.")
    try:
        json.dumps(fitting[0], ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise Breach("Your JSON holds NaN, Infinity or half of a surrogate pair.") from None
    return fitting[0]


def complaint(reply: str, contract: Schema) -> str | None:
    try:
        read(reply, contract)
    except Breach as breach:
        return f"{breach} Reply again with one JSON value that fits the schema, and nothing else."
    return None
