"""Identifies a file by its content, and strips metadata such as its location."""

import io
import re
import struct
import warnings
from typing import NamedTuple

from feedback.importing.readers.table import FileProblem

MAX_BYTES = 100 * 2**20
MAX_PIXELS = 60_000_000
THUMBNAIL = 400
SOUNDS = {
    rb"RIFF....WAVE": "audio/wav",
    rb"OggS": "audio/ogg",
    rb"....ftyp(M4A |mp4|iso|3gp|dash)": "audio/mp4",
    rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": "audio/mpeg",
}
TOO_LARGE = f"The file is over {MAX_BYTES // 2**20} MiB."
TOO_MANY_PIXELS = f"The picture has over {MAX_PIXELS // 10**6} million pixels."
UNKNOWN = "This is not a JPEG, PNG, WebP or GIF picture, nor a WAV, MP3, M4A or OGG recording."


class Clean(NamedTuple):
    content_type: str
    content: bytes
    thumbnail: bytes = b""


def clean(content: bytes) -> Clean:
    """Returns a picture or a recording without its metadata. Raises FileProblem."""
    if len(content) > MAX_BYTES:
        raise FileProblem(TOO_LARGE)
    kind = next((kind for start, kind in SOUNDS.items() if re.match(start, content, re.S)), None)
    if kind == "audio/mp4":
        boxes = bytearray(content)
        _blank_tags(boxes, 0, len(boxes))
        return Clean(kind, bytes(boxes))
    if content.startswith(b"ID3") and len(content) > 10:
        size = sum(byte << 7 * place for place, byte in enumerate(content[9:5:-1]))
        return Clean("audio/mpeg", content[10 + size :])
    return Clean(kind, content) if kind else picture(content)


def picture(content: bytes) -> Clean:
    """Re-encodes a picture from its pixels alone, so that nothing else in the file survives."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "WEBP", "GIF"])
        if opened.width * opened.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(opened)
        if upright.mode.startswith("I"):  # 16 bits a pixel, which would otherwise be cut off.
            upright = upright.point(lambda value: value / 256)
        with_alpha = upright.convert("RGBA")
    except UnidentifiedImageError:
        raise FileProblem(UNKNOWN) from None
    except Image.DecompressionBombError:
        raise FileProblem(TOO_MANY_PIXELS) from None
    except (OSError, SyntaxError, ValueError, struct.error):
        raise FileProblem("The picture is damaged, or only part of it arrived.") from None
    pixels = Image.new("RGB", upright.size, "white")
    pixels.paste(with_alpha, mask=with_alpha)
    kind = "png" if opened.format in ("PNG", "GIF") else "jpeg"
    whole, small = io.BytesIO(), io.BytesIO()
    pixels.save(whole, kind, quality=92, compress_level=3)
    pixels.thumbnail((THUMBNAIL, THUMBNAIL))
    pixels.save(small, "jpeg", quality=80)
    return Clean(f"image/{kind}", whole.getvalue(), small.getvalue())


def _blank_tags(boxes: bytearray, start: int, end: int, depth: int = 0) -> None:
    """Blanks an M4A's tags, where phones keep the location. Nothing else in the file moves."""
    for _ in range(100_000):
        if start + 16 > end:
            return
        size, name, long_size = struct.unpack_from(">I4sQ", boxes, start)
        if size == 1:
            size = long_size
        if size < 8 or start + size > end:
            return
        if name in (b"udta", b"meta", b"uuid"):
            boxes[start : start + size] = struct.pack(">I4s", size, b"free").ljust(size, b"\0")
        elif name in (b"moov", b"trak") and depth < 2:
            _blank_tags(boxes, start + 8, start + size, depth + 1)
        start += size
