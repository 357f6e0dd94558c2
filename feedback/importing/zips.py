"""Imports a zip of pictures and recordings, with each file counted as a row."""

from collections.abc import Callable
from itertools import islice

from feedback.attachments import storing
from feedback.importing import uploads
from feedback.limits import without_nul
from feedback.models import Import


def run(job: Import, on_progress: Callable[[], object]) -> None:
    with uploads.path(job).open("rb") as file, storing.opened_zip(file) as (archive, members):
        job.advance(total=len(members), plan={"roles": [], "scope": ""})
        for member in islice(members, job.done, None):
            outcome = storing.add_member(
                job.workspace, archive, member, job.restores_deleted, job.pk
            )
            counts = ["created"] if outcome.is_new else ["unchanged"]
            if outcome.error == storing.DELETED_BEFORE:
                counts = ["skipped", "deleted_before"]
            elif outcome.error:
                counts = ["rejected"]
                job.rejections.create(
                    line=job.done + 1,
                    column=without_nul(outcome.name),
                    reason=outcome.error,
                    cells={},
                )
            job.advance(done=job.done + 1, **{name: getattr(job, name) + 1 for name in counts})
            on_progress()
