from search.index import ids, spaces, stored
from search.index.postgres import words
from search.index.sqlite import following
from search.models import Deployment, Embedding, Pending
from workspaces.database import IS_POSTGRES
from workspaces.models import Workspace


def after_restore() -> None:
    """Fills the indexes that no trigger keeps, from rows that were copied straight in."""
    Pending.objects.filter(slot__gt=0).update(slot=None)
    following.delete_files()
    for workspace in Workspace.objects.all():
        deployed = list(workspace.deployments.all())
        # Those of a removed model that had not been tidied away yet.
        unused = Embedding.objects.filter(workspace=workspace)
        unused.exclude(version__in=[each.version_id for each in deployed]).delete()
        records = ids.from_queryset(workspace.feedback.order_by("id")).tolist()
        for start in range(0, len(records) if IS_POSTGRES else 0, stored.BLOCK):
            words.on_text_changed(workspace.pk, some := records[start : start + stored.BLOCK], [])
            for deployment in deployed:
                spaces.note_stored(deployment, some)
    for deployment in Deployment.objects.exclude(calibration={}):
        turnover = spaces.of(deployment).turnover
        deployment.change(calibration=deployment.calibration | {"turnover": turnover})
