import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from insights.algorithms import brands, communities, continuity, neighbours, phrases, substance
from insights.algorithms.substance import Kind
from search.statements.tone import COMPLAINT


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (Kind.VAGUE, ["Nice app", "बहुत अच्छा", "5 stars!!", "@nomzo worst", "It is now Monday"]),
        (Kind.VAGUE, ["Hello team.", "Call me on +91 98200 12345 or priya@example.com"]),
        (Kind.NON_ANSWER, ["Don't know", "N/A", "Nothing comes to mind", "??", "not really"]),
        (Kind.SPECIFIC, ["slow app", "does not work", "not on time", "no order", "Too many days"]),
    ],
)
def test_words_tell_what_has_no_subject(kind, texts):
    assert [substance.by_words(text) for text in texts] == [kind] * len(texts)


def test_a_brand_is_told_from_a_capitalised_subject():
    texts = ["the food from nomzo was cold", "my PIN is wrong on Android", "it was Acme and the TV"]
    texts += ["Die Lieferung war spät"]
    assert brands.find(texts * 6, range(24)) == {"nomzo", "acme"}
    texts = ["shame on you Zippy", "Love zippy", "the Zippy rider was rude", "so rude"]
    assert brands.find(texts * 6, range(24)) == {"zippy"}


def label(*texts):
    def read(phrases_):
        return [phrases.Reading(np.ones(1, "f4"), [1, 0, 0, 0])] * len(phrases_)

    return phrases.labels([phrases.Group(texts, np.ones(1, "f4"), COMPLAINT)], read, {"nomzo"})[0]


def test_a_label_is_a_trimmed_clause_with_whole_words_and_nothing_personal():
    assert label("भुगतान विफल हो गया", "भुगतान विफल रहा")[0].startswith("भुगतान विफल")
    assert "Support got back" not in label(*["To this day nobody from support got back to us"] * 3)
    found = label(
        "but THE DRIVER WAS RUDE again!",
        "Driver Okonkwo was rude",
        "the driver Mark was rude",
        "rude driver called Mark",
        "Nomzo driver rude, call 0207 946 0958 or jo@example.com",
    )
    assert found[0] == "Driver was rude"
    assert not {"okonkwo", "mark", "nomzo", "0207", "jo"} & set(" ".join(found).lower().split())


def blobs(seed, groups, size=20):
    chance, truth = np.random.default_rng(seed), np.repeat(np.arange(groups), size)
    points = 4 * chance.standard_normal((groups, 384))[truth]
    return truth, neighbours.centred((points + chance.normal(0, 3, points.shape)).astype("f4"), 0)


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_separate_groups_are_never_mixed_and_twins_are_joined(seed, groups):
    truth, vectors = blobs(seed, groups)
    found = communities.find(vectors, 50, 0 * truth)
    assert len(set(zip(truth, found, strict=True))) == len(set(found)) == groups
    twins, no_words = 2 * truth + np.arange(len(truth)) % 2, sparse.csr_matrix((len(truth), 1))
    assert (communities.without_twins(vectors, no_words, twins) == truth).all()
    strays = np.where(np.arange(len(truth)) == 0, 1, truth)
    assert np.flatnonzero(~communities.core(vectors, strays, np.arange(len(truth)))) == [0]


def test_many_texts_are_grouped_by_their_graph_and_a_group_is_cut_at_its_seam():
    truth, vectors = blobs(0, 30, 50)
    found = communities.find(vectors, 30, 0 * truth)
    assert len(set(zip(truth, found, strict=True))) == len(set(found)) == 30
    assert (communities.halves(vectors[:80]) == (truth[:80] == 1)).all()


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1),
    st.sets(st.integers(1, 5)),
)
def test_a_kept_theme_takes_only_groups_mostly_of_kept_ones_and_ids_go_on(pairs, kept):
    earlier, found = np.array(pairs).T
    is_taken = np.isin(continuity.carried_over(earlier, found, kept), list(kept))
    for group in set(found):
        is_mostly_kept = np.isin(earlier[found == group], list(kept)).mean() >= 0.5
        assert set(is_taken[found == group]) == {is_mostly_kept}
    assert (continuity.carried_over(found + 1, 5 - found, kept) == found + 1).all()
