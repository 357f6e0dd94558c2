"""Takes what has been deleted out of the copies that imports keep: rejected rows and uploads."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from feedback.importing import uploads, values
from feedback.importing.plan import Role
from feedback.importing.readers.formats import SMALL_BYTES
from feedback.importing.readers.table import FileProblem
from feedback.models import Import, Rejection
from feedback.signals import Removal
from jobs.models import State
from workspaces.models import Workspace

REDACTED = "[deleted]"
WIPED = "Its content has been deleted, along with the record that it was about."
# A shorter text or id may be another customer's too.
DISTINCTIVE_WORDS = 5
DISTINCTIVE_ID = 5
MAX_PREFILTER_TERMS = 50

# Gives those words of a text that have just left the workspace.
Finder = Callable[[str], Collection[str]]


def may_exist(workspace_id: int) -> bool:
    """Tells whether the workspace has rejected rows or kept uploads that could hold words."""
    rejections = Rejection.objects.filter(job__workspace=workspace_id)
    return rejections.exists() or any(map(uploads.is_kept, _paused_imports(workspace_id)))


def remove(removal: Removal, words: set[str], lost_words: Finder) -> None:
    """Wipes a deleted record's own rejected rows, and strikes lost `words` from the others."""
    texts = {
        part
        for _, text, _ in removal.records
        for part in [text, text.partition("\n")[2]]  # With and without a title.
        if len(part.split()) >= DISTINCTIVE_WORDS
    }
    imports = Import.objects.filter(workspace=removal.workspace_id)
    for job in imports.filter(rejected__gt=0):
        id_columns = [name for name, role in job.plan.get("roles", []) if role == Role.ID]
        ids = {
            external_id
            for external_id, _, imported_by in removal.records
            if external_id and (len(external_id) >= DISTINCTIVE_ID or imported_by == job.pk)
        }
        for row in job.rejections.filter(_prefilter({*words, *ids, *texts})).iterator(100):
            cells = {name: values.tidy(cell) for name, cell in row.cells.items()}
            if texts & {*cells.values()} or ids & {cells.get(name) for name in id_columns}:
                _wipe(row)
            elif lost := lost_words(" ".join([row.reason, *row.cells.values()])):
                row.cells = {name: _redact(cell, lost) for name, cell in row.cells.items()}
                row.reason = _redact(row.reason, lost)
                row.save(update_fields=["cells", "reason"])
    for job in imports.exclude(error=""):
        if lost := lost_words(job.error):
            imports.filter(pk=job.pk).update(error=_redact(job.error, lost))

    def has_any(cells: Mapping[str, object]) -> bool:
        own = [values.tidy(cell) for cell in cells.values()]
        return bool(texts.intersection(own) or lost_words(" ".join([*cells, *own])))

    for job in filter(uploads.is_kept, _paused_imports(removal.workspace_id)):
        check = partial(_discard_if, job, has_any, in_doubt=bool(removal.records))
        transaction.on_commit(check, robust=True)


def wipe_rows_with(workspace: Workspace, fields: Mapping[str, str]) -> None:
    """Wipes the rejected rows, and discards the kept uploads, that have these fields.

    A customer's rejected rows never became records, but still hold their words.
    """
    for row in Rejection.objects.filter(job__workspace=workspace).iterator(100):
        if _has_all(row.cells, fields):
            _wipe(row)
    for job in filter(uploads.is_kept, _paused_imports(workspace.pk)):
        _discard_if(job, partial(_has_all, fields=fields), in_doubt=True)


def _has_all(cells: Mapping[str, object], fields: Mapping[str, str]) -> bool:
    own = {name.removeprefix("metadata."): values.tidy(cell) for name, cell in cells.items()}
    return all(own.get(name) == value for name, value in fields.items())


def _paused_imports(workspace_id: int) -> list[Import]:
    """Returns the imports whose file waits for a person."""
    return list(
        Import.objects.filter(workspace=workspace_id, state__in=[State.DRAFT, State.FAILED])
    )


def _prefilter(texts: set[str]) -> Q:
    """Builds a condition by which the database skips most rows that have none of the texts.

    It looks for a part of each text that JSON does not escape.
    """
    parts = {max(re.findall("[A-Za-z0-9]+", text), key=len, default="") for text in texts}
    if "" in parts or len(parts) > MAX_PREFILTER_TERMS:
        return Q()
    found = Q(pk__in=[])
    for part in parts:
        found |= Q(cells__icontains=part) | Q(reason__icontains=part)
    return found


def _discard_if(job: Import, test: Callable[[Mapping[str, object]], bool], in_doubt: bool) -> None:
    """Discards the upload if any row passes the test.

    `in_doubt` decides for a file that is too large to read at once, or cannot be read.
    """
    name = job.storage_name
    try:
        if default_storage.size(name) > SMALL_BYTES:
            discards = in_doubt
        else:
            discards = any(test(row.cells) for row in uploads.table(job).rows())
    except FileProblem:
        discards = in_doubt or test({"": _raw_text(name)})
    # It may have been started meanwhile.
    if discards and job in _paused_imports(job.workspace_id):
        uploads.discard(job)


def _raw_text(name: str) -> str:
    with default_storage.open(name) as file:
        return str(file.read().decode(errors="replace"))


def _wipe(row: Rejection) -> None:
    Rejection.objects.filter(pk=row.pk).update(cells={}, reason=WIPED)


def _redact(text: str, words: Collection[str]) -> str:
    longest_first = sorted(words, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), REDACTED, text, flags=re.IGNORECASE)
