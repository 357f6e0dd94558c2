"""Holds the index of whichever database is in use to exact search. The vectors are synthetic."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from feedback import editing
from feedback.filters import Filters
from search import backlog, claims, embedding
from search.encoders.encoder import unit
from search.index import scan, spaces, words
from search.index.postgres import graphs
from search.index.sqlite import following, logs
from search.models import Deployment, ModelVersion
from tests.helpers import make_workspace, store
from workspaces.models import Workspace

READS_ALL = " AND id > 0 ORDER BY id"


class Corpus:
    """Clustered vectors, stored by the code that stores real ones."""

    def __init__(self, seed=0, dimension=48, crowding=0, workspace=None):
        self.chance, self.vectors, self.dimension = np.random.default_rng(seed), {}, dimension
        self.topics = self.chance.standard_normal((20, dimension))
        self.topics += crowding * self.chance.standard_normal(dimension)
        self.workspace = workspace or make_workspace(f"w{Workspace.objects.count()}")
        version = ModelVersion.objects.create(name="made", dimension=dimension, token_limit=8)
        self.deployment = Deployment.objects.create(workspace=self.workspace, version=version)

    def near(self, topic, count=1):
        noise = self.chance.standard_normal((count, self.dimension))
        return unit((self.topics[topic] + noise).astype("f4"))

    def add(self, count, most_parts=1, topic=None, **fields):
        texts = [f"text {self.chance.integers(2**60)}" for _ in range(count)]
        records = store(self.workspace, *({"text": text} | fields for text in texts))
        with claims.batch(self.deployment, count, 10**9) as items:
            encoded = {}
            for item in items:
                own = self.chance.integers(19) if topic is None else topic
                parts = self.near(own, self.chance.integers(1, most_parts + 1))
                self.vectors[item.feedback_id] = parts
                encoded[item.text_hash] = [embedding.Part(0, 1, p.tobytes(), 1) for p in parts]
            embedding._store(self.deployment, items, encoded)
        return [record.pk for record in records]

    def remove(self, records):
        editing.erase(self.workspace, records)
        for record in records:
            del self.vectors[record]

    def exact(self, query, records=None):
        wanted = self.vectors.keys() if records is None else self.vectors.keys() & set(records)
        scores = {record: float((self.vectors[record] @ query).max()) for record in wanted}
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))

    def scan(self, query):
        return spaces.of(self.deployment).scan(query)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 5]), st.integers(1, 40))
def test_a_small_space_answers_as_exact_search_does_through_any_changes(db, seed, crowding, limit):
    corpus, kept = Corpus(seed, crowding=crowding), Filters(source="app")
    chance, [query], from_app = corpus.chance, corpus.near(0), set()
    for _ in range(3):
        from_app |= set(corpus.add(40, 3, source="app"))
        corpus.add(20, 3)
        corpus.scan(query).filtered(kept).top(1)
        alive = list(corpus.vectors)
        corpus.remove(chance.choice(alive, int(len(alive) * chance.random() * 0.9), False).tolist())
        moved = chance.choice(alive, 10).tolist()
        corpus.workspace.feedback.filter(pk__in=moved[:5]).update(source="app")
        corpus.workspace.feedback.filter(pk__in=moved[5:]).update(source="web")
        from_app = (from_app | set(moved[:5])) - set(moved[5:])

    only, but = chance.choice(alive, 100), chance.choice(alive, 5)
    exact = corpus.exact(query, (from_app & set(only)) - set(but))
    scores = corpus.scan(query).filtered(kept).among(only).without(but)
    hits, best = scores.top(limit), pytest.approx(list(exact.values())[:limit], abs=5e-4)
    assert [hit.similarity for hit in hits] == best
    assert [exact[hit.record] for hit in hits] == best
    floor = float(np.mean(list(exact.values()) or [0]))
    passing = scores.at_least(floor)
    sure, possible = ({r for r in exact if exact[r] >= floor + gap} for gap in [5e-4, -5e-4])
    assert sure <= set(passing.records()) <= possible
    assert passing.count() == (len(passing.records()), False)
    assert spaces.of(corpus.deployment).size == sum(map(len, corpus.vectors.values()))


@pytest.fixture
def large(db, monkeypatch):
    """Large enough for the approximate methods, once their limit has been lowered."""
    monkeypatch.setattr(scan, "EXACT", 1_000)
    monkeypatch.setattr(following, "SAVED_FROM", 1_000)
    corpus = Corpus(crowding=1)
    corpus.groups = {
        "half": corpus.add(2_000, 2, source="half"),
        "far": corpus.add(1_200, topic=19, source="far"),
        "rare": corpus.add(7, topic=19, source="rare"),
    }
    corpus.add(1_000, 2)
    spaces.of(corpus.deployment).maintain()
    return corpus


def recall(corpus, source=None, queries=30):
    found = []
    for topic in range(queries):
        [query] = corpus.near(topic % 19)
        exact = list(corpus.exact(query, corpus.groups.get(source)))[:10]
        hits = corpus.scan(query).filtered(Filters(source=source)).top(10)
        assert len(hits) == len(exact)
        found += [hit.record in exact for hit in hits]
    return np.mean(found)


def test_a_large_space_keeps_its_recall_and_its_counts_under_any_filter(large):
    for source in [None, "half", "far", "rare"]:
        assert recall(large, source) >= 0.99, source
    [query] = large.near(0)
    exact = list(large.exact(query).items())
    for matches in [100, 3_000]:
        floor = (exact[matches - 1][1] + exact[matches][1]) / 2
        close = large.scan(query).at_least(floor)
        assert close.count() == (pytest.approx(matches, rel=0.35), True)
        assert len(close.top(10**6)) == pytest.approx(matches, abs=3)


def test_a_change_to_a_large_space_shows_at_once_and_rebuilds_nothing(large):
    recall(large, queries=1)
    with CaptureQueriesContext(connection) as queries:
        [new] = large.add(1, topic=3, source="half")
        [query] = large.vectors[new]
        assert large.scan(query).top(1)[0].record == new
        assert large.scan(query).filtered(Filters(source="half")).top(1)[0].record == new
        large.remove([new])
        assert new not in [hit.record for hit in large.scan(query).top(10)]
    assert not [q for q in queries if "INDEX" in q["sql"] or READS_ALL in q["sql"]]


def test_widths_beyond_pgvectors_limits_work_side_by_side(workspace, monkeypatch):
    monkeypatch.setattr(scan, "EXACT", 50)
    for dimension in [384, 3_072, 4_096]:
        corpus = Corpus(dimension=dimension)
        corpus.groups = {}
        corpus.add(120)
        spaces.of(corpus.deployment).maintain()
        assert recall(corpus, queries=3) >= 0.9


@pytest.mark.postgres
def test_a_graph_is_used_and_goes_with_its_model(large):
    with CaptureQueriesContext(connection) as queries:
        recall(large, "half", queries=1)
    [walk] = [q["sql"] for q in queries if "ef_search" in q["sql"]]
    settings, _, select = walk.rpartition(";")
    with connection.cursor() as cursor:
        cursor.execute(settings)
        assert graphs.PREFIX in str(cursor.execute(f"EXPLAIN {select}").fetchall())
    large.deployment.delete()
    connection.check_constraints()
    spaces.tidy()
    assert not graphs._existing()


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.sqlite
def test_a_saved_index_is_used_if_it_is_sound_and_otherwise_made_again(large):
    path = following.of(large.deployment).path
    other = Corpus(seed=1)
    other.add(1_100)
    spaces.of(other.deployment).maintain()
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
        following._followers.clear()
        large.remove(list(large.vectors)[:50])
        large.add(20)
        with CaptureQueriesContext(connection) as queries:
            assert recall(large, queries=5) >= 0.98, name
        assert any(READS_ALL in q["sql"] for q in queries) == (name != "none")
        assert large.scan(large.near(0)[0]).count().records == len(large.vectors)
        following.save_again()
        spaces.of(large.deployment).maintain()
        assert path.exists()


@pytest.mark.sqlite
def test_an_index_that_missed_a_trimmed_log_starts_over(db, monkeypatch):
    monkeypatch.setattr(logs, "KEPT", 1)
    corpus, kept = Corpus(), Filters(source="app")
    records, [query] = corpus.add(9, source="app"), corpus.near(0)
    corpus.scan(query).filtered(kept).top(1)
    corpus.remove(records[:3])
    corpus.workspace.feedback.filter(pk__in=records[3:6]).update(source="web")
    spaces.tidy()
    assert sorted(corpus.scan(query).filtered(kept).records()) == records[6:]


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
        ("x" * 5_000, "x", False),
        ("'a' & !b", "' & !", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_both_databases_find_the_same_words(workspace, text, query, is_found):
    store(workspace, text)
    assert len(words.containing(workspace.pk, [query])) == is_found
    assert words.counts(workspace.pk, [query]) == {query: is_found}


def test_the_rarer_word_ranks_first(workspace):
    records = store(workspace, "late zipper", "the zipper", *["very late"] * 9, *["other"] * 20)
    found = words.containing(workspace.pk, ["late", "zipper"], best_first=True)
    assert found[:2].tolist() == [record.pk for record in records[:2]]
