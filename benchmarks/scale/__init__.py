"""The index alone, beside NumPy, Qdrant Edge, Chroma and plain pgvector."""
