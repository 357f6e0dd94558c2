"""Uploads that wait for a person to confirm how they are read."""

from contextlib import suppress
from dataclasses import asdict, replace

from feedback.importing import planner, uploads
from feedback.importing.plan import Choices
from feedback.importing.readers.table import FileProblem
from feedback.models import Import

SAVED = ["choices", "was_previewed", "restores_deleted", "replaces_edits", "error"]


def confirm(job: Import, choices: Choices) -> planner.Draft:
    """Saves a person's choices, and returns the draft that they give.

    Choices with which the file cannot be read are not saved, so the form can be tried again.
    """
    job.choices, job.was_previewed, job.error = asdict(choices), True, ""
    draft = planner.draft(job)
    job.save(update_fields=SAVED)
    return draft


def with_same_columns(draft: planner.Draft, others: list[Import]) -> list[Import]:
    """Returns those of the other uploads that have the draft's columns."""
    wanted, found = {column.name for column in draft.table.columns}, []
    for other in others:
        with suppress(FileProblem):
            if {column.name for column in uploads.table(other).columns} == wanted:
                found.append(other)
    return found


def copy_choices(job: Import, example: Import) -> None:
    """Gives an upload the choices made for another, except for its encoding and sheet."""
    choices = replace(Choices(**example.choices), encoding="", sheet="")
    job.choices, job.was_previewed = asdict(choices), True
    job.restores_deleted, job.replaces_edits = example.restores_deleted, example.replaces_edits
    job.save(update_fields=SAVED)
