import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Self

import requests

COMMAND = [sys.executable, "-m", "embedsite"]
PASSWORD = "only for a benchmark"
MAKE_USER = f"""from workspaces.models import User
if not User.objects.filter(username="reader").exists():
    User.objects.create_superuser("reader", password="{PASSWORD}")"""


def run(folder: Path, database_url: str, checkout: Path, *arguments: str | Path) -> str:
    options = _options(folder, database_url, checkout)
    return str(subprocess.check_output([*COMMAND, *arguments], **options))


def _options(folder: Path, database_url: str, checkout: Path) -> dict[str, Any]:
    env = os.environ | {"EMBEDSITE_DATA_DIR": str(folder.resolve()), "DATABASE_URL": database_url}
    return {"env": env, "cwd": checkout, "text": True}


class Server:
    """`embedsite serve` in its own process, with a connection for each calling thread."""

    def __init__(
        self, folder: Path, database_url: str = "", role: str = "editor", checkout: Path = Path()
    ) -> None:
        """Prepares a server that runs the code in the folder `checkout`."""
        self._site = folder, database_url, checkout
        self._key = run(*self._site, "create_api_key", "--role", role)

    def __enter__(self) -> Self:
        self._local = threading.local()
        self.process = subprocess.Popen(
            [*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, **_options(*self._site)
        )
        addresses = (re.search(r"http://[\d.:]+", line) for line in self.process.stdout or [])
        self._address = next(match[0] for match in addresses if match)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def log_in(self) -> None:
        """Signs this thread in as an administrator, for the pages."""
        run(*self._site, "shell", "--command", MAKE_USER)
        self.fetch("/login/")
        form = {"username": "reader", "password": PASSWORD}
        form["csrfmiddlewaretoken"] = next(iter(self._session().cookies)).value or ""
        assert (
            self._session().post(f"{self._address}/login/", form, allow_redirects=False).is_redirect
        )

    def fetch(self, address: str) -> None:
        """Gets a page or an API call, and throws the answer away."""
        response = self._session().get(self._address + address)
        response.raise_for_status()
        assert "/login/" not in response.url or address == "/login/"

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", path, params=query)

    def send(self, method: str, path: str, body: object = None) -> Any:
        return self._call(method, path, json=body)

    def upload(self, name: str, content: bytes) -> int:
        return int(self._call("POST", "imports/", files={"file": (name, content)})["id"])

    def post_file(self, path: str, content: bytes) -> Any:
        return self._call("POST", path, files={"file": ("file", content)})

    def store_with(self, key: str, text: str) -> None:
        """Stores a record in the workspace of another key."""
        self._call(
            "POST", "feedback/", json={"text": text}, headers={"Authorization": f"Bearer {key}"}
        )

    def check_health(self) -> None:
        self._call("GET", "../../healthz")

    def _session(self) -> requests.Session:
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
            self._local.session.trust_env = False
            self._local.session.headers["Authorization"] = f"Bearer {self._key.strip()}"
        session: requests.Session = self._local.session
        return session

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._session().request(method, f"{self._address}/api/v1/{path}", **options)
        response.raise_for_status()
        return response.json() if "json" in response.headers.get("Content-Type", "") else None
