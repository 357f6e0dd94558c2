"""Where uploads and attachments are kept."""

from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    pass
