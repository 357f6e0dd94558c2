from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "insights"

    def ready(self) -> None:
        from feedback.exporting.columns import COLUMNS
        from feedback.filters import GROUPINGS
        from feedback.signals import category_chosen, text_changed, text_removed
        from insights import arrivals, export_columns, groups, labels, panels, suggester
        from insights.alerts.overview import Undelivered
        from insights.reports import coverage
        from insights.themes import assignment
        from insights.wording import writer
        from jobs.overview import SOURCES
        from search.statements.corrections import tones_changed
        from search.web.panels import Slot, register

        text_changed.connect(arrivals.on_text_changed)
        text_removed.connect(labels.on_text_removed)
        text_changed.connect(writer.on_text_changed)
        text_removed.connect(writer.on_text_removed)
        category_chosen.connect(suggester.on_category_chosen)
        COLUMNS.update(export_columns.ALL)
        tones_changed.connect(assignment.on_tones_changed)
        GROUPINGS.update(groups.ALL)
        GROUPINGS[coverage.NAME] = coverage.UNNAMED
        SOURCES["channel"] = Undelivered()
        register(Slot.TOOLBAR, panels.EXPLORE_MENU)
        register(Slot.STATEMENT, panels.STATEMENT_THEME)
        register(Slot.RECORD, panels.RECORD_FACTS)
