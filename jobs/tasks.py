from celery import shared_task

from jobs import presence, runner


@shared_task(max_retries=0)
def sweep() -> None:
    """Sends a task for each job whose turn it is."""
    for job in runner.due():
        runner.enqueue(job)
    presence.note_worker()
