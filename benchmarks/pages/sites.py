"""Builds the sites that are timed. Each is built once, in a process of its own."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchmarks import harness
from benchmarks.server import Server

if TYPE_CHECKING:
    from workspaces.models import Workspace

BATCH = 2_000


class Site(NamedTuple):
    folder: Path
    database_url: str = ""
    checkout: Path = Path()

    @property
    def is_built(self) -> bool:
        return (self.folder / "built").exists()

    def server(self) -> Server:
        return Server(self.folder, self.database_url, "admin", self.checkout)


def fill(site: Site, data: Path, size: int) -> None:
    """Stores and analyses reviews in the usual way, but with made-up vectors."""
    harness.start(site.folder)
    from django.utils import timezone

    from benchmarks.pages.reviews import Writer
    from core.database import writing
    from feedback import ingest
    from search.embed import claims, embedder
    from search.registry import deployments

    workspace = harness.workspace("default", [])
    deployment = deployments.ensure(workspace)
    writer = Writer(data, deployment, size, timezone.now())
    for start in range(workspace.feedback.count(), size, BATCH):
        reviews = [writer.review(number) for number in range(start, min(start + BATCH, size))]
        with writing(workspace.pk):
            ingest.store(workspace, [review.fields for review in reviews])
            with claims.batch(deployment, BATCH, 10**9) as items:
                parts = (review.parts for review in reviews)
                embedder.store(deployment, dict(zip(items, parts, strict=True)))
    print(f"Analysing {size:,} reviews: {harness.seconds(lambda: _settle(workspace)):.0f} s")
    (site.folder / "built").touch()


def restore(site: Site, source: Site) -> None:
    """Fills PostgreSQL as a site that outgrows SQLite would fill it."""
    harness.start(site.folder, site.database_url)
    from django.core.management import call_command
    from django.db import connection

    from workspaces.models import Workspace

    if not Workspace.objects.exists():
        call_command("restore", source.folder / "db.sqlite3")
    connection.cursor().execute("VACUUM ANALYZE")
    _settle(Workspace.objects.get())
    (site.folder / "built").touch()


def copy_to_earlier(site: Site, source: Site) -> None:
    """Gives version 0.2.0 the same reviews, each with the mean of its statements' vectors."""
    with site.server() as server:  # This sets up its workspace and its model.
        first = server.send("POST", "feedback/", {"text": "Fine"})["id"]
        while server.get("status/")["pending"]:
            time.sleep(1)
        server.send("DELETE", f"feedback/{first}/")
    columns = """id, workspace_id, external_id, text, attached_text, text_hash, source, category,
        rating, language, detected_language, submitted_at, metadata, row_key, created_at"""
    with closing(sqlite3.connect(site.folder / "db.sqlite3")) as database, database:
        database.execute("ATTACH ? AS ours", [str(source.folder / "db.sqlite3")])
        database.execute(
            f"""INSERT INTO feedback_feedback ({columns})
            SELECT {columns} FROM ours.feedback_feedback"""
        )
        database.create_aggregate("mean", 1, _Mean)  # type: ignore[arg-type]
        database.execute(
            """INSERT INTO search_embedding (workspace_id, version_id, feedback_id, part, start,
                "end", content_hash, vector, length)
            SELECT f.workspace_id, (SELECT id FROM main.search_modelversion), f.id, 0, 0,
                length(text), text_hash, mean(vector), 1
            FROM main.feedback_feedback f CROSS JOIN ours.search_embedding e
            WHERE feedback_id = f.id GROUP BY f.id"""
        )
    with site.server() as server:
        server.send("POST", "theme-runs/")
        while (state := server.get("theme-runs/")["results"][0]["state"]) != "done":
            assert state != "failed", "Version 0.2.0 needs faiss-cpu to find themes."
            time.sleep(5)
    (site.folder / "built").touch()


class _Mean:
    def __init__(self) -> None:
        self._vectors: list[bytes] = []

    def step(self, vector: bytes) -> None:
        self._vectors.append(vector)

    def finalize(self) -> bytes:
        total = np.frombuffer(b"".join(self._vectors), "<f4").reshape(len(self._vectors), -1).sum(0)
        return bytes((total / np.linalg.norm(total)).tobytes())


def _settle(workspace: "Workspace") -> None:
    """Does what a worker would, so that a server does not start on it while it is timed."""
    from feedback.extracts import saving
    from insights import analysis
    from search.index import spaces
    from search.query import calibration

    spaces.save_large()
    calibration.refresh(workspace.deployments.get())
    while analysis.update(workspace.pk) or workspace.runs.unfinished().exists():
        for job in workspace.runs.unfinished():
            analysis.run_if_ready(job)
    while saving.save_some():
        pass
