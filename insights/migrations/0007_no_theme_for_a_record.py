from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("insights", "0006_records_as_mentions")]

    operations = [
        migrations.RemoveField("placement", "theme"),
        migrations.RemoveField("theme", "is_filler"),
        migrations.RemoveField("theme", "quotes"),
        migrations.RemoveField("theme", "variety"),
    ]
