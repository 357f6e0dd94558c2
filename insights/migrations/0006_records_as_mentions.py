"""Keeps each record in its theme, as one long statement, until the themes are found again."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("insights", "0005_statements_in_themes")]

    operations = [
        migrations.RunSQL(
            [
                """INSERT INTO insights_mention (feedback_id, theme_id, start, "end", fit, is_anchor)
                SELECT f.id, theme_id, 0, length(f.text) + length(f.attached_text), 0, is_anchor
                FROM insights_placement JOIN feedback_feedback f ON f.id = feedback_id
                WHERE theme_id IS NOT NULL""",
                """UPDATE insights_theme
                SET aside = 'vague', tone = 'praise', found_label = 'Praise with no detail'
                WHERE is_filler""",
                # A run of no known model is out of date.
                "UPDATE insights_run SET version_id = NULL WHERE kind = 'themes'",
            ]
        )
    ]
