import json
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback import erasure
from insights.models import Mention, Run, Theme
from insights.wording import answers, chat, writer
from jobs.models import State, Stopped
from tests.helpers import make_workspace, store
from tests.provider import KEY, Refusal, Service

COLD = ["The pizza came cold", "Lukewarm soup again, mail jo@example.com", "Nothing was warm"]
STAFF = ["Lovely staff", "Such a kind driver"]
WORDINGS = {
    COLD[0]: {"label": "Food arrives cold", "summary": "Meals are cold when they arrive."},
    STAFF[0]: {"label": "Friendly staff.", "summary": "Staff and drivers are kind."},
}


class ChatService(Service):
    """Knows a theme by one of its quotes, and answers in a fence as real models do."""

    def __init__(self):
        super().__init__("openai", None)
        self.wordings, self.reply, self.meanwhile = dict(WORDINGS), None, lambda: None

    @property
    def asked(self):
        return [list(json.loads(r["messages"][1]["content"]).values()) for r in self.requests]

    def admit(self, request, body):
        if request.headers["Authorization"] != f"Bearer {self.key}":
            raise Refusal(401, f"Incorrect API key provided: {KEY}")
        self.require(request.path == "/v1/chat/completions", "path")

    def answer(self, body):
        self.meanwhile()
        found = {
            key: self.wordings[quote]
            for key, theme in json.loads(body["messages"][1]["content"]).items()
            for quote in theme["quotes"]
            if quote in self.wordings
        }
        text = f"```json\n{json.dumps(found)}\n```"
        return self.reply or {"choices": [{"message": {"role": "assistant", "content": text}}]}


@pytest.fixture
def service(settings):
    started = ChatService()
    settings.CHAT_MODEL = started.provider, "wordsmith"
    yield started
    started.close()
    assert not started.broken_rules


@pytest.fixture
def shop(db):
    made = make_workspace("shop")
    theme_of(made, STAFF, tone="praise", found_label="Lovely staff")
    theme_of(made, COLD, tone="complaint", found_label="Came cold")
    return made


def theme_of(workspace, texts, **fields):
    theme = workspace.themes.create(**fields)
    for record in store(workspace, *texts):
        theme.mentions.create(feedback=record, start=0, end=len(record.text), fit=1)
    return theme


def word(workspace):
    job = workspace.runs.create(kind=Run.Kind.THEMES, state=State.RUNNING, report={"found": 2})
    writer.word_themes(job)
    job.refresh_from_db()
    return job.report


def labels(workspace):
    return [theme.label for theme in workspace.themes.order_by("id")[:2]]


def test_only_masked_quotes_and_tones_are_sent_and_only_once(shop, service):
    theme_of(shop, ["Hidden words"], is_hidden=True)
    theme_of(shop, ["Very bad"], aside="vague")
    theme_of(make_workspace("other"), ["Their words"])
    [cut] = store(shop, "Cold rice, ring +44 7911 123456 about it")
    shop.themes.get(tone="complaint").mentions.create(feedback=cut, start=0, end=24, fit=1)

    assert word(shop) == {"found": 2, "worded": 2, "wording_refused": 0}
    [[cold, staff]] = service.asked
    assert staff == {"tone": "praise", "quotes": STAFF[::-1]}
    assert cold["quotes"] == [
        "Cold rice, ring [phone number]",
        COLD[2],
        "Lukewarm soup again, mail [e-mail address]",
        COLD[0],
    ]
    assert service.requests[0]["model"] == "wordsmith"
    assert labels(shop) == ["Friendly staff", "Food arrives cold"]
    theme = shop.themes.get(tone="complaint")
    assert theme.summary == "Meals are cold when they arrive."
    assert theme.worded_from == sorted(theme.mentions.values_list("feedback", flat=True))

    assert word(shop)["worded"] == 0
    assert len(service.requests) == 1

    Mention.objects.filter(theme=theme).exclude(feedback=cut).delete()
    assert word(shop)["wording_refused"] == 1
    assert (len(service.asked[1]), labels(shop)) == (1, ["Friendly staff", "Came cold"])


def test_it_is_off_without_the_operator_or_against_the_admin(shop, service, settings):
    word(shop)
    shop.allows_chat_model = False
    shop.save()
    assert (word(shop), labels(shop)) == ({"found": 2}, ["Lovely staff", "Came cold"])

    shop.allows_chat_model = True
    shop.save()
    word(shop)
    settings.PROVIDERS, settings.CHAT_MODEL = {"openai": service.provider}, None
    word(shop)
    assert set(shop.themes.values_list("worded_label", "summary")) == {("", "")}
    assert len(service.requests) == 2


