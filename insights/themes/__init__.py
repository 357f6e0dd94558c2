"""Themes, which are found without being asked for."""
