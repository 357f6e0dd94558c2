from django.apps import AppConfig
from django.db.models.signals import post_delete


class FeedbackConfig(AppConfig):
    name = "feedback"

    def ready(self) -> None:
        from feedback.attachments import attachment_files
        from feedback.extracts.extract import EXTRACTS
        from feedback.extracts.facts import FACTS
        from feedback.extracts.values import LABELS, OWN_FIELDS
        from feedback.importing import uploads
        from feedback.models import Attachment, Import

        EXTRACTS.extend([FACTS, LABELS, OWN_FIELDS])
        post_delete.connect(attachment_files.on_deleted, sender=Attachment)
        post_delete.connect(uploads.on_deleted, sender=Import)
