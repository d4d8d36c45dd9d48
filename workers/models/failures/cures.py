"""Names the setting that would cure a refusal."""

import re
from dataclasses import replace

from workers.models.exchange import RequestFailed
from workers.models.interface import OVERFLOWED

# The first that matches. A server that wants Responses also says that it does not support tools.
_CURES = {
    re.escape(OVERFLOWED): "`context` to what the model takes",
    r"v1/responses|responses (api|endpoint)|OpenAIResponsesModel|tools with reasoning": '`api = "responses"`',
    (
        r"not support (tool|function)|(tools?|(tool|function)[ _](use|call\w*)) (is |are )?(not |un)supported"
        r"|no endpoints found that support tool|enable-auto-tool-choice|tools param requires"
    ): "`tools = false`",
    r"max_(completion_|output_|new_)?tokens.*\d{4}": "a lower `max_output`",
}


def with_cure(failed: RequestFailed) -> RequestFailed:
    """The cure goes before the provider's own words, which may be long enough to be clipped."""
    cure = next((cure for words, cure in _CURES.items() if re.search(words, failed.message, re.I)), None)
    if cure is None or failed.transient or "`[models." in failed.message:  # It may name its own.
        return failed
    ours, colon, theirs = failed.message.partition(": ")
    return replace(failed, message=f'{ours}; set {cure} under `[models."NAME"]`{colon}{theirs}')
