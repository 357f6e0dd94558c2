"""Rebuilds the indexes of a site that has been restored."""

from django.db import connection

from search.index import followers, schema, spaces, words
from search.models import Deployment, Embedding, Pending
from workspaces.models import Workspace


def after_restore() -> None:
    """Fill the indexes that no trigger keeps, from rows that were copied straight in."""
    Pending.objects.filter(slot__gt=0).update(slot=None)
    followers.delete_files()
    for workspace in Workspace.objects.all():
        deployed = list(workspace.deployments.all())
        # Those of a removed model that had not been tidied away yet.
        unused = Embedding.objects.filter(workspace=workspace)
        unused.exclude(version__in=[each.version_id for each in deployed]).delete()
    words.fill(connection)
    schema.restamp(connection)
    for deployment in Deployment.objects.exclude(calibration={}):
        turnover = spaces.Space(deployment).turnover
        deployment.change(calibration=deployment.calibration | {"turnover": turnover})
