"""Django's settings for either database."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from embedsite import service_urls
from embedsite.data_folder import DATABASE

SQLITE_FEATURES = {
    "FTS5": "CREATE VIRTUAL TABLE probe USING fts5(text)",
    "JSON": "SELECT json('1')",
}


def from_url(url: str, folder: Path) -> dict[str, Any]:
    """Return the settings for PostgreSQL at the URL or, without one, for SQLite in the folder."""
    if url:
        return postgres(url)
    # SQLite gives its side files the database's mode, which keeps a shared folder safe too.
    (folder / DATABASE).touch(mode=0o600)
    return sqlite(folder / DATABASE)


def sqlite(path: Path) -> dict[str, Any]:
    _check_sqlite()
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A writer waits its turn at BEGIN; one that upgrades from reading would fail at once.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000;"
            "PRAGMA secure_delete=ON",
        },
    }


def postgres(url: str) -> dict[str, Any]:
    database = service_urls.postgres_settings(url)
    return database | {
        "ENGINE": "embedsite.postgresql",
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5} | database.get("OPTIONS", {}),
    }


def _check_sqlite() -> None:
    needs = "Embedsite needs a Python with SQLite 3.35 or later, built with FTS5 and JSON."
    if sqlite3.sqlite_version_info < (3, 35):
        raise ImproperlyConfigured(f"{needs} This one has SQLite {sqlite3.sqlite_version}.")
    with closing(sqlite3.connect(":memory:")) as connection:
        for feature, statement in SQLITE_FEATURES.items():
            try:
                connection.execute(statement)
            except sqlite3.DatabaseError:
                raise ImproperlyConfigured(f"{needs} This one lacks {feature}.") from None
