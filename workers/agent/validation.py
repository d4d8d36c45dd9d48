"""Checking values against JSON Schemas. Run as a script, it does so under a limit on processor time."""

import json
import signal
import sys
from typing import Any

SECONDS = 3


def faults(schemas: list[dict[str, Any]], values: list[Any]) -> list[str | None]:
    """What is wrong with each value, if anything."""
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    # With an empty registry, a `$ref` fetches nothing.
    validators = [validator_for(schema)(schema, registry=Registry()) for schema in schemas]

    def fault(value: Any) -> str | None:
        try:
            error = best_match(error for each in validators for error in each.iter_errors(value))
        except (RecursionError, OverflowError):
            return "Your JSON is nested too deep, or holds too large a number."
        return error and f"Your JSON does not fit at {error.json_path[:300]}: {error.message[:300]}."

    return list(map(fault, values))


if __name__ == "__main__":
    # The signal's default action ends the process, even in the middle of a regular expression.
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    json.dump(faults(*json.load(sys.stdin)), sys.stdout)
