"""The demo workspace: model-written feedback about a homeware shop that does not exist."""

import csv
import io
from datetime import timedelta
from importlib.resources import files

from django.utils import timezone

from core.database import locked_transaction
from feedback import ingest
from feedback.preparation import Fields
from workspaces.models import Workspace

NAME = "demo"


@locked_transaction("workspaces")
def fill_once(name: str = NAME) -> Workspace | None:
    """Fills the demo workspace, and returns it, or None if it was left alone.

    Only a workspace with no feedback is filled, so the sample never mixes with real data.
    """
    workspace = Workspace.named(name).first() or Workspace.objects.create(name=name, slug=name)
    if workspace.is_sample or workspace.feedback.exists():
        return None
    workspace.is_sample = True
    workspace.save()
    table = (files("feedback") / "data/sample_reviews.csv").read_text(encoding="utf-8")
    rows = sorted(csv.DictReader(io.StringIO(table)), key=lambda row: -int(row["days_ago"]))
    ingest.store(workspace, [_fields(row) for row in rows])
    return workspace


def _fields(row: dict[str, str]) -> Fields:
    return {
        "text": row["text"],
        "source": row["source"],
        "category": row["category"],
        "rating": float(row["rating"]) if row["rating"] else None,
        "language": "en",
        "submitted_at": timezone.now() - timedelta(days=int(row["days_ago"])),
        "metadata": {"country": row["country"], "sample": True},
    }
