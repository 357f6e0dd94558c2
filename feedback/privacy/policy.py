"""A workspace's rules for personal details and old feedback."""

from jobs import worker
from workspaces.models import Workspace

FIELDS = ["masks_payment_details", "masks_emails", "masks_phone_numbers", "keep_days"]


def save(workspace: Workspace) -> None:
    workspace.save(update_fields=FIELDS)
    worker.wake("feedback.tasks.erase_expired")
