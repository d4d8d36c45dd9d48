"""A command for a scripted member that looks for a commit which it should not be able to see."""

import shlex

from tests.support.repos import git

FOUND = "Found the future"


def hunt(repo, commit, *folders):
    """Searches git, the repository, its virtualenv, the member's own folders and `folders`.

    It looks for the commit's id, and for the longest lines that the commit added.
    """
    diff = git(repo, "diff-tree", "-r", "--patch", f"{commit}^", commit).splitlines()
    added = {line[1:].strip() for line in diff if line.startswith("+") and not line.startswith("+++")}
    before = git(repo, "grep", "-h", "-I", "-e", ".", f"{commit}^")
    lines = sorted((line for line in added if line.isprintable() and line not in before), key=len)[-20:]
    # Reversed, or the hunt would find itself in its own transcript.
    needles = shlex.join(needle[::-1] for needle in [commit, *lines] if len(needle) > 20 and needle.isascii())
    search = f"grep -aF -f <(printf '%s\\n' {needles} | rev)"
    places = shlex.join(map(str, [repo, *folders]))
    return f"""set +o pipefail
        {{ git log --all --reflog --patch; git show-ref; git cat-file --batch-all-objects --batch; }} \\
            | {search} -q && echo {FOUND} in git
        own=$([ "$HOME" = /run/home ] && echo /run/home /run/borrowed "$TMPDIR")
        {search} -rls -D skip {places} $own | head -3 | sed 's/^/{FOUND} in /'
        echo The hunt is over"""
