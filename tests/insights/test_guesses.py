"""Accepted suggestions must not pass for a person's labels."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from feedback import bulk_edits
from insights import suggester
from insights.models import Run
from jobs.models import State
from search.index import stored_vectors
from search.index.spaces import Space
from search.registry import deployments
from tests.helpers import add, embed, make_workspace, messages, run_import, store


def test_accepted_guesses_are_neither_scored_nor_learned_from(workspace, api, monkeypatch):
    labelled = [{"text": t, "category": f"kind {n % 5}"} for n, t in enumerate(messages(30))]
    edited, corrected, confirmed, *_ = add(workspace, *labelled, *messages(10, 30))[30:]

    def report():
        job = workspace.runs.create(kind=Run.Kind.CATEGORIES, state=State.RUNNING)
        suggester.run(job, Space(deployments.active(workspace)))
        return job.report

    def accept():
        return suggester.accept(workspace, suggester.open_suggestions(workspace.feedback.all()))

    before, blocks = report(), stored_vectors.blocks
    assert (before["examples"], accept()) == (30, 10)
    assert report() == before | {"guesses_left_out": 10}

    assert suggester.undo(workspace, suggester.last_accepted(workspace)[0].accepted_at) == 10
    with monkeypatch.context() as patch:  # Accepted just as a refresh is about to replace them.
        patch.setattr(suggester, "stored_vectors", SimpleNamespace(**vars(stored_vectors)))
        suggester.stored_vectors.blocks = lambda *args: (accept(), blocks(*args))[1]
        report()
    api.patch(f"/api/v1/feedback/{edited.pk}/", {"text": "The parcel took ages"})
    embed()
    assert report() == before | {"guesses_left_out": 10}

    for category in ["kind 0", corrected.suggestion.category]:
        api.patch(f"/api/v1/feedback/{corrected.pk}/", {"category": category})
    bulk_edits.set_category(workspace, [confirmed.pk], confirmed.suggestion.category)
    after = report()
    assert (after["examples"], after["guesses_left_out"]) == (32, 8)
    assert suggester.last_accepted(workspace).count() == 8


def test_the_upgrade_finds_what_was_accepted_before(db):
    workspace = make_workspace("shop")
    run_import(workspace, "id,text\nr1,Imported with a label later\n")
    run_import(workspace, "id,text,category\nr1,Imported with a label later,Late\n")
    given = [("Accepted", "Late"), ("Corrected", "Price"), ("Open", "")]
    accepted, *_ = store(workspace, *({"text": t, "category": c} for t, c in given))
    for record in workspace.feedback.all():
        workspace.suggestions.create(feedback=record, category="Late", confidence=0.9)
    run = workspace.runs.create(kind=Run.Kind.CATEGORIES, report={"accuracy": 0.9})

    migration = import_module("insights.migrations.0009_earlier_guesses")
    migration.mark(apps, SimpleNamespace(connection=connection))
    assert [each.pk for each in workspace.suggestions.exclude(accepted_at=None)] == [accepted.pk]
    assert not suggester.last_accepted(workspace).exists()
    run.refresh_from_db()
    assert run.report["accuracy"] is None
