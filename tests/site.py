"""A real installation: its own data folder, with commands and servers as separate processes."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psycopg
import requests
from django.conf import settings

from tests.helpers import until

MANAGE = Path(__file__).parent.parent / "manage.py"


class Site:
    def __init__(self, folder, database_url=None):
        self.folder = folder
        folder.mkdir()
        (folder / "model-cache").symlink_to(settings.MODEL_CACHE)
        self.env = os.environ | {
            "EMBEDSITE_DATA_DIR": str(folder),
            "DATABASE_URL": database_url or "",
            "DJANGO_SETTINGS_MODULE": "embedsite.settings",
        }
        self.processes = []
        self.log = folder / "log"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def run(self, *arguments, check=True):
        command = [sys.executable, MANAGE, *arguments]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments):
        with self.log.open("a") as log:
            command = [sys.executable, MANAGE, *arguments]
            self.processes.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log))
        return self.processes[-1]

    def serve(self, *arguments, command=("serve", "--port", "0")):
        self.log.write_text("")
        process = self.start(*command, *arguments)

        def link():
            assert process.poll() is None, self.log.read_text()
            return re.search(r"(http://127[\d.:]+)/\S*\n", self.log.read_text())

        found = until(link)
        self.link, self.address = found[0].strip(), found[1]
        return process

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()

    @cached_property
    def key(self):
        return self.run("create_api_key").stdout.strip()

    def call(self, path, body=None, method=None, **query):
        request = Request(
            f"{self.address}/api/v1/{path}?{urlencode(query)}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"},
            method=method,
        )
        with urlopen(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def settled(self):
        return until(lambda: (status := self.call("status/"))["pending"] == 0 and status)

    def upload(self, path, name, content, **fields):
        headers = {"Authorization": f"Bearer {self.key}"}
        url = f"{self.address}/api/v1/{path}"
        return requests.post(url, fields, files={"file": (name, content)}, headers=headers)

    def sql(self, statement):
        if url := self.env["DATABASE_URL"]:
            with psycopg.connect(url) as connection:
                return connection.execute(statement).fetchall()
        with closing(sqlite3.connect(self.folder / "db.sqlite3", timeout=60)) as connection:
            return connection.execute(statement).fetchall()
