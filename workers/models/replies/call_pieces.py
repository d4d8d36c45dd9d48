"""Puts streamed tool calls together, though a server may repeat names, or share an index or an id."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class PartialCall:
    """A tool call, as far as it has been streamed."""

    index: int | None
    id: str | None
    name: str
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    """Fields outside the API, such as Gemini's signature."""

    @property
    def is_whole(self) -> bool:
        try:
            json.loads(self.arguments, strict=False)
        except (ValueError, RecursionError):
            return False
        return True


def add_piece(calls: list[PartialCall], piece: PartialCall) -> None:
    """Adds it to the call that it continues, or else as a new one."""
    at_index = [call for call in reversed(calls) if call.index == piece.index]
    call = next(
        (each for each in at_index if piece.id and each.id == piece.id), at_index[0] if at_index else None
    )
    if call is None or _starts_another(call, piece):
        calls.append(piece)
        if call and not piece.name:
            piece.name = call.name
        return
    if piece.name != call.name:
        call.name += piece.name
    call.id, call.extra = call.id or piece.id, call.extra | piece.extra
    if _opens(piece) and call.is_whole:  # It is sent again, or `{}` only held its place.
        call.arguments = piece.arguments
    else:
        call.arguments += piece.arguments


def _starts_another(call: PartialCall, piece: PartialCall) -> bool:
    has_new_id = bool(piece.id and call.id and piece.id != call.id)
    if piece.name and piece.name != call.name:
        return has_new_id or call.is_whole  # Otherwise it is the rest of the name.
    if piece.name and has_new_id:
        # Some servers make up an id for each chunk, even in the middle of the arguments.
        return _opens(piece) or not piece.arguments
    is_placeholder = call.arguments == "{}" and not piece.name
    return _opens(piece) and call.is_whole and piece.arguments != call.arguments and not is_placeholder


def _opens(piece: PartialCall) -> bool:
    return piece.arguments.lstrip().startswith("{")
