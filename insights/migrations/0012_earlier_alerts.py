"""Gives earlier alerts their true size and first date, and their messages what was told."""

from django.db import migrations

OWN = "FROM insights_alert_records l WHERE l.alert_id = insights_alert.id"
ALERT = "FROM insights_alert a WHERE a.id = alert_id"


class Migration(migrations.Migration):
    dependencies = [("insights", "0011_growing_alerts_and_reports")]

    operations = [
        migrations.RunSQL(
            [
                f"""UPDATE insights_delivery SET kind = (SELECT a.kind {ALERT}),
                size = (SELECT a.size {ALERT}), created_at = (SELECT a.created_at {ALERT})""",
                f"""UPDATE insights_alert SET size = (SELECT count(*) {OWN}), began_at = coalesce(
                    (SELECT min(coalesce(f.submitted_at, f.created_at)) FROM feedback_feedback f
                    WHERE f.id IN (SELECT l.feedback_id {OWN})), created_at)""",
                """DELETE FROM insights_delivery
                WHERE alert_id IN (SELECT id FROM insights_alert WHERE size = 0)""",
                "DELETE FROM insights_alert WHERE size = 0",
                """INSERT INTO insights_alert_matched (alert_id, topic_id)
                SELECT id, topic_id FROM insights_alert
                WHERE kind = 'match' AND topic_id IS NOT NULL""",
            ]
        )
    ]
