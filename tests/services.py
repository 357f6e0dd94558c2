"""Real servers on loopback that a test may stop, flush and start again."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import redis

from tests.helpers import program, until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def database(server_url, template_url=None):
    """The address of a new database, empty or a copy, or None for SQLite."""
    if not server_url:
        yield None
        return
    name = f"test_site_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        template = urlsplit(template_url).path[1:] if template_url else "template1"
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Postgres:
    def __enter__(self):
        self.control, self.port = program("pg_ctl"), free_port()
        self.url = f"postgres://embedsite@127.0.0.1:{self.port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="embedsite-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("init", "-o", "-U embedsite -A trust -E UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''")

    def crash(self):
        self._run("stop", "-m", "immediate")

    def _run(self, *arguments):
        command = [self.control, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)


class Redis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(
            [*command, "--save", ""], cwd=self.folder, stdout=subprocess.DEVNULL
        )

        def answers():
            with suppress(redis.ConnectionError):
                return self.client.ping()

        until(answers)

    def crash(self):
        self.process.kill()
        self.process.wait()
