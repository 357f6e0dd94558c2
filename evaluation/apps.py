from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from evaluation import marks, panels
        from feedback.signals import text_removed
        from search.web.panels import Slot, register

        text_removed.connect(marks.on_text_removed)
        register(Slot.RESULT, panels.MARK_BUTTONS)