def test_a_wording_goes_with_a_record_that_it_was_written_from(shop, service):
    word(shop)
    erasure.erase(shop, [each.pk for each in store(shop, "Unrelated")])
    record = shop.feedback.get(text=STAFF[1])
    record.rating = 5
    record.save()
    assert labels(shop) == ["Friendly staff", "Food arrives cold"]

    record.text = "Such a driver"
    record.save()
    assert list(shop.themes.exclude(summary="")) == [shop.themes.get(tone="complaint")]
    erasure.erase(shop, [shop.feedback.get(text=COLD[2]).pk])
    assert not shop.themes.exclude(worded_label="", summary="", worded_from=[]).exists()


def test_nothing_is_stored_of_a_record_deleted_while_the_model_wrote(shop, service, monkeypatch):
    parse = answers.parse

    def delete_first(answer):
        erasure.erase(shop, [shop.feedback.get(text=COLD[2]).pk])
        return parse(answer)

    monkeypatch.setattr(answers, "parse", delete_first)
    word(shop)
    assert labels(shop) == ["Friendly staff", "Came cold"]


def test_a_number_or_a_twin_label_is_not_stored(shop, service):
    service.wordings[COLD[0]] = WORDINGS[COLD[0]] | {"summary": "Half of the meals are cold."}
    service.wordings[STAFF[0]] = WORDINGS[STAFF[0]] | {"label": "came cold"}
    assert word(shop)["wording_refused"] == 2
    assert not Theme.objects.exclude(summary="").exists()


def test_a_failing_service_leaves_the_found_labels_and_a_reason(shop, service):
    service.key = "another"
    assert word(shop)["wording_error"] == (
        "The provider 'openai' does not accept the key. Tell the site's operator."
    )
    service.key, service.reply = KEY, {"choices": []}
    assert "other than a chat message" in word(shop)["wording_error"]
    service.reply = {"choices": [{"message": {"content": "Sorry, I cannot."}}]}
    assert "did not answer in the form" in word(shop)["wording_error"]
    assert labels(shop) == ["Lovely staff", "Came cold"]

    service.reply, service.faults = None, [Refusal(503, retry_after_ms=1)]
    assert word(shop)["worded"] == 2


def test_a_slow_service_meets_the_deadline_or_a_cancellation(shop, service, settings, monkeypatch):
    monkeypatch.setattr(chat, "CHECK_SECONDS", 0.01)
    over = threading.Event()
    service.meanwhile, settings.CHAT_SECONDS = lambda: over.wait(30), 0.1
    began = time.monotonic()
    assert "did not answer in time" in word(shop)["wording_error"]

    check, settings.CHAT_SECONDS = Run.check_running, 30
    monkeypatch.setattr(Run, "check_running", lambda job: (job.cancel(), check(job)))
    with pytest.raises(Stopped):
        word(shop)
    assert time.monotonic() - began < 20
    over.set()


@pytest.mark.parametrize(
    "text",
    [
        "Late for 40% of orders",
        "Late for ４ days",
        "About ½ are late",
        "三 are late",
        "Twenty-five orders were late",
        "One in ten is late",
        "A third of orders are late",
        "Complaints have doubled",
        "Most customers wait",
        "Many find it slow",
        "Some of the guests wait",
        "Users often wait",
        "The top complaint is delay",
        "Hundreds wait",
        "Refunds at evil.example",
        "See https://localhost",
        "Ask @channel",
        "Late <b>again</b>",
        "=SUM(A)",
        "Late\u202eagain",
        "Late " * 70,
        "",
        None,
        ["Late"],
    ],
)
def test_an_unfit_answer_is_refused(text):
    for part in ["label", "summary"]:
        assert answers.checked(WORDINGS[COLD[0]] | {part: text}) is None


def test_ordinary_labels_pass():
    for label in [
        "No one answers the phone",
        "Too many ads",
        "Third-party couriers don't ring",
        "Double charges",
        "Café's Wi-Fi is slow",
        "Someone else's order arrives",
    ]:
        assert answers.checked({"label": label, "summary": f"{label}."}) == (label, f"{label}.")


@given(st.text() | st.text('ab c.½٣7{}"[:'))
def test_no_answer_breaks_the_reader_or_brings_a_numeral(text):
    assert isinstance(answers.parse(text), dict | None)
    if wording := answers.checked({"label": f"A{text}", "summary": f"A{text}"}):
        assert not any(each.isnumeric() for each in wording.label + wording.summary)
