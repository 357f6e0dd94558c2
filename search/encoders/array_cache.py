"""Keeps on disk what takes a model seconds to work out, so that no other process repeats it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock

Arrays = dict[str, Any]


def file(path: Path, write: Callable[[BinaryIO], object]) -> Path:
    """Returns the path, after `write` has filled the file if it was not there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            # Renamed when whole, so that a killed process leaves nothing that looks finished.
            with (draft := path.with_suffix(".draft")).open("wb") as opened:
                write(opened)
            draft.replace(path)
    return path


def arrays(folder: Path, name: str, inputs: object, make: Callable[[], Arrays]) -> Path:
    """Returns an npz file of what `make` gives, cached by the folder and `inputs`."""
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return file(folder / f"{name}-{digest}.npz", lambda opened: np.savez(opened, **make()))
