"""Reads attachments. Its libraries come with the `media` extra, and load on first use."""
