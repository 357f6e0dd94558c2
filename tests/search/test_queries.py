"""Queries as people type them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.query import negations, parser
from search.statements import corrections
from search.statements.tone import Tone
from tests.helpers import FIVE, add, embed, make_workspace, run_import, search, store, texts

INPUTS = Path(__file__).parent.parent / "feedback/inputs"


@pytest.fixture
def find(workspace):
    def importing(name):
        run_import(workspace, (INPUTS / f"search-{name}.csv").read_bytes())
        embed()
        return lambda *query, **options: [
            result.record.external_id for result in search(workspace, *query, **options).results
        ]

    return importing


@pytest.mark.parametrize(
    ("text", "subject", "tone"),
    [
        ("how many complain about cold food?", "cold food", "complaint"),
        ("How many customers are complaining about the app?", "app", "complaint"),
        ("are there any complaints about delivery", "delivery", "complaint"),
        ("delivery complaints", "delivery", "complaint"),
        ("What do people say about the battery?", "battery", None),
        ("what do guests love about breakfast", "breakfast", "praise"),
        ("do customers like the new design?", "new design", None),
        ("who mentions parking", "parking", None),
        ("show me reviews about refunds", "refunds", None),
        ("how many people ask for dark mode?", "dark mode", "request"),
        ("people complaining about the wifi", "wifi", "complaint"),
        ("reviews that mention parking", "parking", None),
        ("customers asking for dark mode", "dark mode", "request"),
        ("they love to overcharge", "they love to overcharge", None),
        ("customers want a refund", "customers want a refund", None),
        ("guests talking loudly at night", "guests talking loudly at night", None),
        ("dismissive about complaints", "dismissive about complaints", None),
        ("no complaints", "no complaints", None),
        ("complaints procedure", "complaints procedure", None),
        ("customer service", "customer service", None),
        ("they have not refunded me", "they have not refunded me", None),
        ("requests for refund ignored", "requests for refund ignored", None),
        ("how many days does delivery take?", "how many days does delivery take?", None),
    ],
)
def test_a_question_is_reduced_to_its_subject(text, subject, tone):
    query = parser.parse(text)
    assert (query.subject, query.tone, query.is_only_a_tone) == (subject, tone, False)


@pytest.mark.parametrize(
    ("text", "subject", "left_out"),
    [
        ('late -courier -"next day"', "late", ["courier", "next day"]),
        ("late delivery, but not the courier", "late delivery", ["the courier"]),
        ("charged but not delivered", "charged but not delivered", []),
        ("tasty but not hot", "tasty but not hot", []),
        ("pretty but not comfortable", "pretty but not comfortable", []),
        ("check-in at -5 degrees - awful", "check-in at -5 degrees - awful", []),
        ('the 15" screen', 'the 15" screen', []),
        ("-courier", "-courier", []),
    ],
)
def test_only_what_is_meant_as_an_operator_is_one(text, subject, left_out):
    query = parser.parse(text)
    assert (query.subject, query.left_out) == (subject, left_out)


WORDS = [*'"“”-? ', " but not ", "complaints", " about ", "how many ", "people ", "late", "退款"]


@given(st.lists(st.sampled_from(WORDS)).map("".join).filter(str.strip))
def test_something_is_always_left_to_search_for(text):
    assert parser.parse(text).subject.strip()


def test_a_question_gives_what_its_subject_gives(reviews):
    for question, subject in [
        ("how many customers complain about slow delivery?", "slow delivery"),
        ("What do people say about the app?", "app"),
    ]:
        asked, plain = (search(reviews, text, top_k=1000) for text in [question, subject])
        assert asked.count > 10
        assert asked.results == plain.results


@pytest.mark.parametrize("mode", ["hybrid", "semantic", "keyword"])
def test_operators(find, mode):
    found = find("operators")
    assert found('"gift card"', mode) == found("“gift card”", mode) == ["p1"]
    for query in ["late delivery -courier", "late delivery but not courier"]:
        assert (found(query, mode)[0], "p4" in found(query, mode)) == ("p5", False)
    assert "p4" in found("late delivery -courier", mode, as_typed=True)


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_ids_and_numbers(find, mode):
    found = find("numbers")
    assert found("48213", mode) == found("ticket 48213", mode) == ["48213"]
    assert found("9400111899223197428491", mode) == found("402-7719354-0081129", mode) == []
    assert found("02079460018", mode) == found("020 7946 0018", mode) == ["48216"]
    assert found("INV000734", mode) == found("inv-000734", mode) == ["48217"]
    assert found("40277193540081127", mode) == ["48214"]
    assert found("order 40277193540081127", mode)[0] == "48214"


def test_a_number_is_found_whole_or_not_at_all(workspace):
    price, phone, *_ = said = ["Paid 129999 and then 1299", "Ring 98765 43210", "1 came at 10:00"]
    table = "\n".join(
        ",".join(str(1000 + (8 * n + m) * 7 % 9000) for m in range(8)) for n in range(2400)
    )
    add(workspace, *said, "Room 555", "They kept my £10")
    store(make_workspace("other"), table)
    for query in ["1,29,999", "$1,299.00"]:
        assert texts(search(workspace, query)) == [price]
    assert texts(search(workspace, "£10")) == ["They kept my £10"]
    assert texts(search(workspace, "+91 98765 43210")) == [phone]
    assert search(workspace, "98765 43211").count == search(workspace, "555 0123").count == 0


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_unspaced_scripts(find, mode):
    found = find("unspaced")
    for query, record in {"退款": "zh1", "A77413": "zh3", "ログイン": "ja1", "返金": "ja2"}.items():
        assert found(query, mode)[: 1 if mode == "hybrid" else None] == [record]
    assert found("快递太慢", mode)[0] == "zh2"


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_emoji(find, mode):
    found = find("emoji")
    assert sorted(found("❤️", mode)) == ["e2", "e3"]
    assert found("courier 😡", mode)[0] == "e5"


def test_negation_is_neither_folded_nor_found_by_its_opposite(find, workspace):
    found = find("negation")
    assert {"n3", "n4"} <= set(found("sync problem", tone="any", collapse=True))
    assert {"n1", "n2"} <= set(found("recommend", tone="any", collapse=True))
    refunds = found("refund not received")
    assert (refunds[0], "n5" in refunds) == ("n6", False)
    add(workspace, "The update has not fixed the sync problem!!")
    answer = search(workspace, "sync problem", tone="any", collapse=True)
    assert sorted(result.duplicates for result in answer.results[:2]) == [0, 1]


@pytest.mark.parametrize(
    ("word", "tone", "count"),
    [
        ("did", Tone.COMPLAINT, 1),
        ("did", Tone.PRAISE, 2),
        ("didnt", Tone.COMPLAINT, 2),
        ("DİDNT", Tone.COMPLAINT, 2),
    ],
)
def test_either_a_negation_or_a_tone_keeps_a_near_duplicate_apart(workspace, word, tone, count):
    text = "The refund for the broken kettle that I sent back {} come in the end"
    first, second = add(workspace, text.format("did"), text.format(word) + "!", *FIVE)[:2]
    corrections.correct(first, 0, Tone.COMPLAINT)
    corrections.correct(second, 0, tone)
    assert search(workspace, '"kettle"', tone="any", collapse=True).count == count


def test_a_records_negations_follow_its_edits(api, workspace):
    records = store(workspace, {"text": "NOT fixed, and it Won’t be"}, {"text": "A knot"})
    listed = np.array([record.pk for record in records])
    assert negations.counts(workspace.pk, listed).tolist() == [2, 0]
    api.patch(f"/api/v1/feedback/{records[1].pk}/", {"text": "No knot"}, format="json")
    assert negations.counts(workspace.pk, listed).tolist() == [2, 1]


def test_a_misspelling_is_corrected_visibly_and_reversibly(api, log_in, workspace):
    add(make_workspace("other"), "The sprocket was bent")
    add(workspace, "The delivery was slow", "Okonkwo was kind", *FIVE)

    def asked(q, **options):
        answer = api.get("/api/v1/search/", {"q": q} | options).json()
        return answer["subject"], answer["corrections"]

    assert asked("slow delivary") == ("slow delivery", {"delivary": "delivery"})
    assert search(workspace, "slow delivary").results == search(workspace, "slow delivery").results
    assert asked("slow delivary", as_typed=True) == ("slow delivary", {})
    for unchanged in ["sprockit", "shift", "okonkwo", "met Parcell today"]:
        assert asked(unchanged) == (unchanged, {})
    assert asked('"slow delivary"')[1] == {}
    page = log_in("viewer").get("/w/shop/search/", {"q": "slow delivary"}).text
    assert "Spelling corrected" in page
    assert "as_typed=true" in page


def test_a_whole_text_of_several_statements_finds_itself(workspace, five):
    [record] = add(workspace, "Lovely pan. The lid is loose, but I do not mind. Quick delivery.")
    [result] = search(workspace, record.text, min_similarity=0.999).results
    assert (result.record, result.span) == (record, (0, len(record.text)))
    assert texts(search(workspace, record.text))[0] == record.text
