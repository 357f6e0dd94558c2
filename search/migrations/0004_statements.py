import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

SQLITE_TRIGGERS = [
    "words_added",
    "words_removed",
    "words_changed",
    "embedding_removed",
    "record_edited",
]


def drop_indexes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Both are derived from the stored rows. search.index.schema makes those that replace them."""
    for trigger in SQLITE_TRIGGERS if schema_editor.connection.vendor == "sqlite" else []:
        schema_editor.execute(f"DROP TRIGGER IF EXISTS {trigger}")
    for table in ["search_words", "search_vector"]:
        schema_editor.execute(f"DROP TABLE IF EXISTS {table}")


class Migration(migrations.Migration):
    dependencies = [
        ("feedback", "0002_attachments"),
        ("search", "0003_trained_versions"),
        ("workspaces", "0002_long_key_names"),
    ]

    operations = [
        migrations.RunPython(drop_indexes),
        migrations.CreateModel(
            name="ToneCorrection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("statement_hash", models.CharField(max_length=32)),
                ("tone", models.CharField(max_length=9)),
                (
                    "feedback",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tone_corrections",
                        to="feedback.feedback",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workspaces.workspace",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="Edit",
        ),
        migrations.DeleteModel(
            name="Removal",
        ),
        migrations.AddField(
            model_name="deployment",
            name="awaits_splitting",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="deployment",
            name="learned_tone_revision",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="deployment",
            name="tone_revision",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="deployment",
            name="tone_version",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="search.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="embedding",
            name="certainty",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="embedding",
            name="tone",
            field=models.SmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="embedding",
            name="words",
            field=models.BinaryField(null=True),
        ),
        migrations.AlterField(
            model_name="pending",
            name="reason",
            field=models.SmallIntegerField(
                choices=[(0, "New Text"), (1, "Backfill"), (2, "Requested"), (3, "Splitting")]
            ),
        ),
        migrations.AddConstraint(
            model_name="tonecorrection",
            constraint=models.UniqueConstraint(
                fields=("feedback", "statement_hash"), name="corrected_once"
            ),
        ),
    ]
