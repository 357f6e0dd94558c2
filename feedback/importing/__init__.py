"""Imports files for the page, the API and the command line: file, table, plan, entries, records."""
