"""Keeps on disk what takes a model seconds to work out, so that no other process repeats it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

Arrays = dict[str, Any]


def arrays(folder: Path, name: str, inputs: object, make: Callable[[], Arrays]) -> Path:
    """An npz file of what `make` gives, which depends only on the folder and on `inputs`."""
    path = folder / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}.npz"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            # Renamed when whole, so that a killed process leaves nothing that looks finished.
            with (draft := path.with_suffix(".draft")).open("wb") as file:
                np.savez(file, **make())
            draft.replace(path)
    return path
