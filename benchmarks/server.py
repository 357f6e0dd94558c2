import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Self

import requests

COMMAND = [sys.executable, "-m", "embedsite"]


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

    def timed(self, query: str, **filters: object) -> float:
        """The milliseconds that a search takes."""
        started = time.perf_counter()
        assert not self.get("search/", q=query, **filters)["notice"]
        return 1000 * (time.perf_counter() - started)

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

    def _call(self, method: str, path: str, **options: Any) -> Any:
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
            self._local.session.trust_env = False
            self._local.session.headers["Authorization"] = f"Bearer {self._key.strip()}"
        response = self._local.session.request(method, f"{self._address}/api/v1/{path}", **options)
        response.raise_for_status()
        return response.json() if "json" in response.headers.get("Content-Type", "") else None
