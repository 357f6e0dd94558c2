from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "insights"

    def ready(self) -> None:
        from django.db.models.signals import post_delete

        from feedback.exporting.columns import COLUMNS
        from feedback.extracts.extract import EXTRACTS
        from feedback.filters import GROUPINGS
        from feedback.signals import category_chosen, text_changed, text_removed
        from insights import arrivals, export_columns, groups, labels, map_data, panels, suggester
        from insights.alerts import announcer
        from insights.alerts.overview import Undelivered
        from insights.reports import coverage, omissions
        from insights.themes import membership
        from insights.topics import edits as topic_edits
        from insights.wording import writer
        from jobs.overview import SOURCES
        from search.statements.corrections import tones_changed
        from search.web.panels import Slot, register
        from workspaces.models import Membership

        text_changed.connect(arrivals.on_text_changed)
        text_changed.connect(writer.on_text_changed)
        text_removed.connect(announcer.on_text_removed)
        text_removed.connect(labels.on_text_removed)
        text_removed.connect(writer.on_text_removed)
        tones_changed.connect(arrivals.on_tones_changed)
        category_chosen.connect(suggester.on_category_chosen)
        post_delete.connect(topic_edits.on_member_removed, Membership)

        COLUMNS.update(export_columns.ALL)
        EXTRACTS.extend([membership.MENTIONS, membership.TAGS, map_data.PLACES])
        GROUPINGS.update(groups.ALL | omissions.FILTERS | {coverage.NAME: coverage.UNNAMED})
        SOURCES["channel"] = Undelivered()
        register(Slot.TOOLBAR, panels.EXPLORE_MENU)
        register(Slot.STATEMENT, panels.STATEMENT_THEME)
        register(Slot.RECORD, panels.RECORD_FACTS)
