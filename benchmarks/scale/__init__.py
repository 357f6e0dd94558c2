"""The index at 100,000 and 1,000,000 records, beside NumPy, Chroma and plain pgvector."""
