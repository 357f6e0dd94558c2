"""Caches that make the database searchable. Each can be rebuilt from the stored rows."""
