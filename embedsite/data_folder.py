"""Creates the data folder and the secret key in it."""

import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

DATABASE = "db.sqlite3"
# What cannot be made again from the database, and so belongs in a backup.
STORED_FOLDERS = ["attachments", "model-copies", "uploads"]


def ensure_folder(path: str) -> Path:
    """Return the data folder, after creating it and checking that it is writable."""
    folder = Path(path).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "secret_key").touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be used ({error.strerror}). "
            "Set EMBEDSITE_DATA_DIR to a folder that you can write to."
        ) from error
    return folder


def secret_key(folder: Path) -> str:
    """Return the site's secret key, which the first call generates."""
    file = folder / "secret_key"
    with FileLock(folder / "secret_key.lock"):
        if not file.read_text("utf-8"):
            file.write_text(secrets.token_urlsafe(50))
        return file.read_text("utf-8")
