from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

SPLITTING = 3


def queue(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The old vectors stay searchable until each record's statements replace them."""
    alias = schema_editor.connection.alias
    deployments = apps.get_model("search", "Deployment").objects.using(alias)
    embeddings = apps.get_model("search", "Embedding").objects.using(alias)
    for deployment in deployments.select_related("version"):
        space = {"workspace": deployment.workspace_id, "version": deployment.version_id}
        if deployment.version.provider == "hosted":
            is_filled = embeddings.filter(**space).exists()
            deployments.filter(pk=deployment.pk).update(awaits_splitting=is_filled)
            continue
        schema_editor.execute(
            f"""INSERT INTO search_pending (deployment_id, feedback_id, reason, error)
            SELECT %s, feedback_id, {SPLITTING}, '' FROM search_embedding e
            WHERE workspace_id = %s AND version_id = %s AND part = 0 AND NOT EXISTS (
                SELECT 1 FROM search_pending
                WHERE deployment_id = %s AND feedback_id = e.feedback_id
            ) ORDER BY feedback_id DESC""",
            [deployment.pk, *space.values(), deployment.pk],
        )


class Migration(migrations.Migration):
    dependencies = [("search", "0004_statements")]

    operations = [migrations.RunPython(queue)]
