"""Keeps a long-running process from holding on to the memory that its threads have freed."""

import ctypes
import os
import platform

M_ARENA_MAX = -8
ARENAS = 2


def limit_arenas() -> None:
    """Have glibc share a few arenas between threads, unless the operator has chosen their number.

    It would make eight for each core, and each keeps what the largest work on it ever needed.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, ARENAS)
