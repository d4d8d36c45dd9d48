"""Reading a flow's file, and putting its phases in an order in which they can run."""

import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from pydantic import TypeAdapter, ValidationError

from council.config import presets
from council.config.reading.files import Place
from council.config.reading.nodes import Node, read_yaml
from council.errors import unknown

MAX_PHASES = 100
_PHASE_KEYS = ("id", *presets.KEYS, "needs", "gate", "verify", "description")


@dataclass(frozen=True)
class PhaseEntry:
    """One phase as its file describes it."""

    id: str
    node: Node
    preset: presets.Preset
    needs: dict[str, Node]
    gate: bool
    verify: bool | None


def read_flow(place: Place) -> list[PhaseEntry]:
    """Read a flow's phases, each after those that it needs."""
    document = read_yaml(*place)
    fields = document.fields("a flow: {name, description, phases}", ("name", "description", "phases"))
    listed = fields.get("phases", Node(None, document.where))
    if not 1 <= len(listed.items()) <= MAX_PHASES:
        raise listed.error(f"a flow needs 1 to {MAX_PHASES} `phases`, and this has {len(listed.items())}.")
    phases: dict[str, PhaseEntry] = {}
    for phase in map(_phase, listed.items()):
        if phase.id in phases:
            raise phase.node.error(f"the id {phase.id!r} is taken at {phases[phase.id].node.where}.")
        phases[phase.id] = phase
    for phase in phases.values():
        for name, need in phase.needs.items():
            if name not in phases:
                raise need.error(f"phase {phase.id} needs an {unknown('phase', name, phases)}")
    try:
        order = list(TopologicalSorter({name: each.needs for name, each in phases.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise (
            phases[cycle[0]]
            .needs[cycle[1]]
            .error(f"the phases form a cycle: {' needs '.join(cycle)}. Take one out of `needs`.")
        ) from None
    return [phases[name] for name in order]


def _phase(node: Node) -> PhaseEntry:
    fields = node.fields("a phase, such as {id: plan, strategy: magi}", _PHASE_KEYS)
    if "id" not in fields:
        raise node.error("a phase needs an id, such as `id: plan`.")
    name = fields["id"].text("id")
    # An id starts the keys of its phase's legs, and `base/` is where the job tries the snapshot.
    if not re.fullmatch(r"\w[\w -]{0,63}", name) or name == "base":
        raise fields["id"].error("an id is up to 64 letters, digits, spaces, '-' or '_', and not 'base'.")
    needs = fields["needs"].items() if "needs" in fields else []
    return PhaseEntry(
        id=name,
        node=node,
        preset=presets.Preset.of(node, fields),
        needs={need.text("each of needs"): need for need in needs},
        gate=bool(_flag(fields, "gate")),
        verify=_flag(fields, "verify"),
    )


def _flag(fields: dict[str, Node], name: str) -> bool | None:
    try:
        return TypeAdapter(bool).validate_python(fields[name].value) if name in fields else None
    except ValidationError:
        raise fields[name].error(f"{name} should be true or false.") from None
