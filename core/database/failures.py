"""Tells storage failures that are worth retrying from those that are not."""

import errno

from django.db import InterfaceError, OperationalError

DISK_FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def is_transient(error: BaseException | None) -> bool:
    """Return whether the error is transient: an unreachable database or a full disk."""
    if isinstance(error, OSError):
        return error.errno in DISK_FULL
    return isinstance(error, OperationalError | InterfaceError)
