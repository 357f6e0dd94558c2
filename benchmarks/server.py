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


class Server:
    """`embedsite serve` in its own process, with a connection for each calling thread."""

    def __init__(self, folder: Path, database_url: str = "", role: str = "editor") -> None:
        self._env = os.environ | {"EMBEDSITE_DATA_DIR": str(folder), "DATABASE_URL": database_url}
        self._key = subprocess.check_output(
            [*COMMAND, "create_api_key", "--role", role], env=self._env, text=True
        )

    def __enter__(self) -> Self:
        command, self._local = [*COMMAND, "serve", "--port", "0"], threading.local()
        self.process = subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, text=True)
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

    def _call(self, method: str, path: str, **options: Any) -> Any:
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
            self._local.session.trust_env = False
            self._local.session.headers["Authorization"] = f"Bearer {self._key.strip()}"
        response = self._local.session.request(method, f"{self._address}/api/v1/{path}", **options)
        response.raise_for_status()
        return response.json() if response.content else None
