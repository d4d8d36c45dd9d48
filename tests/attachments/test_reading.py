"""What becomes of files as people really have them."""

import io
import os
import random
import threading

import pytest
from PIL import ExifTags, Image

from council.attachments.content import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE, content_of
from council.attachments.files import MAX_IMAGES
from council.errors import CouncilError
from tests.support.blobs import MemoryBlobs
from tests.support.files import attached, image, pdf

LOG = "ERROR disque saturé\nexit 122\n"
KEY = "sk-made-up-0123456789"
UNUSABLE = {
    "nothing": (b"", "empty"),
    "blank": (b"\xef\xbb\xbf \r\n", "empty"),
    "binary": (bytes(range(256)), "binary"),
    "cp1251": (("диск переполнен\n" * 3).encode("cp1251"), "not UTF-8"),
    "tiff": (image("TIFF"), "PNG, JPEG"),
    "half-image": (image()[:-40], "damaged"),
    "half-pdf": (pdf("Hello")[:200], "damaged"),
    "encrypted": (pdf("Hello", password="secret"), "encrypted"),
    "keyed": (pdf(KEY), "council's keys"),
}


@pytest.mark.parametrize(
    "saved",
    [
        LOG.encode("utf-8-sig"),
        LOG.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{LOG}".encode("utf-16-be"),
        LOG.replace("\n", "\r").encode(),
        LOG.replace("ERROR", "\x1b[01;31m\x1b[KERROR\x1b[m\x1b[K").encode(),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(saved):
    assert content_of(saved) == content_of(LOG.encode())
    assert content_of(saved).data == LOG.encode()


def test_a_few_invalid_bytes_are_replaced_with_a_warning():
    content = content_of(LOG.encode("latin-1"))
    assert content.data.decode() == LOG.replace("é", "\N{REPLACEMENT CHARACTER}")
    assert "not valid UTF-8" in content.notice


@pytest.mark.parametrize("name", UNUSABLE)
def test_an_unusable_file_is_refused_with_the_cause(name):
    data, cause = UNUSABLE[name]
    with pytest.raises(CouncilError, match=f"^--file {name}: .*{cause}"):
        attached(MemoryBlobs(), (name, data), secrets=[KEY])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (".", "folder"),
        ("gone.log", "No such file"),
        ("/dev/zero", "limit"),
        ("-", "stdin"),
        ("a\0", "usable"),
    ],
)
def test_an_unusable_path_is_refused_with_the_cause(tmp_path, path, cause):
    with pytest.raises(CouncilError, match=f"^--file .*{cause}"):
        attached(MemoryBlobs(), path, cwd=tmp_path)


def test_a_pipe_is_read_to_its_end(tmp_path):
    os.mkfifo(pipe := tmp_path / "63")
    threading.Thread(target=pipe.write_bytes, args=(b"line\n" * 50_000,)).start()
    assert attached(MemoryBlobs(), pipe, cwd=tmp_path)[0].size == 250_000


def test_the_kind_goes_by_content_and_a_fit_file_keeps_its_bytes():
    files = {"a.txt": image(), "b.png": image("JPEG"), "c": image("WEBP"), "d.log": pdf("One", "Two")}
    blobs = MemoryBlobs()
    found = attached(blobs, *files.items(), ("e.pdf", b"mentions %PDF-1.4\n"))
    types = ["image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain"]
    assert [each.media_type for each in found] == types
    assert [blobs.get(*each.chunks) for each in found[:4]] == list(files.values())
    assert (found[3].pages, found[3].text_size) == (2, len("One\nTwo"))


def test_an_image_that_some_provider_would_refuse_is_redrawn():
    noise, exif = io.BytesIO(), Image.Exif()
    Image.frombytes("RGB", (1200, 1200), random.Random(0).randbytes(3 * 1200**2)).save(noise, "PNG")
    exif[ExifTags.Base.Orientation] = 6
    heavy, tall, photo, turned, moving = map(
        content_of,
        [
            noise.getvalue(),
            image(size=(100, 16_000)),
            image("JPEG", (4032, 3024)),
            image("JPEG", exif=exif),
            image("GIF", save_all=True, append_images=[Image.new("RGB", (64, 48))]),
        ],
    )
    assert len(heavy.data) <= MAX_IMAGE_BYTES < noise.tell()
    assert Image.open(io.BytesIO(tall.data)).size == (tall.width, tall.height) == (50, MAX_IMAGE_SIDE)
    assert photo.width * photo.height <= MAX_IMAGE_PIXELS
    assert "scaled down" in photo.notice
    assert (turned.width, turned.height) == (48, 64)
    assert (moving.media_type, moving.notice) == ("image/png", "only its first frame is sent.")


def test_names_are_bare_printable_and_unique():
    files = [("a/x.log", b"1"), ("C:\\b\\x.log", b"2"), ("c/x.log", b"1"), ("\x1b]0;\nname\udcff", b"3")]
    names = [each.name for each in attached(MemoryBlobs(), *files)]
    assert names == ["x.log", "x.log (2)", "\\x1b]0; name?"]


def test_a_key_is_masked_even_if_colour_splits_it():
    blobs, said = MemoryBlobs(), []
    attached(blobs, ("env", f"K=sk-\x1b[1m{KEY[3:]}\n".encode()), secrets=[KEY, ""], notify=said.append)
    assert list(blobs.stored.values()) == [b"K=***\n"]
    assert "council's keys" in said[0]


def test_the_limits_hold_for_all_files_together():
    with pytest.raises(CouncilError, match=f"limit of {MAX_IMAGES} images"):
        attached(MemoryBlobs(), *((f"{n}.png", image()) for n in range(MAX_IMAGES + 1)))
