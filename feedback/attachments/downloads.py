"""Serves an attachment's file."""

import re

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase

from feedback.attachments import attachment_files
from feedback.models import Attachment

LONGEST_RANGE = 4 * 2**20
EXTENSIONS = {"audio/mpeg": "mp3", "audio/mp4": "m4a"}


def respond(attachment: Attachment, range_header: str, thumbnail: bool = False) -> HttpResponseBase:
    """Serves the file, or the part that the Range header asks for.

    Without ranges, a browser cannot seek in a recording.
    """
    thumbnail = thumbnail and attachment.is_image
    stored = attachment_files.storage_name(attachment.key, thumbnail)
    if not default_storage.exists(stored):
        raise Http404
    kind = "image/jpeg" if thumbnail else attachment.content_type
    size = default_storage.size(stored)
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": "private, no-cache",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    span = _byte_range(range_header, size)
    if not span:
        # Not its own name, whose ending could make a saved copy a page or a program.
        name = f"attachment-{attachment.pk}.{EXTENSIONS.get(kind, kind.partition('/')[2])}"
        file = default_storage.open(stored)
        return FileResponse(file, content_type=kind, filename=name, headers=headers)
    start, end = span
    with default_storage.open(stored) as file:
        file.seek(start)
        part = file.read(min(end + 1 - start, LONGEST_RANGE))
    headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{size}"
    return HttpResponse(part, kind, 206, headers=headers)


def _byte_range(header: str, size: int) -> tuple[int, int] | None:
    """Returns the first and last byte that are asked for, or None to send the whole file."""
    found = re.fullmatch(r"bytes=([0-9]{1,12})-([0-9]{0,12})", header)
    if not found:
        return None
    start, end = int(found[1]), min(int(found[2] or size), size - 1)
    return (start, end) if start <= end else None
