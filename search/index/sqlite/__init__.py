"""The embedded indexes: vectors in each process's memory, and words in FTS5."""
