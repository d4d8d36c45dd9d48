"""Finding what is wrong with a JSON Schema before a member is paid to meet it."""

import difflib
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from council.config.reading.nodes import Node

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_ON_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")


def sound_schema(document: Node) -> dict[str, Any]:
    """The document as a JSON Schema, or an error at the line of its first fault."""
    schema: Any = document.data()
    dialect = _dialect(document)
    if not isinstance(schema, dict) or not schema.keys() & dialect.VALIDATORS.keys():
        raise document.error("this would accept any reply. Give it `fields`, or a JSON Schema's `type`.")
    _Check(document, schema, dialect).run()
    return schema


def _dialect(document: Node) -> Any:
    named = document.fields("a JSON Schema").get("$schema")
    if named is None:
        return Draft202012Validator
    dialect = validator_for({"$schema": named.text("$schema")}, default=None)  # type: ignore[arg-type]
    if dialect is None:
        raise named.error("$schema names no known draft of JSON Schema. Leave it out to get 2020-12.")
    return dialect


class _Check:
    """Walks a schema for invalid parts, misspelt keywords, and references that dangle or loop."""

    def __init__(self, document: Node, schema: dict[str, Any], dialect: Any) -> None:
        self._schema, self._dialect = schema, dialect
        self._nodes = dict(_nodes_by_id(schema, document))
        self._draft = specification_with(dialect.ID_OF(dialect.META_SCHEMA))

    def run(self) -> None:
        self._check_form(self._schema)
        # An empty registry knows no other document, and fetches none.
        root = Registry().resolver_with_root(self._draft.create_resource(self._schema))
        waiting: list[tuple[Any, Any, bool]] = [(self._schema, root, True)]
        applies: dict[int, list[int]] = {}
        referred: list[tuple[Any, Any, bool]] = []
        while waiting or referred:
            part, resolver, checked = (waiting or referred).pop()
            if not isinstance(part, dict) or id(part) in applies:
                continue
            if not checked:  # A reference may lead where the draft expects no schema.
                self._check_form(part)
            self._check_spelling(part)
            targets = [self._target(part, key, resolver) for key in _REFERENCES if key in part]
            applies[id(part)] = [*map(id, _in_place(part)), *(id(target.contents) for target in targets)]
            referred += [(target.contents, target.resolver, False) for target in targets]
            for inner in self._draft.create_resource(part).subresources():
                if isinstance(inner.contents, dict):
                    waiting.append((inner.contents, resolver.in_subresource(inner), True))
        try:
            TopologicalSorter(applies).prepare()
        except CycleError as error:
            raise self._nodes[error.args[1][0]].error("its $ref leads back to itself. Remove it.") from None

    def _check_form(self, part: dict[str, Any]) -> None:
        try:
            self._dialect.check_schema(part)
        except SchemaError as error:
            raise self._node(part, *error.absolute_path).error(
                f"is not a valid JSON Schema at {error.json_path}: {error.message[:200]}."
            ) from None
        except (OverflowError, RecursionError):
            raise self._node(part).error("holds a pattern too large to compile. Simplify it.") from None

    def _check_spelling(self, part: dict[str, Any]) -> None:
        """JSON Schema ignores a keyword that it does not know, so a typo would check nothing."""
        for key in sorted(part.keys() - self._dialect.VALIDATORS.keys()):
            if meant := difflib.get_close_matches(key[:80], self._dialect.VALIDATORS, n=1, cutoff=0.85):
                raise self._node(part, key).error(f"unknown keyword {key[:80]!r}. Did you mean {meant[0]!r}?")

    def _target(self, part: dict[str, Any], key: str, resolver: Any) -> Any:
        try:
            target = resolver.lookup(part[key])
            if isinstance(target.contents, dict | bool):
                return target
        except (Unresolvable, ValueError, TypeError, AttributeError):
            pass
        raise self._node(part, key).error(
            f"{key} {str(part[key])[:200]!r} leads to no schema in this contract, and nothing is fetched. "
            "Put the schema under $defs and write #/$defs/NAME."
        )

    def _node(self, part: dict[str, Any], *path: str | int) -> Node:
        node: Any = self._nodes[id(part)]
        for key in path:
            node = node.value[key]
        assert isinstance(node, Node)
        return node


def _in_place(part: dict[str, Any]) -> Iterator[object]:
    for key in _ON_THE_SAME_VALUE:
        inner = part.get(key, [])
        yield from inner if isinstance(inner, list) else [inner]


def _nodes_by_id(data: Any, node: Node) -> Iterator[tuple[int, Node]]:
    if isinstance(node.value, dict):
        yield id(data), node
        for key, item in node.value.items():
            yield from _nodes_by_id(data[key], item)
    elif isinstance(node.value, list):
        for each, item in zip(data, node.value, strict=True):
            yield from _nodes_by_id(each, item)
