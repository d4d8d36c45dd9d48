"""A review's upheld findings as SARIF 2.1.0, for code scanning and editors."""

import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from council.errors import CouncilError
from council.records.result import Job
from council.records.review import Finding
from council.text import printable

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULES = {
    "blocker": ("error", "A defect that must not be merged."),
    "major": ("warning", "A defect that should be mended before merging."),
    "minor": ("note", "A defect that can wait."),
}


def write_sarif(job: Job) -> str:
    if job.strategy != "review":
        raise CouncilError(
            f"--format sarif is for a review, and job {job.id} is a {job.strategy}. Use markdown."
        )
    rules = [
        {"id": name, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}
        for name, (level, text) in _RULES.items()
    ]
    # Without this, an unfinished review's empty list would read as a clean one.
    is_whole = job.status in ("done", "failed") and job.unfinished is False
    notices = [("note" if is_whole else "error", job.reason or "The review has not ended.")]
    notices += [("warning", f"Nobody read {each.file} in full ({each.reason}).") for each in job.unread]
    run = {
        "tool": {"driver": {"name": "council", "version": version("council"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": is_whole,
                "toolExecutionNotifications": [
                    {"level": level, "message": _message(text)} for level, text in notices
                ],
            }
        ],
        "results": [_result(each) for each in job.findings if each.status == "upheld"],
        "properties": {"job": job.id},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding) -> dict[str, Any]:
    command = f"\n\n$ {finding.reproduce}" if finding.reproduce else ""
    also = "".join(f"\n\nIn other words: {issue}" for issue in finding.also)
    location = {"artifactLocation": {"uri": quote(finding.file)}, "region": {"startLine": finding.line}}
    return {
        "ruleId": finding.severity,
        "ruleIndex": list(_RULES).index(finding.severity),
        "level": _RULES[finding.severity][0],
        "message": _message(f"{finding.issue}{also}{command}\n\n{finding.evidence}"),
        "locations": [{"physicalLocation": location}],
        "properties": {"count": finding.count, "reproduced": finding.reproduced},
    }


def _message(text: str) -> dict[str, str]:
    """A message object, escaped: SARIF reads `[text](target)` as a link and `{0}` as a placeholder."""
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", printable(text).replace("](", "] ("))}
