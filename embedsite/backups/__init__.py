"""Backup and restore.

A backup is a zip of one SQLite database and the stored files, whichever database is in use.
"""
