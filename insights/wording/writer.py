"""Stores a chat model's wording of each theme, and clears it when its records are gone."""

from collections.abc import Collection, Sequence
from contextlib import closing
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from core import ids
from core.database import writing
from feedback.models import Feedback
from feedback.signals import Removal
from insights.models import Run, Theme
from insights.quotes import Quote
from insights.topics.edits import copy_labels
from insights.trends.subjects import Breakdown, GroupStats
from insights.wording import answers, prompts
from insights.wording.answers import Wording
from search.encoders.spec import ModelError
from workspaces.models import Workspace

if TYPE_CHECKING:
    from insights.wording.chat import Chat

QUOTES = 8
# With their quotes, so many fit the 4,096 tokens that small local models read.
THEMES_A_REQUEST = 10
# A wording stands while its theme has this share of the records that it was written from.
MIN_KEPT = 0.6


def word_themes(job: Run) -> None:
    """Words the themes that need it. A failure is put in the job's report, and is not raised."""
    workspace = job.workspace
    if not settings.CHAT_MODEL or not _is_allowed(workspace):
        _clear(workspace.themes.exclude(worded_label=""))
        return
    from insights.wording.chat import Chat  # Its library is slow to import.

    breakdown = Breakdown.for_workspace(workspace)
    wanted = _without_wording(breakdown)
    report: dict[str, Any] = {"worded": 0, "wording_refused": 0}
    provider, model = settings.CHAT_MODEL
    with closing(Chat(provider, model, settings.CHAT_SECONDS)) as chat:
        try:
            for start in range(0, len(wanted), THEMES_A_REQUEST):
                job.advance()
                if not _is_allowed(workspace):
                    break
                batch = wanted[start : start + THEMES_A_REQUEST]
                for is_stored in _word(job, chat, breakdown, batch):
                    report["worded" if is_stored else "wording_refused"] += 1
        except ModelError as error:
            report["wording_error"] = str(error)
    job.advance(report=job.report | report)


def on_text_removed(removal: Removal, **_: Any) -> None:
    """Clears the wordings that were written from a record that has been deleted."""
    if removal.records and (shown := _shown_records(removal.workspace_id)):
        every = set().union(*shown.values())
        alive = ids.from_queryset(Feedback.objects.filter(pk__in=ids.subquery(every)))
        _clear_written_from(removal.workspace_id, shown, every - set(alive.tolist()))


def on_text_changed(workspace_id: int, edited: Sequence[int], **_: Any) -> None:
    """Clears the wordings that were written from a record whose text has been edited."""
    if edited:
        _clear_written_from(workspace_id, _shown_records(workspace_id), edited)


def _is_allowed(workspace: Workspace) -> bool:
    """Asks the database, since an admin may have said no while the themes were being found."""
    return Workspace.objects.filter(pk=workspace.pk, allows_chat_model=True).exists()


def _without_wording(breakdown: Breakdown) -> list[GroupStats]:
    """Clears the wordings that no longer fit, and lists the themes to word, largest first."""
    themes = breakdown.tree.themes
    stale = {pk for pk, theme in themes.items() if _is_stale(theme, breakdown)}
    _clear(Theme.objects.filter(pk__in=stale))
    wanted = [
        each
        for each in [*breakdown.themes(), *breakdown.themes(broad=True)]
        if not each.is_set_aside
        and (each.group.pk in stale or not themes[each.group.pk].worded_label)
    ]
    return sorted(wanted, key=lambda each: -each.size)


def _is_stale(theme: Theme, breakdown: Breakdown) -> bool:
    if not theme.worded_label:
        return False
    kept = np.isin(theme.worded_from, breakdown.members.in_theme(theme.pk))
    return bool(kept.sum() < MIN_KEPT * len(theme.worded_from))


def _word(job: Run, chat: "Chat", breakdown: Breakdown, batch: list[GroupStats]) -> list[bool]:
    """Asks about some themes in one request, and returns whether each was given a wording."""
    quotes = breakdown.quotes(batch, QUOTES)
    themes = [breakdown.tree.themes[pk] for pk, own in quotes.items() if own]
    if not (keyed := dict(zip(ascii_uppercase, themes, strict=False))):
        return []
    question = {key: prompts.theme(theme.tone, quotes[theme.pk]) for key, theme in keyed.items()}
    answer = chat.ask(prompts.INSTRUCTIONS, prompts.question(question), job.check_running)
    if (given := answers.parse(answer)) is None:
        raise ModelError("The chat model did not answer in the form that it was asked for.")
    return [
        bool((wording := answers.checked(given.get(key))) and _store(t, wording, quotes[t.pk]))
        for key, t in keyed.items()
    ]


def _store(theme: Theme, wording: Wording, quotes: list[Quote]) -> bool:
    """Saves a wording, unless a quoted record has changed meanwhile or a peer has the label."""
    shown = {quote.record.pk: quote.record.text_hash for quote in quotes}
    themes = Theme.objects.filter(workspace=theme.workspace_id)
    peers = themes.filter(is_broad=theme.is_broad, merged_into=None).exclude(pk=theme.pk)
    with writing(theme.workspace_id):
        if dict(Feedback.objects.filter(pk__in=shown).values_list("id", "text_hash")) != shown:
            return False
        if wording.label.casefold() in {peer.label.casefold() for peer in peers}:
            return False
        fields = {"worded_label": wording.label, "summary": wording.summary}
        return bool(themes.filter(pk=theme.pk).update(**fields, worded_from=sorted(shown)))


def _shown_records(workspace_id: int) -> dict[int, set[int]]:
    worded = Theme.objects.filter(workspace=workspace_id).exclude(worded_label="")
    return {pk: set(records) for pk, records in worded.values_list("id", "worded_from")}


def _clear_written_from(
    workspace_id: int, shown: dict[int, set[int]], records: Collection[int]
) -> None:
    gone = set(records)
    _clear(Theme.objects.filter(pk__in=[pk for pk, own in shown.items() if own & gone]))
    copy_labels(workspace_id)


def _clear(themes: QuerySet[Theme]) -> None:
    themes.update(worded_label="", summary="", worded_from=[])
