"""Turns files into text and vectors. Nothing here knows of Django."""
