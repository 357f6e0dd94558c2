from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "insights"

    def ready(self) -> None:
        from feedback.filters import GROUPINGS
        from feedback.signals import text_changed, text_removed
        from insights import arrivals, groups, labels, panels
        from insights.alerts.overview import Undelivered
        from jobs.overview import SOURCES
        from search.web.panels import Slot, register

        text_changed.connect(arrivals.on_text_changed)
        text_removed.connect(labels.on_text_removed)
        GROUPINGS.update(groups.ALL)
        SOURCES["channel"] = Undelivered()
        register(Slot.TOOLBAR, panels.EXPLORE_MENU)
        register(Slot.RECORD, panels.RECORD_FACTS)
