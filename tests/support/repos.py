"""Real git repositories for tests."""

import os
import subprocess


def git(root, *args, stdin=None):
    """Run git without the developer's config, and return its output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *map(str, args)]
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, cwd=root, env=env, input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout)


def write(root, files):
    """Write `{path: text or bytes}`. None deletes the file."""
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(root, files=None, message="Change files"):
    write(root, files or {})
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)


def make_repo(root, files=None):
    """A repository with `files` committed. Without them it has no commit."""
    root.mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q", "-b", "main")
    if files is not None:
        commit(root, files)
    return root


def files_in(root):
    """`{path: bytes}` for all that is outside `.git`. A symlink's value is its target, as text."""
    return {
        str(path.relative_to(root)): str(path.readlink()) if path.is_symlink() else path.read_bytes()
        for path in root.rglob("*")
        if ".git" not in path.relative_to(root).parts and (path.is_symlink() or path.is_file())
    }


def fingerprint(root):
    """Changes if anything under `root`, `.git` included, is written or even touched."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in root.rglob("*")}
