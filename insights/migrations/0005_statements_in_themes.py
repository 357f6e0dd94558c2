import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE
ASIDE = [
    ("vague", "No detail"),
    ("non-answer", "No answer"),
    ("spam", "Spam"),
    ("language", "Other languages"),
]


def key() -> tuple[str, models.BigAutoField]:
    return "id", models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )


class Migration(migrations.Migration):
    dependencies = [("feedback", "0004_job_attempts"), ("insights", "0004_job_attempts")]

    operations = [
        migrations.AddField("tag", "start", models.PositiveIntegerField(null=True)),
        migrations.AddField("tag", "end", models.PositiveIntegerField(null=True)),
        migrations.AddField("theme", "tone", models.CharField(blank=True, max_length=9)),
        migrations.AddField(
            "theme", "aside", models.CharField(blank=True, choices=ASIDE, max_length=10)
        ),
        migrations.AddField("theme", "spare_labels", models.JSONField(default=list)),
        migrations.AddField("theme", "worded_label", models.CharField(blank=True, max_length=120)),
        migrations.AddField("theme", "summary", models.TextField(blank=True)),
        migrations.AddField("theme", "worded_from", models.JSONField(default=list)),
        migrations.AddField("theme", "is_shaped", models.BooleanField(default=False)),
        migrations.AddField(
            "topic",
            "theme",
            models.OneToOneField(
                "insights.theme",
                django.db.models.deletion.SET_NULL,
                null=True,
                related_name="topic",
            ),
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                key(),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("fit", models.FloatField()),
                ("is_anchor", models.BooleanField(default=False)),
                (
                    "feedback",
                    models.ForeignKey(
                        "feedback.feedback", CASCADE, db_index=False, related_name="mentions"
                    ),
                ),
                (
                    "theme",
                    models.ForeignKey(
                        "insights.theme", CASCADE, db_index=False, related_name="mentions"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["theme", "feedback"], name="mentions_by_theme"),
                    models.Index(
                        fields=["theme"],
                        condition=models.Q(is_anchor=True),
                        name="anchors_by_theme",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("feedback", "start"), name="in_one_theme")
                ],
            },
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                key(),
                ("statement_hash", models.CharField(max_length=32)),
                (
                    "feedback",
                    models.ForeignKey(
                        "feedback.feedback", CASCADE, db_index=False, related_name="moves"
                    ),
                ),
                (
                    "theme",
                    models.ForeignKey("insights.theme", CASCADE, null=True, related_name="moves"),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("feedback", "statement_hash"), name="moved_once"
                    )
                ]
            },
        ),
    ]
