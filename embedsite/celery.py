from celery import Celery

app = Celery("embedsite", task_cls="jobs.worker:Task")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
