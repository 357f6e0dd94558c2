"""Marks the suggestions that release 0.2.0 accepted, and drops the scores that included them.

That release kept the suggestion, and no note of who set the category. So a record that has its
suggested category is taken to have it by acceptance, unless an import wrote it.
"""

from datetime import UTC, datetime
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef

SCORES = ["tested", "accuracy", "offered", "accuracy_when_offered"]


def mark(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    suggestions = apps.get_model("insights", "Suggestion").objects.using(alias)
    changes = apps.get_model("feedback", "Change").objects.using(alias)
    imported = changes.filter(feedback=OuterRef("pk"), after__has_key="category")
    followed = suggestions.filter(feedback__category=F("category"), is_declined=False)
    followed.filter(~Exists(imported), accepted_at=None).update(
        accepted_at=datetime(1970, 1, 1, tzinfo=UTC)
    )
    runs = apps.get_model("insights", "Run").objects.using(alias)
    affected = suggestions.exclude(accepted_at=None).values("workspace")
    for run in runs.filter(kind="categories", workspace__in=affected).defer("learned"):
        # A run of no known model is out of date.
        runs.filter(pk=run.pk).update(report=run.report | dict.fromkeys(SCORES), version=None)


class Migration(migrations.Migration):
    dependencies = [("insights", "0008_follow_up_and_checks"), ("feedback", "0004_job_attempts")]

    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
