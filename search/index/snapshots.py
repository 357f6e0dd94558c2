"""Saves a space's contents in a file, so that a restart need not read every vector."""

import logging
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from search.index.quantized_index import Contents, DistinctVectors, Statements

logger = logging.getLogger(__name__)

# Raise it whenever the columns or the codes change.
FORMAT = 3


def save(contents: Contents, path: Path) -> None:
    """Write the contents to the path, atomically. Nobody else may be saving to the same path."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_suffix(".draft")
    columns = contents.statements._asdict() | contents.distinct._asdict()
    try:
        with ZipFile(draft, "w") as archive:
            for name, column in columns.items():
                with archive.open(f"{name}-{FORMAT}.npy", "w", force_zip64=True) as file:
                    np.save(file, column)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> Contents | None:
    """Return the saved contents, or None if the file is missing, of another format or damaged."""
    try:
        with np.load(path) as columns:
            return Contents(
                Statements(*(columns[f"{name}-{FORMAT}"] for name in Statements._fields)),
                DistinctVectors(*(columns[f"{name}-{FORMAT}"] for name in DistinctVectors._fields)),
            )
    except FileNotFoundError:
        return None
    except Exception as error:
        logger.warning("%s will be made again (%s).", path, type(error).__name__)
        path.unlink(missing_ok=True)
        return None
