"""Give one task to several LLM agents; get back one judged answer or one tested patch."""

from importlib import import_module
from typing import TYPE_CHECKING

from council.errors import CouncilError, ExitCode, refuse_windows

if TYPE_CHECKING:
    from council.client import Client
    from council.records.result import Event, Job, Leg

__all__ = ["Client", "CouncilError", "Event", "ExitCode", "Job", "Leg"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `council --help` loads neither Redis nor pydantic.
    if name not in __all__:
        raise AttributeError(f"module 'council' has no attribute {name!r}")
    refuse_windows()
    return getattr(import_module("council.client" if name == "Client" else "council.records.result"), name)
