"""Programs that council runs but Python packages do not carry: the user's own, else conda-forge's."""

import asyncio
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from council.errors import CouncilError
from council.paths import cache_dir


def find_program(
    names: Sequence[str], conda_spec: str, progress: Callable[[str], None], *, cache: Path | None = None
) -> Path:
    """The first of `names` on PATH, else `names[0]` from the package `conda_spec`, fetched once.

    Blocks while it fetches, so call it off the event loop.
    """
    for name in names:
        if found := shutil.which(name):
            return Path(found).absolute()
    prefix = (cache or cache_dir()) / "programs" / re.sub(r"\W+", "-", conda_spec).strip("-")
    program = prefix / "bin" / names[0]
    # A prefix is written into its own files, so it cannot be built elsewhere and renamed when whole.
    complete = prefix / ".complete"
    if complete.exists() and program.exists():
        return program
    try:
        with FileLock(f"{prefix}.lock"):
            if not (complete.exists() and program.exists()):
                progress(f"Fetching {names[0]} from conda-forge (once)")
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(conda_spec, prefix, progress))
                complete.touch()
    except Exception as error:  # rattler's errors share no base class
        raise CouncilError(
            f"{names[0]} is not on PATH, and fetching it from conda-forge into {prefix} failed: "
            f"{' '.join(str(error).split())}\n"
            f"Check the network and try again, or install {' or '.join(names)} yourself."
        ) from error
    return program


async def _install(conda_spec: str, prefix: Path, progress: Callable[[str], None]) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [conda_spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    progress(f"Downloading {len(records)} packages ({megabytes:.0f} MB) into {prefix}")
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
