"""Small images and PDFs to attach, and finding them in a request."""

import base64
import io
import json

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from council.attachments.files import attach


def image(kind="PNG", size=(64, 48), **options):
    saved = io.BytesIO()
    Image.new("RGB", size, "red").save(saved, kind, **options)
    return saved.getvalue()


def pdf(*pages, password=None):
    writer, saved = PdfWriter(), io.BytesIO()
    font = _names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, contents = writer.add_blank_page(612, 792), StreamObject()
        contents.set_data(f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET".encode())
        page.update(_names(Resources=_names(Font=_names(F1=font))))
        page.replace_contents(contents)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(saved)
    return saved.getvalue()


def attached(blobs, *files, cwd=None, secrets=(), notify=print):
    return attach(files, (), cwd=cwd, secrets=secrets, blobs=blobs, notify=notify)


def times_sent(data, request):
    """Gemini's SDK uses the other alphabet of base64."""
    forms = {encode(data).decode() for encode in (base64.b64encode, base64.urlsafe_b64encode)}
    return sum(map(json.dumps(request.body).count, forms))


def _names(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})
