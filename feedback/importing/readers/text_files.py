"""Detects a text file's encoding, and reads its lines."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

import chardet

from feedback.importing.readers.table import LINE_CHARACTERS, FileProblem

# Enough for a byte order mark, a file signature, or the zero bytes of UTF-16.
OPENING_BYTES = 256
# Of an ASCII opening: enough to show the language of a few accented words, without drowning them.
CONTEXT_BYTES = 128
SAMPLE_LINES = 1_000
SAMPLE_LINE_BYTES = 1_024  # A longer line counts as several: JSON may be one line.


def detect(path: Path) -> tuple[str | None, str]:
    """Returns the file's encoding, which is None if it is not text, and its media type."""
    found = chardet.detect(
        _sample(path), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    encoding = found["encoding"]
    return codecs.lookup(encoding).name if encoding else None, found["mime_type"] or ""


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Yields the file's lines. Raises FileProblem at one that is too long or cannot be decoded."""
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        number = 0
        try:
            for line in iter(partial(file.readline, LINE_CHARACTERS), ""):
                number += 1
                if len(line) == LINE_CHARACTERS:
                    raise FileProblem(f"Line {number} has over {LINE_CHARACTERS:,} characters.")
                line.encode()  # Fails on bytes that could not be decoded, at their own line.
                yield line.replace("\0", "").removeprefix("\ufeff")
        except UnicodeError:
            raise FileProblem(
                f"Line {max(number, 1)} cannot be read as {encoding}. "
                "Choose another encoding, or save the file as UTF-8."
            ) from None


def _sample(path: Path) -> bytes:
    """Returns the file's opening, and its first lines that are not plain ASCII.

    chardet weighs only the start of what it is given, and ASCII reads the same in most encodings.
    """
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES) + file.readline(SAMPLE_LINE_BYTES)
        lines: Iterator[bytes] = iter(partial(file.readline, SAMPLE_LINE_BYTES), b"")
        if opening.isascii() and b"\0" not in opening:
            opening, lines = opening[:CONTEXT_BYTES], dropwhile(bytes.isascii, lines)
        return opening + b"".join(
            line for line in islice(lines, SAMPLE_LINES) if not line.isascii()
        )
