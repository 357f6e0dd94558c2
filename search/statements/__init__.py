"""Statements, which each say one thing, and their tone."""
