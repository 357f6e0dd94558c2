"""A site that has other triggers than the code gets the code's at its next command."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection
from django.db.migrations import Migration
from django.test.utils import CaptureQueriesContext

from core.commands import migrate
from core.database import choose
from feedback.extracts.extract import EXTRACTS
from feedback.filters import Filters
from search.index import counters, schema, words
from search.index.backends import backend
from search.index.spaces import Space
from tests.helpers import store
from tests.search.corpus import Corpus

PLAN = [(Migration("9999_example", "search"), False)]
CODE = backend().schema
TRIGGERS = CODE.triggers([extract.table for extract in EXTRACTS])
QUEUE_GREW = TRIGGERS["queue_grew"]
COUNTS_DOUBLE = QUEUE_GREW.replace(
    *choose(sqlite=("1 * (", "2 * ("), postgres=("+count(*)", "2 * count(*)"))
)
SECOND_COUNTER = QUEUE_GREW.replace("queue_grew", "queue_grew_again")


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def installed():
    with connection.cursor() as cursor:
        return CODE.installed_triggers(cursor)


def counted_for_a_record(corpus):
    before = counters.waiting(corpus.deployment)
    store(corpus.workspace, "Late")
    connection.check_constraints()  # PostgreSQL alters no table that has checks to run.
    return counters.waiting(corpus.deployment) - before


@pytest.fixture
def shop(db):
    corpus = Corpus()
    connection.check_constraints()
    return corpus


@pytest.mark.parametrize(
    "earlier",
    [{"queue_grew": COUNTS_DOUBLE}, {"queue_grew_again": SECOND_COUNTER}],
    ids=["edited", "dropped"],
)
def test_a_change_to_the_triggers_needs_no_migration(shop, monkeypatch, earlier):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(CODE, "triggers", lambda _: TRIGGERS | earlier)
        schema.install("default")
    assert counted_for_a_record(shop) == 2
    migrate()
    assert counted_for_a_record(shop) == 1
    assert not installed().keys() & {"queue_grew_again"}


def test_an_unmarked_trigger_is_replaced_if_it_is_ours_and_kept_if_it_is_an_operators(shop):
    with connection.cursor() as cursor:
        CODE.drop_trigger(cursor, "queue_grew")
    for sql in [COUNTS_DOUBLE, SECOND_COUNTER]:
        execute(sql.replace(CODE.MARK, ""))
    assert counted_for_a_record(shop) == 3
    schema.install("default")
    assert counted_for_a_record(shop) == 2


def test_a_trigger_that_was_lost_comes_back(shop):
    execute("DROP TRIGGER queue_grew" + choose(sqlite="", postgres=" ON search_pending"))
    schema.install("default")
    assert counted_for_a_record(shop) == 1


@pytest.mark.postgres
def test_a_new_index_reaches_a_site_that_has_the_tables(db):
    execute("DROP INDEX queue_next")
    schema.install("default")
    with connection.cursor() as cursor:
        assert "queue_next" in CODE.relation_names(cursor)


def test_a_site_that_is_up_to_date_is_only_read(db):
    with CaptureQueriesContext(connection) as queries:
        schema.install("default")
    assert [query["sql"].split()[0] for query in queries] == ["SELECT", "SELECT"]


def test_what_a_migration_writes_reaches_the_counts_and_a_running_index(db):
    corpus, from_app = Corpus(), Filters(source="app")
    deleted, edited, kept = corpus.add(3, source="app")
    records, [query] = corpus.workspace.feedback, corpus.near(0)
    assert len(corpus.nearest(query, 9, from_app)) == 3
    connection.check_constraints()

    emit_pre_migrate_signal(0, False, "default", plan=PLAN)
    assert not installed().keys() & TRIGGERS.keys()
    records.filter(pk=deleted).delete()
    records.filter(pk=edited).update(source="web")
    store(corpus.workspace, "Waits")
    connection.check_constraints()
    emit_post_migrate_signal(0, False, "default")

    assert (Space(corpus.deployment).size, counters.waiting(corpus.deployment)) == (2, 1)
    assert sorted(corpus.nearest(query, 9)) == [edited, kept]
    assert corpus.nearest(query, 9, from_app) == [kept]
    assert sorted(words.containing(corpus.workspace.pk, ["text"])) == [edited, kept]


@pytest.mark.postgres
@pytest.mark.django_db
def test_processes_that_share_only_the_database_can_start_at_once():
    together = Barrier(4)

    def drop_triggers():
        try:
            schema.on_pre_migrate("default", plan=PLAN)
        finally:
            connection.close()

    def start(_):
        try:
            together.wait()
            schema.install("default")
        finally:
            connection.close()

    # Each thread has its own connection, whose work is committed.
    with ThreadPoolExecutor(together.parties) as pool:
        pool.submit(drop_triggers).result()
        assert "queue_grew" not in installed()
        list(pool.map(start, range(together.parties)))
    assert installed().items() >= TRIGGERS.items()
