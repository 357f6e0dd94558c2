"""Bytes to lines."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import chardet

from feedback.importing.readers.table import LINE_CHARACTERS, FileProblem

CHUNK = 2**16


def detect(path: Path) -> tuple[str | None, str]:
    """The encoding, which is None if the file is not text, and the media type."""
    with path.open("rb") as file:
        sample = file.read(CHUNK) + file.readline(CHUNK)
        if sample.isascii() and b"\0" not in sample:
            # A long file may show its first accent near the end, and ASCII lines tell nothing.
            lines = iter(partial(file.readline, LINE_CHARACTERS), b"")
            sample = b"".join(islice((n for n in lines if not n.isascii()), 200)) or sample
    found = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    encoding = "utf-8" if sample.isascii() and b"\0" not in sample else found["encoding"]
    return encoding and codecs.lookup(encoding).name, found["mime_type"] or ""


def lines(path: Path, encoding: str) -> Iterator[str]:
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
