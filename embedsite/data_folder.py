import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def open_folder(path: str) -> Path:
    folder = Path(path).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its side files the database's mode, which keeps a shared folder safe too.
        (folder / "db.sqlite3").touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be used ({error.strerror}). "
            "Set EMBEDSITE_DATA_DIR to a folder that you can write to."
        ) from error
    return folder


def secret_key(folder: Path) -> str:
    file = folder / "secret_key"
    with FileLock(folder / "secret_key.lock"):
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(50))
        return file.read_text()
