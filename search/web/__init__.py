"""The search pages and their API."""
