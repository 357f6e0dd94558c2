"""Transactions that are serialised by name."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from core.database.dialects import dialect


@contextmanager
def locked_transaction(name: str, shared: bool = False) -> Iterator[None]:
    """Open a transaction that waits for the others of this name. On SQLite, it waits for all."""
    with transaction.atomic():
        dialect().lock_until_commit(connection, name, shared)
        yield


@contextmanager
def writing(workspace_id: int, shared: bool = False) -> Iterator[None]:
    """Open the only transaction that changes a workspace, so that what it reads stays true.

    Those that are `shared` run beside each other, and must keep to rows of their own.
    """
    with locked_transaction(f"workspace-{workspace_id}", shared):
        yield
