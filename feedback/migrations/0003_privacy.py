from collections import Counter
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import feedback.limits

# SQLite rebuilds the table, and would then give a deleted record's id to the next one.
NOTE_LAST_ID = "UPDATE sqlite_sequence SET name = 'last_record' WHERE name = 'feedback_feedback'"
RESTORE_LAST_ID = [
    "DELETE FROM sqlite_sequence WHERE name = 'feedback_feedback'",
    "UPDATE sqlite_sequence SET name = 'feedback_feedback' WHERE name = 'last_record'",
]


def on_sqlite(*statements: str) -> Any:
    def run(apps: Any, schema_editor: Any) -> None:
        for statement in statements if schema_editor.connection.vendor == "sqlite" else []:
            schema_editor.execute(statement)

    return run


def count_field_names(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    records, names = (
        apps.get_model("feedback", name).objects.using(alias) for name in ["Feedback", "FieldName"]
    )
    for workspace in records.order_by().values_list("workspace", flat=True).distinct():
        uses: Counter[str] = Counter()
        for metadata in (
            records.filter(workspace=workspace).values_list("metadata", flat=True).iterator(200)
        ):
            if len(metadata) <= 2_000:
                uses.update(name for name in metadata if 0 < len(name) <= 255)
        names.bulk_create(
            names.model(workspace_id=workspace, name=name, uses=n)
            for name, n in uses.most_common(5_000)
        )


class Migration(migrations.Migration):
    dependencies = [
        ("feedback", "0002_attachments"),
        ("workspaces", "0003_privacy"),
    ]

    operations = [
        migrations.RunPython(on_sqlite(NOTE_LAST_ID), migrations.RunPython.noop),
        migrations.AddField(
            model_name="import", name="replaces_edits", field=models.BooleanField(default=False)
        ),
        migrations.AddField(
            model_name="feedback",
            name="overridden",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="feedback",
            name="quoted_text",
            field=models.TextField(blank=True, max_length=100000),
        ),
        migrations.AddField(
            model_name="import",
            name="conflicts",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="import",
            name="deleted_before",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="import",
            name="edits_kept",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="import",
            name="is_zip",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="import",
            name="restores_deleted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="import",
            name="too_old",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="feedback",
            name="submitted_at",
            field=models.DateTimeField(
                blank=True, null=True, validators=[feedback.limits.check_date]
            ),
        ),
        migrations.CreateModel(
            name="Cleanup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("done", models.PositiveBigIntegerField(default=0)),
                ("total", models.PositiveBigIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("converts_html", models.BooleanField(default=False)),
                ("folds_quotes", models.BooleanField(default=False)),
                ("masks", models.BooleanField(default=False)),
                ("removes_fields", models.JSONField(blank=True, default=list)),
                ("changed", models.PositiveBigIntegerField(default=0)),
                ("last_record", models.PositiveBigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cleanups",
                        to="workspaces.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("text_digest", models.CharField(max_length=8)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="erasures",
                        to="workspaces.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "key"), name="erased_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="FieldName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("uses", models.BigIntegerField()),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="field_names",
                        to="workspaces.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "name"), name="named_once")
                ],
            },
        ),
        migrations.RunPython(on_sqlite(*RESTORE_LAST_ID), migrations.RunPython.noop),
        migrations.RunPython(count_field_names, migrations.RunPython.noop),
    ]
