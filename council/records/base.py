"""The base classes of everything that is stored, and the current format's number."""

from pydantic import BaseModel, ConfigDict

FORMAT = 3


class Value(BaseModel):
    """An immutable part of a record."""

    # Building validators on first use keeps commands that need few of them quick to start.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Record(Value):
    """A value that is stored on its own, and so says which format it is in."""

    format: int = FORMAT
