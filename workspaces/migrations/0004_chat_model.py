from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspaces", "0003_privacy")]

    operations = [
        migrations.AddField("workspace", "allows_chat_model", models.BooleanField(default=True)),
    ]
