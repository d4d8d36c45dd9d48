"""Showing a member what the judges said of a patch, and what its rivals did, but not whose they were."""

import re

from council.records.ballot import Debrief
from council.records.project import Patch
from council.text import clip_end, clip_middle
from strategies.common.anonymity import labels
from strategies.evidence.changes import changes
from strategies.judging.diffs import Diff

_RIVALS_CHARS = 48_000
"""Of all rivals together."""
_REASONS_CHARS = 8000
_OUTPUT_CHARS = 600


def debriefed(debrief: Debrief, own: Patch) -> dict[str, str]:
    """Text for `shown`, by title. `own` is the patch that is in the member's files."""
    others = list(dict.fromkeys([*(each.leg for each in debrief.rivals), *debrief.others]))
    names = {leg: f"rival {label}" for leg, label in zip(others, labels(len(others)), strict=True)}
    names |= dict.fromkeys(debrief.own, "your patch")
    shown = {}
    if debrief.reasons:
        legs = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        said = re.sub(
            rf"(?<![\w/-])(?:{legs})(?![\w/-])", lambda leg: names[leg[0]], "\n\n".join(debrief.reasons)
        )
        shown["what the judge said"] = clip_end(said, _REASONS_CHARS)
    if debrief.experiments:
        shown["what the judge ran"] = clip_end(_experiments(debrief, names), _REASONS_CHARS)
    for rival in debrief.rivals:
        same = {file.path for file in rival.patch.files} - {each.path for each in changes(own, rival.patch)}
        title = f"{names[rival.leg]}: its patch and tests, which are not in your files ({rival.verification})"
        shown[title] = Diff(rival.patch, same).within(_RIVALS_CHARS // len(debrief.rivals))
    return shown


def _experiments(debrief: Debrief, names: dict[str, str]) -> str:
    lines = []
    for each in debrief.experiments:
        lines.append(f"$ {each.command}")
        for leg in (leg for leg in names if leg in each.results):
            result = each.results[leg]
            output = clip_middle(result.output.strip(), _OUTPUT_CHARS, "")
            lines.append(f"[With {names[leg]}, exit code {result.exit_code}:]\n{output}")
    return "\n".join(lines)
