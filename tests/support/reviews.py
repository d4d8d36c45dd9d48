"""A branch with a defect, and scripts for reviewers and their judge."""

import json

from tests.support.provider import Reply, says
from tests.support.repos import commit, git

TWICE = {
    "file": "pay.sh",
    "line": 2,
    "severity": "blocker",
    "issue": "The fee is added twice.",
    "reproduce": 'test "$(sh pay.sh)" = 11',
}
LEAK = {"file": "pay.sh", "line": 2, "severity": "blocker", "issue": "It leaks a socket."}


def branch(repo, on_main=None, on_branch=None):
    """Checks out a branch off `main` that breaks `pay.sh`."""
    commit(repo, {"pay.sh": "fee=1\necho $((10 + fee))\n", **(on_main or {})})
    git(repo, "checkout", "-qb", "fees")
    commit(repo, {"pay.sh": "fee=1\necho $((10 + fee + fee))\n", **(on_branch or {})}, "Charge for handling")
    return repo


def finds(*findings):
    return says(json.dumps({"findings": findings}))


def labels_with(request, *markers):
    return [label for label, text in request.ballot if any(marker in text for marker in markers)]


def upholds(*markers):
    return lambda request: Reply(json.dumps({"reason": "Checked.", "upheld": labels_with(request, *markers)}))
