"""Times themes and the report as a workspace grows, beside the bare counts from one SQL query.

The larger workspace is FABSA's reviews ten times over, with made-up dates and ratings.
"""

import io
import random
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from benchmarks import datasets, harness

if TYPE_CHECKING:
    from workspaces.models import Workspace

BARE_COUNTS = """SELECT theme_id, count(*), avg(rating) FROM (
    SELECT DISTINCT theme_id, feedback_id FROM insights_mention
) AS m JOIN feedback_feedback f ON f.id = feedback_id WHERE workspace_id = %s GROUP BY theme_id"""


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    texts = datasets.fabsa(arguments.data)[0]
    for copies in [1, 10]:
        workspace = harness.workspace(f"report-{copies}", _dated(texts * copies))
        finding = harness.seconds(partial(harness.analyse, workspace, "themes"))
        print(f"{len(texts) * copies:,} reviews: themes {finding:.1f} s")
        works = _works(workspace)
        times = harness.median_seconds(*works.values())
        for name, seconds in zip(works, times, strict=True):
            print(f"  {name}: {seconds:.2f} s, {seconds / times[0]:.1f}×")


def _dated(texts: list[str]) -> list[dict[str, Any]]:
    from django.utils import timezone

    chance, now = random.Random(0), timezone.now()
    return [
        {
            "text": text,
            "rating": chance.randint(1, 5),
            "submitted_at": now - timedelta(chance.uniform(0, 365)),
            "metadata": {"version": f"4.{chance.randrange(10)}"},
        }
        for text in texts
    ]


def _works(workspace: "Workspace") -> dict[str, Any]:
    from django.core.management import call_command
    from django.test import Client

    from core.sql import fetch
    from workspaces.models import ApiKey, User

    key = ApiKey(workspace=workspace, role="viewer").issue()
    client = Client(headers={"Authorization": f"Bearer {key}", "Host": "localhost"})
    client.force_login(User.objects.get_or_create(username="reader", is_superuser=True)[0])

    def get(path: str) -> None:
        assert client.get(path).status_code == 200, path

    page, options = f"/w/{workspace.slug}/", ["--workspace", workspace.name]
    return {
        "bare counts": partial(fetch, BARE_COUNTS, [workspace.pk]),
        "page": partial(get, page),
        "page, last 7 days": partial(get, f"{page}?days=7"),
        "API": partial(get, "/api/v1/report/"),
        "command": partial(call_command, "report_feedback", *options, stdout=io.StringIO()),
        "themes page": partial(get, f"{page}themes/"),
    }


if __name__ == "__main__":
    main()
