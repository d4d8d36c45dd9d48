"""A strategy as `council strategies` lists it."""

import inspect
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic_core import to_jsonable_python

from council.strategy.definition import find

_NAMES = {bool: "boolean", int: "integer", float: "number", str: "text", dict: "map"}


def describe(name: str) -> dict[str, Any]:
    strategy = find(name)
    params = [
        {
            "name": key,
            "type": _type_name(field.annotation),
            "required": field.is_required(),
            "default": None
            if field.is_required()
            else to_jsonable_python(field.get_default(call_default_factory=True), fallback=str),
            "description": " ".join((field.description or "").split()),
        }
        for key, field in strategy.params.model_fields.items()
    ]
    summary = (inspect.getdoc(strategy.run) or "").partition("\n")[0]
    return {"name": name, "description": summary, "params": params}


def _type_name(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return "|".join(map(str, arguments))
    if origin in (Union, UnionType):
        return "|".join(_type_name(each) for each in arguments if each is not NoneType)
    if origin in (tuple, list, set) and arguments:
        return f"list of {_type_name(arguments[0])}"
    if isinstance(kind, type) and issubclass(kind, Enum):
        return "|".join(str(each.value) for each in kind)
    return _NAMES.get(origin or kind) or getattr(kind, "__name__", str(kind)).lower()
