"""The files that are attached to a job."""

import html
from typing import ClassVar, Literal

from council.records.base import Value

Kind = Literal["text", "image", "pdf"]


class AttachmentSummary(Value):
    """An attached file as users see it listed."""

    name: str
    """Its base name, safe to print and unique within the job."""
    kind: Kind
    size: int
    """In bytes, as models are sent it."""

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, {self.size:,} bytes)"


class Attachment(AttachmentSummary):
    """An attached file as jobs and transcripts refer to it. Its bytes are in the blob store."""

    TAG: ClassVar[str] = "attached-file"
    """What fences it in a prompt."""

    media_type: str
    chunks: tuple[str, ...]
    width: int = 0
    height: int = 0
    pages: int = 0
    text_size: int = 0
    """The bytes of text in a PDF, which providers charge for beside a picture of each page."""
    text_chunks: tuple[str, ...] = ()
    """That text. No model is sent it, but a verdict that stands in it is only a quotation."""

    @property
    def summary(self) -> AttachmentSummary:
        return AttachmentSummary(name=self.name, kind=self.kind, size=self.size)

    @property
    def blobs(self) -> tuple[str, ...]:
        return self.chunks + self.text_chunks

    @property
    def opening_tag(self) -> str:
        return f'<{self.TAG} name="{html.escape(self.name)}">'

    @property
    def closing_tag(self) -> str:
        return f"</{self.TAG}>"
