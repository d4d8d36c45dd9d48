"""The short form of a contract, `name` and `fields`, as a JSON Schema."""

from typing import Any

from council.config.reading.nodes import Node
from council.errors import unknown

# Each type's bounds, with their JSON Schema keywords, the lower first.
_BOUNDS = {
    "string": {"minLength": "minLength", "maxLength": "maxLength"},
    "number": {"min": "minimum", "max": "maximum"},
    "integer": {"min": "minimum", "max": "maximum"},
    "array": {"minLength": "minItems", "maxLength": "maxItems"},
    "boolean": {},
    "object": {},
    "enum": {},
}
_ANY_BOUND = ("min", "max", "minLength", "maxLength")


def schema_of_fields(contract: Node) -> dict[str, Any]:
    fields = contract.fields("a contract", ("name", "description", "fields", "$schema"))["fields"]
    if not isinstance(fields.value, dict) or not fields.value:
        raise fields.error("expected fields by name, such as `result: {type: string, required: true}`.")
    properties, required = {}, []
    for name, field in fields.value.items():
        rules = field.fields(
            "a map such as {type: string}", ("type", "required", "values", "description", *_ANY_BOUND)
        )
        if "type" not in rules:
            raise field.error(f"{name!r} needs a type: one of {', '.join(_BOUNDS)}.")
        needed = "required" in rules and rules["required"].flag("required")
        properties[name] = _property(rules, needed)
        required += [name] if needed else []
    return {"type": "object", "properties": properties, "required": required}


def _property(rules: dict[str, Node], required: bool) -> dict[str, Any]:
    kind = rules["type"].text("type").lower()
    if kind not in _BOUNDS:
        raise rules["type"].error(unknown("type", kind, _BOUNDS))
    # Models write null for a field that they have nothing to put in.
    schema: dict[str, Any] = {} if kind == "enum" else {"type": kind if required else [kind, "null"]}
    if kind == "enum" or "values" in rules:
        schema["enum"] = _values(kind, rules) + ([] if required else [None])
    if "description" in rules:
        schema["description"] = rules["description"].text("description")
    return schema | _bounds(kind, rules)


def _values(kind: str, rules: dict[str, Node]) -> list[Any]:
    items = rules["values"].items() if "values" in rules else []
    if not items:
        raise rules.get("values", rules["type"]).error("list what is allowed, such as `values: [low, high]`.")
    if kind in ("number", "integer"):
        return [_number(item, "each of values") for item in items]
    return [item.text("each of values") if kind == "string" else item.data() for item in items]


def _bounds(kind: str, rules: dict[str, Node]) -> dict[str, float]:
    for key in _ANY_BOUND:
        if key in rules and key not in _BOUNDS[kind]:
            raise rules[key].error(f"{key} does not apply to the type {kind}. Remove it, or change the type.")
    bounds = {key: _number(rules[key], key) for key in _BOUNDS[kind] if key in rules}
    for key, bound in bounds.items():
        if key.endswith("Length") and (bound < 0 or bound % 1):
            raise rules[key].error(f"{key} should be a whole number, 0 or more.")
    if list(bounds.values()) != sorted(bounds.values()):
        lower, upper = bounds
        raise rules[lower].error(f"{lower} is above {upper}, so no reply could fit. Swap them.")
    return {_BOUNDS[kind][key]: bound for key, bound in bounds.items()}


def _number(node: Node, what: str) -> float:
    number = node.data()
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise node.error(f"{what} should be a number, without quotes.")
    return number
