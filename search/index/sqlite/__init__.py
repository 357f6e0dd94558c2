"""The word index and the triggers on SQLite."""
