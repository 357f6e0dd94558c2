import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation import marks
from search.web import highlights
from tests.helpers import FILLER, LONG, add, store

URL = "/w/shop/search/"


@pytest.fixture
def viewer(log_in):
    return log_in("viewer")


def test_an_empty_workspace_says_how_to_fill_it(viewer):
    assert "No feedback here yet" in viewer.get("/", follow=True).text


def test_customer_text_stays_text(viewer, workspace):
    markup = "<script>alert(1)</script>"
    fields = {"text": f"Broken {markup} seal", "category": markup, "metadata": {markup: markup}}
    [record] = add(workspace, fields)
    for url in [URL, record.get_absolute_url(), record.get_absolute_url() + "similar/"]:
        page = viewer.get(url, {"q": f"broken seal {markup}"}).text
        assert "&lt;" in page
        assert "<script>" not in page


def test_words_and_passages_are_highlighted(viewer, workspace, five):
    add(workspace, LONG, f"{FILLER * 20} Ref X-90210. {FILLER * 20}")
    assert "<mark>crashes</mark>" in viewer.get(URL, {"q": "crashing"}).text
    assert "<mark>X-90210</mark>" in viewer.get(URL, {"q": "x-90210"}).text
    row = viewer.get(URL, {"q": "blender on fire"}).context["rows"][0]
    page = viewer.get(row.record.get_absolute_url(), {"passage": "{}-{}".format(*row.span)})
    assert "with smoke.</mark>" in page.text


def test_paging_keeps_the_query(viewer, workspace):
    add(workspace, *(f"The parcel was {n} days late" for n in range(45)))
    first = viewer.get(URL, {"q": "late parcel"}).text
    assert "45 matches" in first
    assert 'href="?q=late+parcel&amp;offset=20"' in first
    last = viewer.get(URL, {"q": "late parcel", "offset": 40}).text
    assert "41–45 of 45" in last
    assert 'rel="next"' not in last


def test_the_page_says_what_is_still_being_prepared(viewer, workspace, five):
    store(workspace, "new")
    assert "1 of 6 records is still being prepared" in viewer.get(URL, {"q": "late"}).text


def test_a_bad_filter_is_explained(viewer, five):
    response = viewer.get(URL, {"q": "late", "rating_min": 4, "rating_max": 2})
    assert response.status_code == 400
    assert "Highest rating: The range ends before it starts." in response.text


@given(st.text(), st.text())
def test_highlighting_never_changes_the_text(text, query):
    assert "".join(piece.text for piece in highlights.words(text + query, query)) == text + query


def test_higher_apps_add_their_panels(log_in, workspace, five):
    theme = workspace.themes.create(found_label="Deliveries")
    workspace.placements.create(feedback=five[0], theme=theme, x=1, y=1)
    marks.mark(five[0], "parcel", True)
    record_url = five[0].get_absolute_url()

    viewer = log_in("viewer")
    assert ">Deliveries</a>" in viewer.get(record_url).text
    page = viewer.get(URL, {"q": "parcel"}).text
    assert ("Explore" in page, "Relevant?" in page) == (True, False)

    editor = log_in("editor")
    assert 'aria-pressed="true" aria-label="Yes, relevant"' in editor.get(URL, {"q": "parcel"}).text
    assert "Relevant?" not in editor.get(URL).text
    page = editor.get(f"{record_url}similar/", {"min_similarity": -1}).text
    assert ("Export" in page, "Explore" in page) == (True, False)
