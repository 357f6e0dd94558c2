"""Django's settings for either database."""

from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from embedsite.data_folder import DATABASE


def chosen(url: str, folder: Path) -> dict[str, Any]:
    if url:
        return postgres(url)
    # SQLite gives its side files the database's mode, which keeps a shared folder safe too.
    (folder / DATABASE).touch(mode=0o600)
    return sqlite(folder / DATABASE)


def sqlite(path: Path) -> dict[str, Any]:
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
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://, or be unset.")
    given: dict[str, Any] = environ.Env.db_url_config(url)
    # Compiling a query takes longer than any of ours, and our indexes are read from memory.
    options = {"connect_timeout": 5, "options": "-c jit=off -c random_page_cost=1.1"}
    return given | {
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": options | given.get("OPTIONS", {}),
    }
