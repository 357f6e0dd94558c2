from django.apps import AppConfig


class MediaConfig(AppConfig):
    name = "media"

    def ready(self) -> None:
        from jobs.overview import SOURCES
        from media.overview import Unread

        SOURCES["attachments"] = Unread()
