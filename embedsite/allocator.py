"""Keeps a long-running process from holding on to the memory that its threads have freed."""

import ctypes
import os
import platform

# By the variable with which an operator can overrule it: mallopt's parameter, and our value.
SETTINGS = {
    # It would make eight arenas a core, and each keeps what the largest work on it ever needed.
    "MALLOC_ARENA_MAX": (-8, 2),
    # Large arrays go straight back to the system, and leave no holes between those that stay.
    "MALLOC_MMAP_THRESHOLD_": (-3, 4_000_000),
    "MALLOC_TRIM_THRESHOLD_": (-1, 32_000_000),
}


def tune() -> None:
    """Set glibc's allocator, where that is in use. Call it before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        for variable, (parameter, value) in SETTINGS.items():
            if variable not in os.environ:
                ctypes.CDLL(None).mallopt(parameter, value)
