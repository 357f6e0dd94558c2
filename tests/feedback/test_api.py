import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback import sample
from feedback.models import Feedback
from tests.helpers import make_workspace, store

URL = "/api/v1/feedback/"
RECORD = {
    "external_id": "001",
    "text": " Zu spät\n💸 ",
    "source": "shop",
    "category": "Delivery",
    "rating": 4.5,
    "language": "de",
    "submitted_at": "2026-04-03T10:00:00Z",
    "metadata": {"plan": "pro", "tags": [1, None]},
}


def post(api, body):
    raw = body if isinstance(body, bytes) else json.dumps(body)
    return api.post(URL, raw, content_type="application/json")


def test_a_record_comes_back_as_it_was_sent(api):
    response = post(api, RECORD)
    assert response.status_code == 201
    stored = response.json()
    assert stored == RECORD | {"id": stored["id"]} == api.get(f"{URL}{stored['id']}/").json()


def test_the_same_source_and_id_updates_and_keeps_other_fields(api):
    first = post(api, RECORD).json()
    again = post(api, {"source": "shop", "external_id": "001", "text": "new"})
    assert (again.status_code, again.json()) == (200, first | {"text": "new"})
    assert post(api, RECORD | {"source": "app"}).json()["id"] != first["id"]


def test_an_id_twice_in_one_list_is_one_record(api):
    stored = post(api, [{"text": "a", "external_id": 1}, {"text": "b", "external_id": "1"}]).json()
    assert stored[0] == stored[1]
    assert Feedback.objects.get().text == "b"


def test_a_list_is_stored_whole_or_not_at_all(api):
    response = post(api, [{"text": "fine"}, {"text": ""}])
    assert response.status_code == 400
    assert "text" in response.text
    assert not Feedback.objects.exists()


def test_nul_is_dropped(api):
    stored = post(api, {"text": "a\0b", "source": "c\0", "metadata": {"k\0": ["v\0"]}}).json()
    assert (stored["text"], stored["source"], stored["metadata"]) == ("ab", "c", {"k": ["v"]})


def test_a_patch_cannot_take_another_records_id(api):
    _, second = post(api, [{"text": "a", "external_id": "1"}, {"text": "b"}]).json()
    response = api.patch(f"{URL}{second['id']}/", {"external_id": "1"}, format="json")
    assert (response.status_code, list(response.json())) == (400, ["external_id"])


def test_following_next_lists_every_record_once(api, workspace):
    ids = [record.pk for record in store(workspace, *map(str, range(250)))]
    seen, url = [], URL
    while url:
        page = api.get(url).json()
        seen += [record["id"] for record in page["results"]]
        url = page["next"]
    assert seen == ids[::-1]
    assert api.get(URL, {"cursor": "cD14"}).status_code == 400


BAD = {
    "no text": ({}, 400, "text"),
    "blank": ({"text": " \0\n"}, 400, "text"),
    "number": ({"text": 5}, 400, "text"),
    "long": ({"text": "x" * 100_001}, 400, "text"),
    "surrogate": ({"text": "\ud800"}, 400, "text"),
    "long label": ({"text": "x", "category": "x" * 256}, 400, "category"),
    "nan": ({"text": "x", "rating": "nan"}, 400, "rating"),
    "huge rating": ({"text": "x", "rating": 10**400}, 400, "rating"),
    "date": ({"text": "x", "submitted_at": "03/04/2026"}, 400, "submitted_at"),
    "year one": ({"text": "x", "submitted_at": "0001-01-01T00:00+05:00"}, 400, "submitted_at"),
    "metadata list": ({"text": "x", "metadata": [1]}, 400, "metadata"),
    "metadata surrogate": ({"text": "x", "metadata": {"a": "\ud800"}}, 400, "metadata"),
    "metadata infinity": (b'{"text": "x", "metadata": {"a": 1e999}}', 400, "metadata"),
    "deep": (b'{"text": "x", "metadata": {"a": %s}}' % (b"[" * 50 + b"]" * 50), 400, "metadata"),
    "misspelt": ({"text": "x", "catgory": "a"}, 400, "catgory"),
    "broken": (b"{", 400, "body"),
    "not utf-8": (b'{"text": "\xff"}', 400, "body"),
    "very deep": (b"[" * 100_000, 400, "body"),
    "empty list": ([], 400, "body"),
    "many": ([{"text": "x"}] * 1001, 413, "body"),
    "large": (b" " * (32 * 2**20 + 1), 413, "body"),
}


@pytest.mark.parametrize(("body", "status", "field"), BAD.values(), ids=BAD)
def test_bad_input_names_its_field(api, body, status, field):
    response = post(api, body)
    assert (response.status_code, list(response.json())) == (status, [field])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
FIELDS = st.fixed_dictionaries(
    {"text": st.just("x") | JSON}, optional={k: JSON for k in RECORD if k != "text"}
)


@given(JSON | FIELDS | st.lists(FIELDS | JSON, max_size=2))
def test_no_body_is_a_server_error(api, body):
    assert post(api, body).status_code in (200, 201, 400)


def test_the_sample_is_filled_once_and_never_into_real_data(db):
    sample.fill_once()
    sample.fill_once()
    demo = Feedback.objects.first().workspace
    assert demo.is_sample
    assert demo.feedback.exclude(submitted_at=None).count() == 325

    demo.delete()
    store(make_workspace("demo"), "real")
    sample.fill_once()
    assert Feedback.objects.count() == 1
