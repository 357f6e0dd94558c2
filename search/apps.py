from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        from feedback.signals import text_changed
        from search import backlog
        from search.index import schema

        text_changed.connect(backlog.on_text_changed)
        post_migrate.connect(schema.install, sender=self)
