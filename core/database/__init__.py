"""Transactions, and everything in which SQLite and PostgreSQL differ."""

from core.database.dialects import choose, dialect
from core.database.failures import is_passing
from core.database.transactions import in_turn, writing

__all__ = ["choose", "dialect", "in_turn", "is_passing", "writing"]
