"""Transactions, and everything in which SQLite and PostgreSQL differ."""

from core.database.dialects import choose, dialect
from core.database.failures import is_transient
from core.database.transactions import locked_transaction, writing

__all__ = ["choose", "dialect", "is_transient", "locked_transaction", "writing"]
