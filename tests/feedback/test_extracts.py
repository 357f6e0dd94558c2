"""The arrays that filters and figures come from agree with the database through any change."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from core.arrays import grouped, union
from feedback import erasure
from feedback.extracts import extract, saving, values
from feedback.extracts.extract import BLOCK_BITS
from feedback.extracts.facts import Facts
from feedback.filters import Filters
from feedback.models import Feedback, SavedBlock, Stamp
from tests.helpers import make_workspace

START = datetime(2026, 1, 1, tzinfo=UTC)
BLOCK = 1 << BLOCK_BITS


def some_fields(chance):
    return {
        "source": chance.choice(["app", "web", ""]),
        "rating": chance.choice([1, 2.5, 5, None]),
        "submitted_at": chance.choice([None, START + timedelta(chance.randrange(9))]),
        "metadata": chance.choice([{}, {"tags": "a;b"}, {"tags": ["b"]}, {"tags": "c"}]),
    }


def put(workspace, chance, ids):
    """Stores records under chosen ids, so that a few span several blocks."""
    Feedback.objects.bulk_create(
        Feedback(pk=pk, workspace=workspace, text="a", **some_fields(chance)) for pk in ids
    )


def check(workspace):
    records, day = workspace.feedback.order_by("id"), START + timedelta(4)
    cases = [
        (Filters(), records),
        (Filters(source="app", rating_max=2.5), records.filter(source="app", rating__lte=2.5)),
        (Filters(since=day, rating_min=2), records.filter(submitted_at__gte=day, rating__gte=2)),
        (Filters(until=day), records.filter(submitted_at__lte=day)),
        (
            Filters(metadata={"tags": "b"}),
            [r for r in records if "b" in r.metadata.get("tags", "")],
        ),
    ]
    for filters, expected in cases:
        assert filters.facts(workspace.pk).records.tolist() == [each.pk for each in expected]
    newest = sorted(records, key=lambda r: (r.submitted_at or START.replace(year=1), r.pk))[::-1]
    assert Facts.of(workspace.pk).newest(5).tolist() == [each.pk for each in newest[:5]]


@pytest.mark.parametrize(("seed", "span"), [(0, 300), (1, 3 * BLOCK), (2, 40 * BLOCK)])
def test_filters_agree_with_sql_through_changes_rollbacks_and_restarts(db, seed, span):
    chance, ours, theirs = random.Random(seed), make_workspace("ours"), make_workspace("theirs")
    unused = iter(chance.sample(range(1, span), 250))
    for _ in range(8):
        for workspace in (ours, theirs):
            put(workspace, chance, [next(unused) for _ in range(12)])
        check(ours)
        ids = list(ours.feedback.values_list("id", flat=True))
        ours.feedback.filter(pk__in=chance.sample(ids, 3)).update(**some_fields(chance))
        ours.feedback.filter(pk__in=chance.sample(ids, 4)).delete()
        with transaction.atomic():
            ours.feedback.update(source="app", rating=1)
            check(ours)
            transaction.set_rollback(True)
        if chance.random() < 0.5:
            saving.save_some()
        if chance.random() < 0.5:
            extract._followers.clear()
        check(ours)
    check(theirs)


def reads_of_records(workspace):
    with CaptureQueriesContext(connection) as queries:
        Facts.of(workspace.pk)
    return [query["sql"] for query in queries if 'FROM "feedback_feedback"' in query["sql"]]


def test_only_a_changed_block_is_read_again_and_a_new_process_reads_none(db):
    put(shop := make_workspace("shop"), random.Random(0), [1, BLOCK, 2 * BLOCK])
    before = Facts.of(shop.pk)
    ratings = before.ratings.copy()
    assert reads_of_records(shop) == []
    shop.feedback.filter(pk=BLOCK).update(rating=77)
    [read] = reads_of_records(shop)
    assert f"BETWEEN {BLOCK} AND {2 * BLOCK - 1}" in read
    assert np.array_equal(before.ratings, ratings, equal_nan=True)
    saving.save_some()
    extract._followers.clear()
    assert (reads_of_records(shop), Facts.of(shop.pk).ratings[1]) == ([], 77)


def test_a_deletion_takes_the_saved_copy_with_it_even_one_that_is_being_made(db, monkeypatch):
    put(shop := make_workspace("shop"), random.Random(0), range(1, 9))
    saving.save_some()
    erasure.erase(shop, [1])
    assert not SavedBlock.objects.exists()
    read = extract.Extract.read_blocks

    def delete_meanwhile(*arguments):
        blocks = read(*arguments)
        erasure.erase(shop, [shop.feedback.first().pk])
        return blocks

    with monkeypatch.context() as patch:
        patch.setattr(extract.Extract, "read_blocks", delete_meanwhile)
        saving.save_some()
    assert not SavedBlock.objects.exists()
    shop.delete()
    saving.save_some()
    saving.tidy()
    assert not Stamp.objects.exists()
    assert not SavedBlock.objects.exists()


SCALARS = st.sampled_from([10, 10.0, "10", "10.0", 1e23, 0, -0.0, 0.5, True, "true", "", None])
ITEMS = st.one_of(SCALARS, st.text("ab; ", max_size=4))


@given(st.lists(st.one_of(ITEMS, st.lists(ITEMS, max_size=3)), max_size=6))
def test_each_value_of_a_breakdown_has_the_records_that_its_filter_finds(db, given_values):
    with transaction.atomic():
        shop = make_workspace("shop")
        Feedback.objects.bulk_create(
            Feedback(workspace=shop, text="a", metadata={"v": value}) for value in given_values
        )
        found = values.commonest(Facts.of(shop.pk), "metadata.v")
        assert found.distinct == len(found.records)
        for text, own in found.records.items():
            filtered = Filters(metadata={"v": text}).facts(shop.pk)
            assert filtered.records.tolist() == own.records.tolist()
        transaction.set_rollback(True)


def test_a_long_text_can_be_filtered_by_but_is_no_value_to_list(db):
    shop, essay = make_workspace("shop"), "word " * 200
    Feedback.objects.bulk_create(
        Feedback(workspace=shop, text="a", metadata={"v": each}) for each in [essay, essay, "short"]
    )
    assert list(values.commonest(Facts.of(shop.pk), "metadata.v", 1).records) == ["short"]
    assert Filters(metadata={"v": essay}).facts(shop.pk).size == 2


def test_nothing_is_kept_of_a_key_whose_rows_are_gone_and_nothing_kept_can_be_changed(db):
    put(shop := make_workspace("shop"), random.Random(0), range(1, 9))
    assert Filters(metadata={"tags": "b"}).facts(shop.pk).size
    shop.feedback.update(metadata={})
    assert not values.OWN_FIELDS.of(shop.pk)._joined
    with pytest.raises(ValueError, match="read-only"):
        Facts.of(shop.pk).ratings.sort()


def test_parts_of_a_workspace_are_counted_as_sets_are(db):
    chance = random.Random(0)
    put(shop := make_workspace("shop"), chance, every := chance.sample(range(1, 200), 60))
    sets = [set(chance.sample(range(200), chance.randrange(150))) for _ in range(12)]
    whole = Facts.of(shop.pk)
    parts = [whole.among(np.array(sorted(each), np.int64)) for each in sets]
    expected = [[len(a & b & set(every)) for b in sets[:3]] for a in sets]
    assert whole.overlaps(parts, parts[:3]).tolist() == expected
    rest = parts[0].without(parts[1].records, np.array([10**6]))
    assert rest.records.tolist() == sorted((sets[0] - sets[1]) & set(every))
    assert parts[0].records[parts[0].places(rest.records)].tolist() == rest.records.tolist()


@given(st.lists(st.lists(st.integers(0, 300))), st.integers(0, 300))
def test_ids_are_joined_and_grouped(lists, count):
    arrays, every = [np.array(each, np.int64) for each in lists], [n for own in lists for n in own]
    assert union(arrays).tolist() == sorted(set(every))
    groups = [each.tolist() for each in grouped(np.array(every, np.int64), count)]
    assert groups == [[p for p, own in enumerate(every) if own == n] for n in range(count)]
