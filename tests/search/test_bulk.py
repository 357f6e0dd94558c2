import pytest

from feedback.models import Rejection
from tests.helpers import FIVE, add, make_workspace, run_import, store, stored


@pytest.fixture
def editor(log_in):
    return log_in("editor")


def confirm(client, query, form, meanwhile=lambda: None):
    url = f"/w/shop/bulk/?{query}"
    shown = client.post(url, form).context["shown"]
    meanwhile()
    return client.post(url, form | {"confirmed": shown})


def test_a_category_is_set_on_the_ticked_records_of_this_workspace(editor, workspace, five):
    [foreign] = store(make_workspace("other"), "theirs")
    confirm(editor, "", {"action": "category", "category": "X", "ids": [five[1].pk, foreign.pk]})
    assert stored(workspace, "category") == ["", "X", "", "", ""]
    assert stored(foreign.workspace, "category") == [""]


def test_a_category_is_set_on_all_matches(editor, workspace, five):
    add(workspace, *(f"The parcel was {n} days late" for n in range(30)))
    count = editor.get("/w/shop/search/?q=late+parcel").context["count"]
    confirm(editor, "q=late+parcel", {"action": "category", "category": "X", "everything": "on"})
    assert 30 <= workspace.feedback.filter(category="X").count() == count < 35


def test_a_customers_records_and_rejected_rows_are_deleted(editor, workspace):
    rows = ["c1,5,Mine", "c1,4,Mine too", "c1,lots,Mine as well", "c10,3,Theirs"]
    run_import(workspace, "\n".join(["customer id,rating,text", *rows]))
    confirm(editor, "field=customer+id&value=c1", {"action": "delete", "everything": "on"})
    assert stored(workspace, "text") == ["Theirs"]
    assert Rejection.objects.get().cells == {}


def test_nothing_is_deleted_that_was_not_shown(editor, workspace, five):
    form = {"action": "delete", "everything": "on"}
    page = confirm(editor, "", form, meanwhile=lambda: store(workspace, "new"))
    assert "nothing was done" in page.text
    assert editor.post("/w/shop/bulk/?rating_min=x", form).status_code == 400
    assert workspace.feedback.count() == 6


def test_a_record_is_edited_on_its_page(editor, workspace, five):
    editor.post(f"/w/shop/feedback/{five[0].pk}/edit/", {"text": "Soup arrived cold", "rating": 2})
    assert stored(workspace, "text", "rating")[:2] == [("Soup arrived cold", 2), (FIVE[1], None)]
    assert (five[0].embeddings.count(), five[0].pending.count()) == (0, 1)
