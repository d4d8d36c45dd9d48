"""Fetching from the model hub only the files that one model needs."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from council.errors import CouncilError
from workers.errors import UnusableModel
from workers.models.local.convert import check_convertible
from workers.models.local.gguf_files import choose_gguf

DESCRIPTIONS = {"config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"}
REPORT_SECONDS = 3


def download(name: str, folder: Path, progress: Callable[[str], None]) -> None:
    """Fill `folder` from `owner/repository[/file.gguf]`. Files already whole are not fetched again."""
    from huggingface_hub import errors

    try:
        _download(name, folder, progress)
    except CouncilError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and OSError
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            raise UnusableModel(
                f"local/{name} is neither a path here nor a model that the hub gives you. "
                "Check the spelling; a gated or private model needs HF_TOKEN."
            ) from error
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise CouncilError(
            f"Downloading local/{name} into {folder} failed: {reason}\nCheck the network and try again."
        ) from error


def _download(name: str, folder: Path, progress: Callable[[str], None]) -> None:
    import huggingface_hub as hub

    repository = "/".join(name.split("/")[:2])
    files = [file.rfilename for file in hub.model_info(repository, timeout=30).siblings or []]
    weights = choose_gguf(repository, files, wanted=name.removeprefix(repository).lstrip("/"))
    if not weights:
        weights = [file for file in files if file.startswith("model") and file.endswith(".safetensors")]
        for file in DESCRIPTIONS.intersection(files):
            hub.hf_hub_download(repository, file, local_dir=folder, tqdm_class=_unseen_bar(0, lambda _: None))
        check_convertible(name, folder, has_weights=bool(weights))  # before gigabytes are fetched
    plans = [hub.hf_hub_download(repository, file, local_dir=folder, dry_run=True) for file in weights]
    sizes = [plan.file_size or 0 for plan in plans]
    megabytes = f"{sum(sizes) / 1e6:.0f} MB"
    progress(f"Downloading {name} ({megabytes}, once)")
    reported_bytes, reported_at = 0, time.monotonic()

    def report(received: int) -> None:
        nonlocal reported_bytes, reported_at
        if received > reported_bytes and time.monotonic() - reported_at >= REPORT_SECONDS:
            reported_bytes, reported_at = received, time.monotonic()
            progress(f"Downloading {name}: {received / 1e6:.0f} of {megabytes}")

    for index, file in enumerate(weights):
        bar = _unseen_bar(sum(sizes[:index]), report)
        hub.hf_hub_download(repository, file, local_dir=folder, tqdm_class=bar)


def _unseen_bar(offset: int, on_bytes: Callable[[int], None]) -> Any:
    """A tqdm class that draws nothing and reports bytes. The hub's client tells progress no other way."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO()})

        def display(self, *_: Any, **__: Any) -> None:
            on_bytes(offset + self.n)

    return Bar
