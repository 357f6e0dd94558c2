import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feedback", "0004_job_attempts"),
        ("insights", "0007_no_theme_for_a_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="topic",
            name="check_began_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="topic",
            name="check_size",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="topic",
            name="check_up_to",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="topic",
            name="notes",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="topic",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="topic",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("in-progress", "In progress"),
                    ("fixed", "Fixed"),
                    ("wont-fix", "Won’t fix"),
                ],
                default="open",
                max_length=11,
            ),
        ),
        migrations.AddField(
            model_name="topic",
            name="ticket_url",
            field=models.URLField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="topicmark",
            name="start",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="Draw",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField()),
                ("chance", models.FloatField()),
                ("likelihood", models.FloatField()),
                ("expected", models.FloatField()),
                ("variance", models.FloatField()),
                ("is_match", models.BooleanField(null=True)),
                (
                    "feedback",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="feedback.feedback",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draws",
                        to="insights.topic",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("topic", "feedback"), name="drawn_once")
                ],
            },
        ),
    ]
