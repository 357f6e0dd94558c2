"""The little in which SQLite and PostgreSQL have to be treated differently."""

import errno
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, connection, transaction

IS_POSTGRES = connection.vendor == "postgresql"
DISK_FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


@contextmanager
def in_turn(name: str, shared: bool = False) -> Iterator[None]:
    """A transaction that waits for the others of this name. On SQLite, every one does."""
    with transaction.atomic():
        if IS_POSTGRES:
            with connection.cursor() as cursor:
                lock = "pg_advisory_xact_lock" + "_shared" * shared
                cursor.execute(f"SELECT {lock}(%s)", [lock_key(name)])
        yield


@contextmanager
def writing(workspace_id: int, shared: bool = False) -> Iterator[None]:
    """The only transaction that changes a workspace, so what it has read stays true.

    Those that are `shared` run beside each other, and must keep to rows of their own.
    """
    with in_turn(f"workspace-{workspace_id}", shared):
        yield


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


def is_passing(error: BaseException | None) -> bool:
    """A database that is away or a disk that is full: the same work can succeed later."""
    if isinstance(error, OSError):
        return error.errno in DISK_FULL
    return isinstance(error, OperationalError | InterfaceError)
