from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("insights", "0002_topics_follow_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="suggestion",
            name="accepted_at",
            field=models.DateTimeField(null=True),
        ),
    ]
