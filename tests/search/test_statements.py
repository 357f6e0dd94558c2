"""Splitting, tone, and an editor's corrections."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from search.encoders import catalogue
from search.registry import deployments
from search.statements import corrections, hinglish, splitter
from tests.helpers import (
    E5,
    FIVE,
    add,
    deploy,
    learn_tones,
    listed,
    make_workspace,
    search,
    texts,
)

MIXED = "The pan is lovely, but the delivery took three weeks. Please add a gift wrap option."
REVIEWS = [
    MIXED,
    "Delivery was really fast.",
    "Super quick delivery, thank you!",
    "The delivery was painfully slow.",
    "The battery lasts for days.",
    "The battery dies within an hour.",
    "The staff were friendly and helpful.",
    "The staff were rude to me.",
    "I wish the app had a dark mode.",
]


def split(text):
    return [text[start:end] for start, end in splitter.split(text)]


def tones(api, record):
    return [each["tone"] for each in listed(api, f"feedback/{record.pk}/statements/")]


@pytest.mark.parametrize(
    "statements",
    [
        ["Tasty", "but it came cold", "and nobody answered the phone"],
        ["Mr. J. Smith was rude.", "Room no. 5 cost $4.50!", "Why?"],
        ["the app keeps crashing", "I cannot pay", "support never replies"],
        ["Nothing but trouble, sadly"],
        ["Red, green and blue mugs"],
        ["See example.com/a?b=1 for more. 😡😡"],
        ["खाना अच्छा था", "लेकिन डिलीवरी देर से हुई।", "पैसे वापस चाहिए।"],
        ["khana accha tha", "lekin late aaya"],
        ["快递太慢了", "但是包装很好。", "客服也不错"],
        ["商品は良いですが", "配送が遅いです。", "残念"],
        ["อาหารอร่อย", "แต่ส่งช้า"],
    ],
    ids=lambda statements: statements[0],
)
def test_a_text_is_split_into_the_points_that_it_makes(statements):
    text = ""
    for each in statements:
        is_ended = not text or text[-1] in ".!?।。"
        is_unspaced = regex.match(r"\p{Han}|\p{Thai}", each)
        text += ("" if is_ended or "\u0e00" < each < "\u0e7f" else "、" if is_unspaced else ",") + (
            "" if is_unspaced or not text else " "
        )
        text += each
    assert split(text) == statements


def test_lines_are_statements_unless_a_mail_program_wrapped_them():
    wrapped = "I ordered the large casserole dish on the third of March and am\nstill waiting"
    assert split(f"{wrapped}\n\nslow site\n- rude staff") == [wrapped, "slow site", "rude staff"]
    assert split("late.The box was wet...very wet") == ["late.", "The box was wet...", "very wet"]


PIECES = st.sampled_from([*".,!?\n-。，।", " but ", " and I ", "word ", "好", "3", "😡", "Mr. "])


@given(st.lists(PIECES | st.text(max_size=5), max_size=120).map("".join))
def test_statements_are_short_and_in_order_and_lose_no_word(text):
    spans = splitter.split(text)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert all(start < end for start, end in spans)
    assert bool(spans) == bool(text.strip())
    assert regex.findall(r"\w", "".join(split(text))) == regex.findall(r"\w", text)
    assert all(len(splitter.WORD.findall(each)) <= splitter.LONGEST + 1 for each in split(text))


@pytest.mark.parametrize("model", [None, E5, catalogue.MULTILINGUAL])
def test_a_query_finds_its_own_side(api, workspace, settings, model):
    settings.FIRST_MODEL = model or ""
    add(workspace, *REVIEWS, *FIVE)

    def found(q, **options):
        answer = api.get("/api/v1/search/", {"q": q} | options).json()
        assert answer["tone"] == "any" or {r["tone"] for r in answer["results"]} == {answer["tone"]}
        return answer["tone"], [result["passage"] for result in answer["results"]]

    tone, slow = found("slow delivery")
    assert (tone, slow[0]) == ("complaint", "The delivery was painfully slow.")
    assert model or "but the delivery took three weeks." in slow
    assert not {REVIEWS[1], REVIEWS[2]} & set(slow)
    assert set(found("slow delivery", tone="praise", min_similarity=0)[1][:2]) == {
        REVIEWS[1],
        REVIEWS[2],
    }
    tone, friendly = found("friendly staff")
    assert (tone, friendly[0], REVIEWS[7] in friendly) == ("praise", REVIEWS[6], False)
    tone, battery = found("battery")
    assert (tone, set(battery[:2])) == ("any", {REVIEWS[4], REVIEWS[5]})
    tone, wishes = found("feature requests")
    assert (tone, set(wishes)) == ("request", {REVIEWS[8], "Please add a gift wrap option."})


def test_hindi_is_read_by_the_multilingual_model(api, workspace, settings):
    settings.FIRST_MODEL = catalogue.MULTILINGUAL
    [record] = add(workspace, "खाना बहुत स्वादिष्ट था लेकिन डिलीवरी बहुत देर से हुई।")
    assert tones(api, record) == ["praise", "complaint"]


def test_a_hosted_model_gets_tones_without_being_sent_the_examples(admin_api, workspace, provide):
    service = provide()
    [mixed, *_] = add(workspace, *REVIEWS)
    url = deploy(admin_api, "openai:text-embedding-3-small")
    assert admin_api.post(f"{url}activate/", {"force": True}).status_code == 200
    assert tones(admin_api, mixed) == ["praise", "complaint", "request"]
    assert search(workspace, "slow delivery").tone == "complaint"
    assert len(service.inputs) < 1_000


def test_statements_and_the_tone_filter(api, workspace):
    mixed, fast, _, slow, *_ = add(workspace, *REVIEWS)
    statements = listed(api, f"feedback/{mixed.pk}/statements/")
    assert [MIXED[each["start"] : each["end"]] for each in statements] == split(MIXED)
    assert [each["text"] for each in statements] == split(MIXED)
    assert tones(api, mixed) == ["praise", "complaint", "request"]
    complaints = {record["id"] for record in listed(api, "feedback/", tone="complaint")}
    assert (mixed.pk in complaints, slow.pk in complaints, fast.pk in complaints) == (1, 1, 0)
    exported = api.get("/api/v1/export/", {"tone": "complaint", "format": "jsonl"}).getvalue()
    counted = api.get("/api/v1/trends/", {"tone": "complaint"}).json()["count"]
    assert len(exported.splitlines()) == counted == len(complaints)
    assert len(listed(api, "feedback/", tone="any")) == len(REVIEWS)
    assert api.get("/api/v1/feedback/", {"tone": "angry"}).status_code == 400


def test_a_correction_is_kept_and_learned_from(admin_api, api_as, workspace):
    other = make_workspace("other")
    [elsewhere] = add(other, "This coat is sick")
    taught, alike, late = add(workspace, "This jacket is sick", "This coat is sick", FIVE[0])
    url = f"/api/v1/feedback/{taught.pk}/statements/"
    assert tones(admin_api, taught) == tones(admin_api, alike) == ["complaint"]
    assert api_as("viewer").patch(url, {"start": 0, "tone": "praise"}).status_code == 403
    assert admin_api.patch(url, {"start": 3, "tone": "praise"}).status_code == 400

    assert admin_api.patch(url, {"start": 0, "tone": "praise"}).json()["results"][0]["corrected"]
    assert texts(search(workspace, "jacket", tone="praise"))[0] == taught.text
    more = add(workspace, "That hat is sick", "The new boots are sick", "Your socks are sick")
    for each in more:
        admin_api.patch(f"/api/v1/feedback/{each.pk}/statements/", {"start": 0, "tone": "praise"})
    assert corrections.unlearned()
    learn_tones()
    assert not corrections.unlearned()
    [new] = add(workspace, "The hoodie is sick")
    assert [tones(admin_api, r) for r in [alike, new, late]] == [["praise"]] * 2 + [["complaint"]]
    assert tones(api_as(of=other), elsewhere) == ["complaint"]

    admin_api.patch(f"/api/v1/feedback/{taught.pk}/", {"text": "It was late.\nThis jacket is sick"})
    assert admin_api.post(f"{deploy(admin_api, E5)}activate/", {"force": True}).status_code == 200
    stored = taught.embeddings.filter(version=deployments.active(workspace).version)
    assert list(stored.order_by("part").values_list("tone", "certainty"))[1] == (1, 1)

    admin_api.patch(url, {"start": 13, "tone": None})
    workspace.feedback.filter(pk__in=[each.pk for each in more]).delete()
    learn_tones()
    assert tones(admin_api, taught) == ["complaint", "complaint"]


def test_an_editor_corrects_a_tone_on_the_records_page(log_in, api, workspace):
    [record] = add(workspace, MIXED)
    url, given = f"/w/shop/feedback/{record.pk}/tone/", {"start": 0, "tone": "neutral"}
    assert log_in("viewer").post(url, given).status_code == 403
    assert "Undo correction" in log_in("editor").post(url, given, follow=True).text
    assert tones(api, record)[0] == "neutral"


@pytest.mark.parametrize(
    "text",
    [
        "The main app is a pure joy to use, and the band came to me on time",
        "Asha was kind and Priya was not",
        "El pedido no llegó y la atención de la tienda fue muy mala",
        "Barang sudah sampai tapi pengiriman sangat lama",
        "Die Lieferung hat neun Tage gedauert",
    ],
)
def test_other_languages_are_not_taken_for_hinglish(text):
    assert hinglish.gloss(text) == text


def test_hinglish_and_english_find_each_other(workspace):
    late, english, bad, good = (
        "order bahut late aaya",
        "My delivery was very late",
        "battery bilkul bekaar hai",
        "battery bahut badhiya hai",
    )
    add(workspace, late, english, bad, good, "khana thanda tha", *FIVE[1:])
    assert late in texts(search(workspace, "late delivery"))
    assert texts(search(workspace, late))[:2] == [late, english]
    assert texts(search(workspace, "battery kharab hai"))[0] == bad
    assert good not in texts(search(workspace, "battery kharab hai"))
    assert texts(search(workspace, "cold food"))[0] == "khana thanda tha"
    assert texts(search(workspace, "bekaar", mode="keyword")) == [bad]


def test_denied_praise_is_a_complaint(reviews):
    for query in ["not easy to use", "staff weren't very helpful", "not recommended"]:
        assert search(reviews, query).tone == "complaint"
