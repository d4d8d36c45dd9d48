"""Which GGUF files, of the many that a folder or a hub repository may hold, make one model."""

import re
from collections.abc import Iterable

from workers.errors import UnusableModel

PREFERRED = ("q4_k_m", "q8_0")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")


def choose_gguf(name: str, files: Iterable[str], wanted: str = "") -> list[str]:
    """One model's parts in order, or none if there is no GGUF. `wanted` names a part of it."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and "mmproj" not in file.lower():  # a projector only adds vision
            models.setdefault(_PART.sub("", file), []).append(file)
    if wanted:
        matches = [parts for parts in models.values() if wanted in parts]
    elif len(models) <= 1:
        return next(iter(models.values()), [])
    else:
        by_preference = ([models[key] for key in models if kind in key.lower()] for kind in PREFERRED)
        matches = next(filter(None, by_preference), [])
    if len(matches) != 1:
        choices = ", ".join(parts[0] for parts in models.values()) or "none"
        raise UnusableModel(f"Name one GGUF file as local/{name}/FILE. It has: {choices}.")
    return matches[0]
