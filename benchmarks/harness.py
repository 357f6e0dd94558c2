"""A throw-away Embedsite for a benchmark to measure."""

import argparse
import atexit
import hashlib
import multiprocessing
import os
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import django
import numpy as np
import psycopg

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

    from workspaces.models import Workspace

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
T = TypeVar("T")


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="the public data sets' folder")
    options.add_argument("--keep", type=Path, help="keep the database here, to reuse it next time")
    return options


def start(keep: Path | None, database_url: str = "") -> None:
    """Sets up Django on a site of its own. Call this before importing any of the apps."""
    folder = keep or Path(tempfile.mkdtemp(prefix="embedsite-benchmark-"))
    if not keep:
        atexit.register(shutil.rmtree, folder)
    os.environ.update(EMBEDSITE_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="embedsite.settings")
    os.environ.update(REDIS_URL="", DATABASE_URL=database_url)
    django.setup()
    from core.commands import migrate

    migrate()


def workspace(name: str, records: Sequence[dict[str, Any]], model: str = MINILM) -> "Workspace":
    from django.test import override_settings

    from feedback import ingest
    from search.embed import runner
    from search.registry import deployments
    from workspaces.models import Workspace

    space, _ = Workspace.objects.get_or_create(name=name, slug=name)
    for first in range(space.feedback.count(), len(records), 2000):
        ingest.store(space, records[first : first + 2000])
    with override_settings(FIRST_MODEL=model):
        list(runner.drain(deployments.ensure(space)))
    return space


def analyse(workspace: "Workspace", kind: str) -> None:
    from insights import analysis, runs
    from insights.models import Run
    from search.index import spaces
    from search.registry import deployments

    job = runs.request(workspace, Run.Kind(kind))
    analysis.run(job, spaces.Space(deployments.ensure(workspace)))
    assert job.state == "done", job.error


def stock_model(name: str) -> "SentenceTransformer":
    from search.encoders import hub, stock

    return stock.load(hub.snapshot(name))


def stock_vectors(model: "SentenceTransformer", texts: list[str], keep: Path | None) -> Any:
    """Saved in `keep`, since they take longer than the rest of a run."""
    digest = hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
    if (path := keep and keep / f"stock-{digest}.npy") and path.exists():
        return np.load(path)
    vectors = model.encode(texts, normalize_embeddings=True)
    if path:
        np.save(path, vectors)
    return vectors


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """The contenders take turns, so that a noisy minute does not favour one."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """Runs work in a new process, so that no contender has another's threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def database(server: str, name: str) -> str:
    """Returns the address of a database on a PostgreSQL server, which it makes if need be."""
    with psycopg.connect(server, autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(server)._replace(path=f"/{name}").geturl()


def private_bytes(process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"RssAnon:\s+(\d+)", status)[0])
