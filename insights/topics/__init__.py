"""Tracked topics, which a person defines."""
