"""The share of a core that an idle site of 100 workspaces uses, beside another checkout's.

It reads /proc, so it needs Linux. PostgreSQL must run on this machine, and serve nothing else.
"""

import argparse
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg

from benchmarks import harness, server

SECONDS = 60
TARGET = 0.02
FILL = """
from feedback import ingest, sample
from workspaces.models import Workspace
records = sample.fill_once().feedback.values("text", "category", "submitted_at")[:40]
for number in range(99):
    workspace = Workspace.objects.create(name=f"Shop {number}", slug=f"shop-{number}")
    ingest.store(workspace, list(records))
    workspace.topics.create(name="Slow delivery", query="slow delivery")
"""
ANALYSED = """SELECT count(DISTINCT workspace_id) = 100 AND NOT EXISTS (
    SELECT 1 FROM insights_run WHERE state IN ('queued', 'running'))
    FROM insights_run WHERE kind = 'trends'"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, required=True, help="the other checkout")
    parser.add_argument("--postgres", metavar="URL", default="", help="a server to use")
    options = parser.parse_args()
    ours, theirs = (measure(each, options.postgres) for each in [Path(), options.baseline])
    print(f"{ours:.1%} of a core, against {theirs:.1%}: {ours / theirs:.2f} of the baseline")
    print(f"Target, under {TARGET:.0%}: {harness.verdict(ours < TARGET)}")


def measure(checkout: Path, postgres: str) -> float:
    with tempfile.TemporaryDirectory() as name, _database(postgres) as url:
        folder = Path(name)
        site = server.Server(folder, url, checkout=checkout)
        server.run(folder, url, checkout, "shell", "-c", FILL)
        with site, closing(_connect(folder, url)) as connection:
            while not connection.execute(ANALYSED).fetchone()[0]:
                time.sleep(5)
            time.sleep(SECONDS)  # For the analyses that follow the first ones.
            roots = [site.process.pid]
            if url:
                roots.append(int(_stat(connection.info.backend_pid)[1]))
            before = sum(map(_cpu_seconds, roots))
            time.sleep(SECONDS)
            return (sum(map(_cpu_seconds, roots)) - before) / SECONDS


@contextmanager
def _database(server_url: str) -> Iterator[str]:
    if not server_url:
        yield ""
        return
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE idle_benchmark")
        try:
            yield urlsplit(server_url)._replace(path="/idle_benchmark").geturl()
        finally:
            connection.execute("DROP DATABASE idle_benchmark WITH (FORCE)")


def _connect(folder: Path, url: str) -> Any:
    return psycopg.connect(url, autocommit=True) if url else sqlite3.connect(folder / "db.sqlite3")


def _cpu_seconds(pid: int) -> float:
    """The CPU time of a process and of its children, living or ended."""
    try:
        own = sum(map(int, _stat(pid)[11:15])) / os.sysconf("SC_CLK_TCK")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # It has just ended.
        return 0
    return own + sum(_cpu_seconds(int(child)) for child in children)


def _stat(pid: int) -> list[str]:
    """The fields that follow the process's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


if __name__ == "__main__":
    main()
