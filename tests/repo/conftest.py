import pytest

from council.repo.snapshot import take_snapshot
from tests.support.blobs import MemoryBlobs
from tests.support.repos import make_repo
from workers.workspace.worktree import Worktrees


@pytest.fixture
def blobs():
    return MemoryBlobs()


@pytest.fixture
def repo(tmp_path):
    return make_repo(
        tmp_path / "repo", {"a": "1\n2\n3\n4\n5\n", "d/b": "b\n", ".gitignore": ".env\nnode_modules\n"}
    )


@pytest.fixture
def start(tmp_path, blobs):
    worktrees = Worktrees(tmp_path / "worker", blobs)

    def start(root, **options):
        project = take_snapshot(root, blobs, **options).project
        return project, worktrees.create(project)

    yield start
    worktrees.close()
