"""Taking the roster's names out of candidates' prose."""

import re
from collections.abc import Callable, Iterable

from council.records.models import ModelName

# A shorter name is more likely a word of the answer than a signature.
SHORTEST_NAME = 3


def name_masker(models: Iterable[str], members: Iterable[str]) -> Callable[[str], str]:
    names = set(members)
    for model in map(ModelName.parse, models):
        last = model.name.rpartition("/")[2]
        untagged = last.partition(":")[0]
        undated = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", untagged)
        names |= {str(model), model.plain, model.name, last, untagged, undated}
    # Models write claude-sonnet-4-5 as "Claude Sonnet 4.5".
    spellings = [
        "[-_. ]".join(map(re.escape, re.split("[-_. ]", name)))
        for name in sorted(names, key=lambda name: (-len(name), name))
        if len(name) >= SHORTEST_NAME
    ]
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("[masked]", text)
