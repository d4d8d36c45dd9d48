"""What a file holds, told from its bytes alone, and made fit to send to any provider."""

import codecs
import io
import logging
import math
import warnings
from dataclasses import dataclass

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from council.records.attachment import Kind
from council.runner_output import without_ansi
from council.text import printable

MAX_PAGES = 600
# A larger image is scaled down. Bytes and sides are the strictest provider's; more pixels only cost more.
MAX_IMAGE_BYTES = 3_750_000
MAX_IMAGE_SIDE = 8000
MAX_IMAGE_PIXELS = 9_000_000

_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
_NUL_WITHIN = 8000
"""As for git, a NUL this early makes a file binary. A log may have a few further on."""
_FEW = 8
_CONVERT = "Convert it to UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image."

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # It logs each flaw that it works around.


class Unusable(Exception):
    """Says what is wrong with a file, and what to do about it."""


@dataclass(frozen=True)
class Content:
    """A file's bytes as models will get them, and what their cost depends on."""

    kind: Kind
    media_type: str
    data: bytes
    width: int = 0
    height: int = 0
    pages: int = 0
    text: str = ""
    """A PDF's."""
    notice: str = ""
    """What was changed on the way, if the user should know."""


def content_of(data: bytes) -> Content:
    """Read a PDF, an image or else text, or raise `Unusable`."""
    if data.lstrip().startswith(b"%PDF-"):
        return _pdf(data)
    return _image(data) or _text(data)


def _text(data: bytes) -> Content:
    """The text as UTF-8 with plain line ends and no colours, however it was saved."""
    encoding = "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
    invalid = text.count(_REPLACEMENT) - data.count(_REPLACEMENT.encode())
    if "\0" in text[:_NUL_WITHIN]:
        raise Unusable(
            f"it holds NUL bytes, as binary files do. {_CONVERT} In a log, `tr -d '\\0'` removes them."
        )
    if invalid > max(_FEW, len(text) // 10):
        raise Unusable(f"it is binary, or text that is not UTF-8. {_CONVERT}")
    if not (text := printable(without_ansi(text))).strip():
        raise Unusable("it is empty. Leave it out, or check what should have written it.")
    notice = (
        f"it is not valid UTF-8, so {invalid:,} of its characters became {_REPLACEMENT}. "
        "If they matter, convert it to UTF-8."
    )
    return Content("text", "text/plain", text.encode(), notice=notice if invalid > 0 else "")


def _pdf(data: bytes) -> Content:
    from pypdf import PdfReader  # Slow to import.
    from pypdf.errors import DependencyError

    encrypted = Unusable("the PDF is encrypted. Attach a copy that is not, as `qpdf --decrypt` writes.")
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted:
            raise encrypted
        if not 0 < (pages := len(reader.pages)) <= MAX_PAGES:
            raise Unusable(f"the PDF has {pages:,} pages. Attach one of 1 to {MAX_PAGES} pages.")
        text = "\n".join(page.extract_text() for page in reader.pages)
    except Unusable:
        raise
    except DependencyError:  # For a cipher.
        raise encrypted from None
    except Exception:  # A damaged file can raise anything at all from inside the parser.
        raise Unusable("the PDF is damaged or cut short. Export or download it again.") from None
    return Content("pdf", "application/pdf", data, pages=pages, text=text.encode(errors="replace").decode())


def _image(data: bytes) -> Content | None:
    """The image, fit to send, or None if the bytes are no image."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _fitted(Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")), data)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        raise Unusable("the image has too many pixels to open. Scale it down.") from None
    except Exception:  # As for a PDF.
        raise Unusable("the image is damaged or cut short. Save or download it again.") from None


def _fitted(image: Image.Image, data: bytes) -> Content:
    """The image within every provider's limits. One that they all take as it is keeps its bytes."""
    image.load()
    is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    is_animated = image.format != "MPO" and getattr(image, "is_animated", False)  # MPO is a camera's JPEG.
    scale = min(1, MAX_IMAGE_SIDE / max(image.size), math.sqrt(MAX_IMAGE_PIXELS / math.prod(image.size)))
    is_fit = scale == 1 and len(data) <= MAX_IMAGE_BYTES and not (is_turned or is_animated)
    if is_fit and image.format in ("PNG", "JPEG", "WEBP"):  # Gemini takes no GIF.
        return Content("image", Image.MIME[image.format], data, *image.size)
    return _redrawn(image, scale, is_animated=is_animated)


def _redrawn(image: Image.Image, scale: float, *, is_animated: bool) -> Content:
    """Its first frame, upright and within the limits. A drawing stays lossless if that fits."""
    as_jpeg = image.format in ("JPEG", "MPO")
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    while True:
        width, height = (max(1, int(side * scale)) for side in flat.size)
        saved = io.BytesIO()
        flat.resize((width, height)).save(saved, "JPEG" if as_jpeg else "PNG", quality=90)
        if saved.tell() <= MAX_IMAGE_BYTES:
            break
        scale, as_jpeg = scale * (0.8 if as_jpeg else 1), True
    changes = ["only its first frame is sent."] if is_animated else []
    changes += [f"it is scaled down to {width} x {height} pixels."] if scale < 1 else []
    media_type = "image/jpeg" if as_jpeg else "image/png"
    return Content("image", media_type, saved.getvalue(), width, height, notice=" Also, ".join(changes))
