"""Cleans and masks a text before it is stored. Nothing here knows of Django."""
