"""Celery tasks. Each imports its work when it runs, since those modules send these tasks."""

from functools import partial

from celery import shared_task

from insights.models import Run
from jobs import dispatch, runner


@runner.runs(Run)
@shared_task
def run_analysis(run_id: int) -> None:
    from insights import analysis

    runner.run_if_due(Run, run_id, analysis.run_if_ready)


@shared_task
def update_insights(workspace_id: int) -> None:
    """Asks for the analysis that is due, or else places new feedback in themes and topics."""
    from insights import analysis

    dispatch.in_turns(update_insights, partial(analysis.update, workspace_id))


@shared_task
def send_alerts(channel_id: int) -> None:
    from insights.alerts import dispatcher

    dispatcher.send_due(channel_id)


@shared_task(max_retries=0)
def sweep() -> None:
    """Sends a task for each channel with a message due, and each workspace that has changed."""
    from insights import schedule
    from insights.alerts import dispatcher

    for pk in dispatcher.due_channels():
        dispatch.enqueue(send_alerts, pk)
    for pk in schedule.due_workspaces():
        dispatch.enqueue(update_insights, pk)
