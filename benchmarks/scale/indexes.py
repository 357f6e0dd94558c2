"""Fills Embedsite with the corpus, and measures its index in this process."""

import re
import statistics
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks import harness
from benchmarks.scale.corpus import FILTERS, Corpus, Measured

if TYPE_CHECKING:
    from search.models import Deployment
    from workspaces.models import Workspace


def folder_of(corpus: Corpus, url: str) -> Path:
    return corpus.folder / f"{'postgres' if url else 'sqlite'}-{corpus.size}"


def build(corpus: Corpus, url: str) -> None:
    """PostgreSQL is filled as a site that outgrows SQLite would fill it."""
    harness.start(folder_of(corpus, url), url)
    from django.core.management import call_command

    from search.index import spaces
    from search.query import calibration
    from workspaces.models import Workspace

    if url and not Workspace.objects.exists():
        took = harness.seconds(
            partial(call_command, "restore", folder_of(corpus, "") / "db.sqlite3")
        )
        print(f"Restoring {corpus.size:,} records into PostgreSQL: {took:.0f} s")
    deployment = _deployment()
    for start in range(deployment.workspace.feedback.count(), corpus.size, 2_000):
        _add(corpus, deployment, range(start, min(start + 2_000, corpus.size)))
    print(f"Building its index: {harness.seconds(spaces.Space(deployment).maintain):.0f} s")
    calibration.refresh(deployment)
    # Or a server would start on it in the middle of a measurement.
    analysing = harness.seconds(lambda: _analyse(deployment.workspace))
    print(f"Themes and the other insights: {analysing:.0f} s")


def _analyse(workspace: "Workspace") -> None:
    from insights import analysis

    while analysis.update(workspace.pk) or workspace.runs.unfinished().exists():
        for job in workspace.runs.unfinished():
            analysis.run_if_ready(job)


def measure(corpus: Corpus, url: str) -> tuple[Measured, dict[str, float]]:
    harness.start(folder_of(corpus, url), url)
    import scipy.fft  # noqa: F401

    from feedback import erasure
    from feedback.filters import Filters
    from search.index import spaces
    from search.query.scores import Scores

    deployment, before = _deployment(), private_bytes()

    def top_ten(filters: Filters, query: Any) -> list[int]:
        scores = Scores(spaces.Space(deployment).contents, query)
        rows = scores.nearest_records(10, partial(filters.passes, deployment.workspace_id))
        return list((scores.statements.records[rows] - 1).tolist())

    for filters in FILTERS.values():
        top_ten(Filters(**filters), corpus.queries[0])
    other = {"memory_share": (private_bytes() - before) / corpus.vectors.nbytes}
    found = {k: corpus.measure(k, partial(top_ten, Filters(**f))) for k, f in FILTERS.items()}

    added: list[int] = []

    def one_more() -> None:
        added.extend(_add(corpus, deployment, range(len(added), len(added) + 1)))
        assert spaces.Space(deployment).contents  # This brings the index up to date.

    other["new_record_ms"] = 1000 * statistics.median(harness.seconds(one_more) for _ in range(51))
    erasure.erase(deployment.workspace, added)
    return found, other


def private_bytes(process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"RssAnon:\s+(\d+)", status)[0])


def _deployment() -> "Deployment":
    from search.registry import deployments

    return deployments.ensure(harness.workspace("default", []))


def _add(corpus: Corpus, deployment: "Deployment", numbers: range) -> list[int]:
    """The usual path, with the corpus's vectors in place of the model's."""
    from core.database import writing
    from feedback import ingest
    from search.embed import claims, embedder
    from search.index import terms
    from search.statements.tone import NEUTRAL

    records = [corpus.record(n) for n in numbers]
    with writing(deployment.workspace_id):
        ids = [each.record.pk for each in ingest.store(deployment.workspace, records)]
        with claims.batch(deployment, len(ids), 10**9) as items:
            encoded: embedder.Encoded = {}
            for item, number in zip(items, numbers, strict=True):
                whole = 0, len(item.text), item.text_hash, corpus.vectors[number].tobytes(), 1
                words = terms.signature(terms.document(item.text))
                encoded[item] = [embedder.Part(*whole, NEUTRAL, 1, words)]
            embedder.store(deployment, encoded)
    return ids
