from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "insights"

    def ready(self) -> None:
        from feedback.filters import GROUPINGS
        from feedback.signals import text_changed
        from insights import arrivals, groups

        text_changed.connect(arrivals.on_text_changed)
        GROUPINGS.update(groups.ALL)
