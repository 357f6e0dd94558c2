from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        from feedback.filters import GROUPINGS
        from feedback.signals import erased, import_ended, text_changed
        from search import backlog
        from search.index import schema, scrubbing, words
        from search.statements import filters
        from workspaces.models import Workspace

        text_changed.connect(backlog.on_text_changed)
        text_changed.connect(words.on_text_changed)
        GROUPINGS["tone"] = filters.BY_TONE
        import_ended.connect(backlog.on_import_ended)
        erased.connect(scrubbing.on_erased)
        post_delete.connect(scrubbing.on_erased, sender=Workspace)
        post_migrate.connect(schema.install, sender=self)
