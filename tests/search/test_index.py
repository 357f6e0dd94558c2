"""Holds the index to exact search, on whichever database is in use."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from feedback.filters import Filters
from search.embed import backlog
from search.encoders.encoder import unit
from search.index import codes, counters, followers, quantized_index, words
from search.index.spaces import Space
from tests.helpers import FIVE, add, make_workspace, search, store, texts
from tests.search.corpus import Corpus

READS_ALL = " AND id > 0\n"


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 5]), st.integers(1, 40))
@pytest.mark.slow
def test_a_space_answers_as_exact_search_does_through_any_changes(
    db, monkeypatch, seed, crowding, limit
):
    monkeypatch.setattr(quantized_index, "UNSORTED", 50)
    monkeypatch.setattr(quantized_index, "DECODED", 7)
    corpus, kept = Corpus(seed, crowding=crowding), Filters(source="app")
    chance, [query], from_app = corpus.chance, corpus.near(0), set()
    repeated = corpus.near(0, 2)
    for _ in range(3):
        from_app |= set(corpus.add(40, 3, source="app"))
        corpus.add(20, 3)
        corpus.add(10, repeating=repeated)
        corpus.nearest(query, 1, kept)
        alive = list(corpus.vectors)
        corpus.remove(chance.choice(alive, int(len(alive) * chance.random() * 0.9), False).tolist())
        moved = chance.choice(alive, 10).tolist()
        corpus.workspace.feedback.filter(pk__in=moved[:5]).update(source="app")
        corpus.workspace.feedback.filter(pk__in=moved[5:]).update(source="web")
        from_app = (from_app | set(moved[:5])) - set(moved[5:])

    exact, scores, error = corpus.exact(query, from_app), corpus.scores(query), codes.error(48)
    found = [exact[record] for record in corpus.nearest(query, limit, kept)]
    assert found == pytest.approx(list(exact.values())[:limit], abs=error)
    rows = scores.rows_at_least(-1)
    records = scores.statements.records[rows].tolist()
    assert len(rows) == Space(corpus.deployment).size == sum(map(len, corpus.vectors.values()))
    assert corpus.scores(query).cosines(rows[:3]).tolist() == scores.cosines(rows[:3]).tolist()
    true = [cosine for pk in dict.fromkeys(records) for cosine in corpus.vectors[pk] @ query]
    assert scores.cosines(rows) == pytest.approx(true, abs=error)
    means = [unit(corpus.vectors[pk].sum(axis=0)) @ query for pk in records]
    siblings = quantized_index.Siblings(scores.statements, rows)
    assert scores.record_cosines(siblings) == pytest.approx(means, abs=2 * error)
    listed, rotated = scores.contents.record_vectors(rows)
    assert listed.tolist() == sorted(corpus.vectors)
    wholes = np.array([unit(corpus.vectors[pk].sum(axis=0)) for pk in listed.tolist()])
    assert np.abs(rotated @ rotated.T - wholes @ wholes.T).max() < 2 * error
    distinct = {vector.tobytes() for own in corpus.vectors.values() for vector in own}
    assert np.count_nonzero(scores.contents.distinct.uses) == len(distinct)
    assert not scores.contents.distinct.codes[scores.contents.distinct.uses == 0].any()


@pytest.fixture
def large(db, monkeypatch):
    """Large enough to be saved, and to be read in several chunks, with those limits lowered."""
    monkeypatch.setattr(followers, "SAVED_FROM", 1_000)
    monkeypatch.setattr(followers, "CHUNK", 700)
    corpus = Corpus(crowding=1)
    corpus.groups = {
        "half": corpus.add(1_000, 2, source="half"),
        "far": corpus.add(600, topic=19, source="far"),
        "rare": corpus.add(7, topic=19, source="rare"),
    }
    corpus.add(500, 2)
    Space(corpus.deployment).maintain()
    return corpus


def recall(corpus, source=None, queries=30):
    """A record that is as near as the true tenth, but for rounding, counts as found."""
    found = []
    for topic in range(queries):
        [query] = corpus.near(topic % 19)
        exact = corpus.exact(query, corpus.groups.get(source))
        best = list(exact.values())[:10]
        hits = corpus.nearest(query, 10, Filters(source=source))
        assert len(hits) == len(best)
        found += [exact[record] >= best[-1] - codes.error(corpus.dimension) for record in hits]
    return np.mean(found)


@pytest.mark.slow
def test_no_filter_empties_a_search(large):
    for source in [None, "half", "far", "rare"]:
        assert recall(large, source) == 1, source


@pytest.mark.slow
def test_a_change_to_a_large_space_shows_at_once_and_rebuilds_nothing(large):
    recall(large, queries=1)
    with CaptureQueriesContext(connection) as queries:
        [new] = large.add(1, topic=3, source="half")
        [query] = large.vectors[new]
        assert large.nearest(query, 1) == large.nearest(query, 1, Filters(source="half")) == [new]
        large.remove([new])
        assert new not in large.nearest(query, 10)
    assert not [q for q in queries if READS_ALL in q["sql"]]


def test_wide_vectors_work_side_by_side(workspace):
    for dimension in [384, 3_072, 4_096]:
        corpus = Corpus(dimension=dimension)
        corpus.groups = {}
        corpus.add(120)
        assert recall(corpus, queries=3) == 1


def test_heavy_repeats_are_indexed_once_and_crowd_nothing_out(workspace):
    wanted = [
        "No complaints at all",
        "I have no complaints about the shop",
        "Nothing to complain about",
    ]
    add(workspace, *wanted, *FIVE)
    before = texts(search(workspace, "no complaints", top_k=3))
    add(workspace, *["No comment"] * 3_000, *["Good. Thanks."] * 1_000)
    assert sorted(before) == sorted(wanted)
    assert texts(search(workspace, "no complaints", top_k=3)) == before
    assert search(workspace, "no comment", mode="keyword").count == 3_000
    space = Space(workspace.deployments.get())
    assert (space.size, len(space.contents.distinct.keys)) == (5_008, 11)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.slow
def test_a_saved_index_is_used_if_it_is_sound_and_otherwise_made_again(large):
    path = followers.follower_for(large.deployment).path
    other = Corpus(seed=1)
    other.add(1_100)
    Space(other.deployment).maintain()
    harms = {
        "none": lambda path: None,
        "deleted": lambda path: path.unlink(),
        "cut short": lambda path: path.write_bytes(path.read_bytes()[:-999]),
        "one bit": flip_a_bit,
        "another's": lambda path: path.write_bytes(
            path.with_stem(str(other.deployment.pk)).read_bytes()
        ),
    }
    for name, harm in harms.items():
        harm(path)
        followers._followers.clear()
        large.remove(list(large.vectors)[:50])
        large.add(20)
        with CaptureQueriesContext(connection) as queries:
            assert recall(large, queries=5) == 1, name
        assert any(READS_ALL in q["sql"] for q in queries) == (name != "none")
        assert sorted(large.nearest(large.near(0)[0], 10**6)) == sorted(large.vectors)
        followers.rewrite_files()
        Space(large.deployment).maintain()
        assert path.exists()


def test_an_index_that_missed_a_trimmed_log_starts_over(db, monkeypatch):
    monkeypatch.setattr(counters, "REMOVALS_KEPT", 1)
    corpus, kept = Corpus(), Filters(source="app")
    records, [query] = corpus.add(9, source="app"), corpus.near(0)
    corpus.nearest(query, 1, kept)
    corpus.remove(records[:3])
    corpus.workspace.feedback.filter(pk__in=records[3:6]).update(source="web")
    followers.tidy()
    assert sorted(corpus.nearest(query, 9, kept)) == records[6:]


def test_the_kept_counts_follow_the_queue(db):
    corpus = Corpus()
    records = store(corpus.workspace, "a", "b", "c", "d")
    corpus.deployment.queue.filter(feedback=records[0]).update(error="No.")
    records[1].delete()
    assert backlog.pending(corpus.workspace, corpus.deployment) == 2
    backlog.embed_again(corpus.deployment, corpus.workspace.feedback.filter(pending__error="No."))
    assert backlog.pending(corpus.workspace, corpus.deployment) == 3


@pytest.mark.parametrize(
    ("text", "query", "is_found"),
    [
        ("The parcels arrived", "parcel arriving", True),
        ("A naïve café", "naive cafe", True),
        ("Write to jo@example.com now", "example.com", True),
        ("Order A-77413", "a-77413", True),
        ("77413 is a code", "a-77413", False),
        ("it's late", "IT’S", True),
        ("word " * 17_000 + "very last", "very last", True),
        ("Große Straße", "strasse", True),
        ("Wysyłka z Łodzi", "wysylka", True),
        ("ＬＡＴＥ parcel", "late", True),
        ("terrible😡service", "terrible", True),
        ("Acme™ kettle", "acme", True),
        ("All fine 👍🏽", "👍", True),
        ("申请退款已经两个星期了", "退款", True),
        ("退回货款", "退款", False),
        ("アプリのログイン画面", "ログイン", True),
        ("환불이 너무 늦어요", "환불", True),
        ("การจัดส่งช้ามาก", "จัดส่ง", True),
        ("Call 020 7946 0018 2 times", "02079460018", True),
        ("Call 02079460018", "020 7946 0018", True),
        ("Order A77413", "A-77413", True),
        ("Paid 1,299 for it", "1299", True),
        ("Paid 12.50 for it", "1250", False),
        ("x" * 5_000, "x", False),
        ("'a' & !b", "' & !", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_both_databases_find_the_same_words(workspace, text, query, is_found):
    store(workspace, text)
    assert len(words.containing(workspace.pk, [query])) == is_found


def test_the_rarer_word_ranks_first_whatever_other_workspaces_hold(workspace):
    add(make_workspace("other"), *["zipper"] * 50)
    add(workspace, "late zipper", "the zipper", *["very late"] * 9, *["other"] * 20)
    found = texts(search(workspace, "late zipper", mode="keyword"))
    assert found[:3] == ["late zipper", "the zipper", "very late"]


def test_a_record_that_is_embedded_again_while_it_is_read_keeps_to_its_own_rows(db, monkeypatch):
    corpus, fetch = Corpus(), followers.fetch
    *others, last = corpus.add(3, repeating=corpus.near(0, 2))
    pending = [corpus.deployment.embeddings().filter(feedback=last).order_by("part")]

    def replace_meanwhile(*arguments):
        rows = fetch(*arguments)
        if pending:
            copies = list(own := pending.pop())
            own.delete()
            for each in copies:
                each.pk = None
                each.save()
        return rows

    monkeypatch.setattr(followers, "fetch", replace_meanwhile)
    corpus.nearest(corpus.near(0)[0], 1)
    corpus.remove(others)
    statements = Space(corpus.deployment).contents.statements
    assert (statements.parts.tolist(), statements.sizes.tolist()) == ([0, 1], [2, 2])


def test_scans_lose_no_references_to_none():
    """Python 3.11 aborts when the last one goes, which a busy server would reach in minutes."""
    vectors = unit(np.random.default_rng(0).standard_normal((5, 16), np.float32))
    stored = codes.encode(vectors)
    gc.collect()
    before = sys.getrefcount(None)
    for _ in range(1_000):
        codes.cosines(vectors[0], *stored)
    assert sys.getrefcount(None) > before - 500


def test_loading_one_space_holds_up_no_other(monkeypatch):
    both = threading.Barrier(2, timeout=5)
    follower = SimpleNamespace(current=lambda turnover: both.wait())
    monkeypatch.setattr(followers, "follower_for", lambda deployment: follower)
    spaces = [Space(None, counts=(1, 0)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda each: each.contents, spaces)) == {0, 1}
