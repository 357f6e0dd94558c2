"""Transactions, and everything in which SQLite and PostgreSQL differ."""

from core.database.transactions import IS_POSTGRES, in_turn, is_passing, lock_key, writing

__all__ = ["IS_POSTGRES", "in_turn", "is_passing", "lock_key", "writing"]
