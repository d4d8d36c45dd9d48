"""Which models take images and PDFs, and how many tokens attachments come to."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from council.records.attachment import Attachment
from council.records.models import ModelName
from council.records.roster import ModelFacts

IMAGE_TOKENS = 50_000
"""An image is charged by its pixels, whatever its bytes. gpt-4o-mini asks the most, about 48,000."""
USUAL_IMAGE_TOKENS = 8000
"""Above any other model's ceiling, such as Claude's 4,784, unless it reads an image at full size."""
_MOST_A_PATCH = 2.5
"""Those that do are charged for each square of 32 pixels: up to 2.46 tokens at OpenAI."""
_LIKELY_PAGE_TOKENS = 1500
_LIKELY_IMAGE_TOKENS = 4800
_LIKELY_PIXELS_A_TOKEN = 750
_LIKELY_BYTES_A_TOKEN = 3
_FENCE_BYTES = 100

_TEXT_ONLY = re.compile(
    r"gpt-3\.5|gpt-4(-\d{4})?$|gpt-oss|\bo[13]-mini|deepseek-(chat|coder|reasoner|r1|v[23])"
    r"|qwen[\d.]*-coder|codestral|nova-micro"
)
_TAKES_BOTH = re.compile(r"claude|gemini|gpt-(4o|4\.|[5-9])|\bo[1-9]\b|nova-(lite|pro|premier)")
_TAKES_IMAGES = re.compile(r"llava|vision|vl\b|pixtral|llama-?4")
_OTHER_FAMILIES = re.compile(r"gemma|glm|grok|kimi|llama|mistral|qwen")


class Tokens(NamedTuple):
    """What attachments add to a request."""

    bound: int = 0
    """It cannot be more."""
    likely: int = 0


def tokens_of(attachments: Iterable[Attachment], model: str) -> Tokens:
    """Their size on this model. A name that tells nothing, such as a deployment's, may be the dearest's."""
    name = model.lower()
    families = (_TAKES_BOTH, _TAKES_IMAGES, _OTHER_FAMILIES)
    is_known = name.startswith("ollama/") or any(family.search(name) for family in families)
    picture = USUAL_IMAGE_TOKENS if is_known and "4o-mini" not in name else IMAGE_TOKENS
    bound = likely = 0
    for each in attachments:
        text = (each.size if each.kind == "text" else each.text_size) + len(each.name.encode()) + _FENCE_BYTES
        bound += text + each.pages * picture
        likely += text // _LIKELY_BYTES_A_TOKEN + each.pages * _LIKELY_PAGE_TOKENS
        if each.kind == "image":
            patches = math.ceil(each.width / 32) * math.ceil(each.height / 32)
            bound += max(picture, math.ceil(patches * _MOST_A_PATCH))
            likely += min(_LIKELY_IMAGE_TOKENS, each.width * each.height // _LIKELY_PIXELS_A_TOKEN)
    return Tokens(bound, likely)


def why_unfit(model: str, facts: ModelFacts, attachments: Iterable[Attachment]) -> str | None:
    """Why the model cannot be sent these, if that is known."""
    name = ModelName.parse(model)
    for each in attachments:
        if each.kind != "text" and (why := _lack(name, facts, each)):
            return f"it cannot take {each.name}, since {why}"
    return None


def is_known_to_take(model: str, facts: ModelFacts, attachment: Attachment) -> bool:
    """False where only the provider's answer will tell."""
    name = ModelName.parse(model).name.lower()
    sees_images = attachment.kind == "image" and _TAKES_IMAGES.search(name)
    return bool(attachment.kind == "text" or facts.vision or sees_images or _TAKES_BOTH.search(name))


def _lack(name: ModelName, facts: ModelFacts, attachment: Attachment) -> str | None:
    table = f'[models."{name.plain}"]'
    if name.provider == "local":
        return "local models are served for text alone"
    if attachment.kind == "pdf" and name.provider == "ollama":
        return "Ollama's API has no place for a PDF"
    if attachment.kind == "pdf" and name.provider == "azure" and facts.api == "chat":
        return f'Azure takes no PDF with the `api = "chat"` of {table}'
    if facts.vision is not None:
        return None if facts.vision else "its `vision` is false"
    if facts.tools is False or facts.whole_file or _TEXT_ONLY.search(name.name.lower()):
        return f"it is taken to read only text, unless {table} says `vision = true`"
    if name.provider == "ollama" and not is_known_to_take(name.plain, facts, attachment):
        return f"most of Ollama's models read only text, and {table} does not say `vision = true`"
    return None
