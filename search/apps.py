from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate, pre_migrate


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        from core.signals import already_migrated
        from feedback.extracts.extract import EXTRACTS
        from feedback.filters import GROUPINGS
        from feedback.signals import import_ended, removals_ended, text_changed, text_removed
        from jobs.overview import SOURCES
        from search.embed import backlog, overview
        from search.index import removed_words, schema, scrubber, words
        from search.query import negations
        from search.statements import filters
        from workspaces.models import Workspace

        text_changed.connect(backlog.on_text_changed)
        text_changed.connect(words.on_text_changed)
        EXTRACTS.extend([filters.TONES_BY_RECORD, negations.COUNTS])
        GROUPINGS["tone"] = filters.BY_TONE
        import_ended.connect(backlog.on_import_ended)
        text_removed.connect(removed_words.on_text_removed)
        text_removed.connect(scrubber.on_text_removed)
        removals_ended.connect(scrubber.on_removals_ended)
        post_delete.connect(scrubber.on_workspace_deleted, sender=Workspace)
        SOURCES.update(backlog=overview.Backlogs(), records=overview.FailedRecords())
        pre_migrate.connect(schema.on_pre_migrate, sender=self)
        post_migrate.connect(schema.install, sender=self)
        already_migrated.connect(schema.install)
