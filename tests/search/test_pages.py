import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation import marks
from search.web import highlights
from tests.helpers import FILLER, FIVE, LONG, add, embed, store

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


def test_no_verdict_is_given_before_everything_is_prepared(viewer, workspace):
    def verdict(**query):
        return re.search('class="empty">\\s*<h2>(.*?)</h2>', viewer.get(URL, query).text)[1]

    store(workspace, *FIVE)
    assert verdict(q="orbit of neptune") == "Your feedback is still being prepared"
    assert verdict(tone="complaint") == "Your feedback is still being prepared"
    assert verdict(source="nowhere") == "No records pass these filters"
    embed()
    assert verdict(q="orbit of neptune") == "Nothing relevant found"
    store(workspace, "new")
    assert verdict(q="orbit of neptune") == "No matches so far"


def test_a_record_leads_back_to_the_list_that_it_was_opened_from(log_in, workspace, five):
    editor, record = log_in("editor"), five[0].get_absolute_url()

    def back(url, came_from=""):
        page = editor.get(url, headers={"Referer": came_from}).text
        return unescape(re.search('href="([^"]*)">← ', page)[1])

    search = f"{URL}?q=parcel+%26+caf%C3%A9%3F&strictness=broad&min_similarity=-1"
    opened = unescape(re.search(f'href="({record}[^"]*)">Open', editor.get(search).text)[1])
    row = f"{search}#record-{five[0].pk}"
    assert back(opened) == row
    for form in [record, f"{record}edit/", "/w/shop/attachments/1/change/"]:
        assert back(record, f"http://testserver{form}") == row
    assert f'action="/w/shop/bulk/?{search.partition("?")[2]}"' in unescape(editor.get(record).text)
    assert back("/w/shop/failures/", f"http://testserver{search}") == search

    themes = "/w/shop/themes/?source=web"
    assert back(record, f"http://testserver{themes}") == themes
    for elsewhere in ["//example.com/w/shop/", "javascript:alert(1)", "/w/other/", "http://["]:
        assert back(f"{record}?back={elsewhere}") == themes


def test_the_language_notice_stays_dismissed(log_in, workspace):
    add(workspace, *FIVE, "Das Paket kam leider viel zu spät und die Verpackung war beschädigt.")
    viewer, notice = log_in("viewer"), "model cannot read"
    page = viewer.get(URL, {"q": "late"}).text
    assert notice in page
    form = unescape(re.search('action="(/w/shop/notices/[^"]*)"', page)[1])
    assert viewer.post(form, {"notice": "language"}).url == f"{URL}?q=late"
    assert notice not in viewer.get(URL).text
    assert notice in log_in("editor").get(URL).text


def test_a_bad_filter_is_explained(viewer, five):
    response = viewer.get(URL, {"q": "late", "rating_min": 4, "rating_max": 2})
    assert response.status_code == 400
    assert "Highest rating: The range ends before it starts." in response.text


@given(st.text(), st.text())
def test_highlighting_never_changes_the_text(text, query):
    assert "".join(piece.text for piece in highlights.words(text + query, query)) == text + query


def test_higher_apps_add_their_panels(log_in, workspace, five):
    theme = workspace.themes.create(found_label="Deliveries")
    theme.mentions.create(feedback=five[0], start=0, end=10, fit=1)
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
