"""A space's codes in a file, so that a restart need not read every vector."""

import logging
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from search.index.sqlite.compact import Columns, Compact

logger = logging.getLogger(__name__)

# Raise it whenever the codes change.
FORMAT = 1
CHUNK = 2**20


def save(compact: Compact, path: Path) -> None:
    """The caller sees to it that nobody else is saving to this path."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_suffix(".draft")
    try:
        with ZipFile(draft, "w") as archive:
            archive.writestr(f"centre-{FORMAT}", compact.coder.centre.tobytes())
            for name, column in compact.columns._asdict().items():
                with archive.open(name, "w", force_zip64=True) as file:
                    file.write(column.reshape(-1).view(np.uint8).data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> Compact | None:
    """None if the file is missing or fails its checksums."""
    try:
        with ZipFile(path) as archive:
            return _read(archive)
    except FileNotFoundError:
        return None
    except Exception as error:
        logger.warning("%s is damaged, and will be made again (%s).", path, type(error).__name__)
        path.unlink(missing_ok=True)
        return None


def _read(archive: ZipFile) -> Compact:
    used = archive.getinfo("alive").file_size
    centre = np.frombuffer(archive.read(f"centre-{FORMAT}"), np.float32)
    compact = replace(Compact.empty(centre, used), used=used)
    for name, column in zip(Columns._fields, compact.columns.each(), strict=True):
        target = column.reshape(-1).view(np.uint8)
        with archive.open(name) as file:
            for start in range(0, len(target), CHUNK):
                target[start : start + CHUNK] = np.frombuffer(file.read(CHUNK), np.uint8)
    columns = compact.columns
    dead = used - int(np.count_nonzero(columns.alive))
    return replace(compact, dead=dead, last_record=int(columns.records.max()))
