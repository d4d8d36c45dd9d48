"""A job's winning patch together with the other legs' tests that it passed."""

from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.project import Patch
from council.records.result import Job
from council.repo.edits import File
from council.repo.git import GitError
from council.repo.merge import union
from council.repo.packs import unpacked
from council.repo.private import PrivateRepo
from council.text import some


def with_offered_tests(producer: Producer, spec: JobSpec, job: Job) -> Patch:
    """The joined patch. A test file that several changed gets the additions of each."""
    assert spec.project
    assert job.patch
    base, joined = spec.project.snapshot.commit, set[str]()
    try:
        with unpacked(spec.project.snapshot, producer.store.blobs) as repo:
            start, tree = (repo.patched_tree(base, each.text) for each in (spec.start, job.patch))
            index = repo.with_index("joined")
            for offer in job.offered_tests:
                other = repo.patched_tree(base, job.leg(offer.leg).patch.text)
                index.run("read-tree", tree)
                for path in offer.files:
                    before, ours, file = (_file(repo, each, path) for each in (start, tree, other))
                    if file and ours and ours != before:
                        file, joined = union(repo, before, ours, file), joined | {path}
                    if file:
                        blob = repo.git.line("hash-object", "-w", "--stdin", stdin=file.content)
                        index.feed(
                            "update-index", "-z", "--index-info", records=[f"{file.mode} {blob}\t{path}"]
                        )
                tree = index.line("write-tree")
            # As binary, since a patch's text has to be UTF-8 and a file need not be.
            text = repo.git.run(
                "-c", "diff.default.binary=true", "diff-tree", "-p", "--binary", base, tree
            ).decode()
    except GitError as error:
        raise CouncilError(
            f"The tests could not be joined to the patch, so nothing was changed: {error}"
        ) from error
    if joined:
        producer.notify(
            f"warning: several legs' tests are joined in {some(sorted(joined))}. They were only run apart."
        )
    return Patch(text=text)


def _file(repo: PrivateRepo, tree: str, path: str) -> File | None:
    entries = repo.git.records("--literal-pathspecs", "ls-tree", "-z", tree, "--", path)
    mode, kind, blob = entries[0].partition("\t")[0].split() if entries else ("", "", "")
    return File(mode, repo.read_blobs([blob])[0]) if kind == "blob" else None
