"""The indexes inside PostgreSQL: vectors in pgvector, and words in its full-text search."""
