from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from evaluation import marks
        from feedback.signals import text_removed

        text_removed.connect(marks.on_text_removed)
