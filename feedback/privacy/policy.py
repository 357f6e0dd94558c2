"""A workspace's rules for personal details and old feedback."""

from feedback import tasks
from jobs import dispatch
from workspaces.models import Workspace

FIELDS = ["masks_payment_details", "masks_emails", "masks_phone_numbers", "keep_days"]
FIELDS += ["allows_chat_model"]


def save(workspace: Workspace) -> None:
    workspace.save(update_fields=FIELDS)
    dispatch.enqueue(tasks.erase_expired, workspace.pk)
