from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        from feedback.filters import GROUPINGS
        from feedback.signals import import_ended, text_changed, text_removed
        from search.embed import backlog
        from search.index import removed_words, schema, scrubber, words
        from search.statements import filters
        from workspaces.models import Workspace

        text_changed.connect(backlog.on_text_changed)
        text_changed.connect(words.on_text_changed)
        GROUPINGS["tone"] = filters.BY_TONE
        import_ended.connect(backlog.on_import_ended)
        text_removed.connect(removed_words.on_text_removed)
        text_removed.connect(scrubber.on_text_removed)
        post_delete.connect(scrubber.on_workspace_deleted, sender=Workspace)
        post_migrate.connect(schema.install, sender=self)
