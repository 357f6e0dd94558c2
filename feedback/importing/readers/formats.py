"""Opens a file by its content, whatever its name."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from feedback.importing.readers import delimited, json_files, spreadsheets, text_files
from feedback.importing.readers.table import UNPACKED_BYTES, FileProblem, Table
from jobs import scratch

ACCEPTED = "Embedsite reads CSV, TSV, Excel, ODS, JSON, JSON Lines and plain text."
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
WRONG_KINDS = {
    "image/": "an image",
    "audio/": "a sound recording",
    "video/": "a video",
    "application/gzip": "a compressed archive; unpack it first",
}
WRONG_TEXT = {
    r"%PDF-": "a PDF",
    r"<(!doctype html|html|table)\b": "a web page",
    r"<\?xml": "an XML document",
    r"\{\\rtf": "a rich text document",
}

SMALL_BYTES = 20 * 2**20


def open_table(path: Path, name: str, encoding: str = "", sheet: str = "") -> Table:
    with path.open("rb") as file:
        start = file.read(4)
    suffix = Path(name).suffix.lower()
    if not start:
        raise FileProblem("The file is empty.")
    if start == b"PK\x03\x04":
        _check_archive(path)
        return spreadsheets.read(path, sheet)
    if start == OLD_OFFICE:
        return spreadsheets.read(path, sheet)

    if start == b"%PDF":
        raise _unsupported("a PDF")
    encoding = encoding or _encoding(path)
    with path.open(encoding=encoding, errors="replace") as text:
        opening = text.read(4096).lstrip("\ufeff \t\r\n")
    for pattern, kind in WRONG_TEXT.items():
        if re.match(pattern, opening, re.IGNORECASE):
            raise _unsupported(kind)
    one_a_line = suffix in (".jsonl", ".ndjson")
    if one_a_line or suffix == ".json" or re.match(r'\{\s*"|\[\s*[{"]', opening):
        return json_files.read(path, encoding, one_a_line and not opening.startswith("["))
    return delimited.read(path, encoding, maybe_lines=suffix in (".txt", ".text"))


def _encoding(path: Path) -> str:
    encoding, media_type = text_files.detect(path)
    if encoding:
        return encoding
    kinds = (kind for prefix, kind in WRONG_KINDS.items() if media_type.startswith(prefix))
    raise _unsupported(next(kinds, "not text or a spreadsheet"))


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            declared = (
                archive.open("mimetype").read(99) if "mimetype" in archive.NameToInfo else b""
            )
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError):
        raise FileProblem("The file is damaged. Was it downloaded in full?") from None
    folders = {member.filename.split("/")[0] for member in members}
    if "word" in folders or b"opendocument.text" in declared:
        raise _unsupported("a Word or other text document")
    if "ppt" in folders:
        raise _unsupported("a PowerPoint presentation")
    if "xl" not in folders and b"spreadsheet" not in declared:
        raise _unsupported("a zip archive; unpack it first")
    if sum(member.file_size for member in members) > UNPACKED_BYTES:
        raise FileProblem(
            f"The spreadsheet unpacks to over {UNPACKED_BYTES // 2**30} GiB. Save it as CSV."
        )


def _unsupported(kind: str) -> FileProblem:
    return FileProblem(f"This file is {kind}. {ACCEPTED}")


@contextmanager
def small_table(name: str, chunks: Iterable[bytes]) -> Iterator[Table]:
    """Opens an upload as a table without keeping it."""
    with scratch.folder() as folder:
        path = Path(folder, "file")
        with path.open("wb") as file:
            for chunk in chunks:
                file.write(chunk)
                if file.tell() > SMALL_BYTES:
                    raise FileProblem(f"The file is over {SMALL_BYTES // 2**20} MiB.")
        yield open_table(path, name)
