from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("insights", "0001_initial"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="topic",
            name="bias",
        ),
        migrations.RemoveField(
            model_name="topic",
            name="weights",
        ),
        migrations.AddField(
            model_name="topic",
            name="turnover",
            field=models.PositiveBigIntegerField(default=0),
        ),
    ]
