import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback.text import markup
from tests.helpers import within_cpu_seconds

GMAIL = """<div dir="ltr">Still broken.</div><div class="gmail_quote"><div class="gmail_attr">\
On Monday Shop wrote:</div><blockquote class="gmail_quote">Try again.<br>Thanks\
<blockquote>It broke.</blockquote></blockquote><div>I did.</div></div>"""


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<p>Caf&eacute; won&#39;t <b>op</b>en</p><p>Again</p>", "Café won't open\n\nAgain"),
        ("<table><tr><td>Jug</td><td>Cup</td></tr><tr><th>Pan</th></table>", "Jug Cup\nPan"),
        ("<style>p{color:red}</style><div>Late<script>a<b</script></div>", "Late"),
        ('<div style="display: none">Preview</div><p style="margin-top:9999em">Late</p>', "Late"),
        (
            "<p>Ask <pat@example.com> if a < b, <Enter></p>",
            "Ask <pat@example.com> if a < b, <Enter>",
        ),
        ("<p>It shows &amp;lt; at /?a=1&copy=2</p>", "It shows &lt; at /?a=1&copy=2"),
        (
            "Late &amp; wet\n\n  a < b, <pat@example.com>",
            "Late & wet\n\n  a < b, <pat@example.com>",
        ),
        ("One <b>word</b>\nNext line", "One word\nNext line"),
        (
            GMAIL,
            "Still broken.\n> On Monday Shop wrote:\n> Try again.\n> Thanks\n> It broke.\nI did.",
        ),
        ('<div>No.</div><div id="divRplyFwdMsg">From: Shop</div>Ok?', "No.\n> From: Shop\n> Ok?"),
    ],
)
def test_html_becomes_what_a_reader_sees(source, text):
    assert markup.to_text(source) == text


def test_a_text_alone_must_be_clearly_html():
    clear = ["<p>Late</p>", "Late.<br />Again", "Fish &amp; chips", 'See <a href="x">this</a>']
    typed = ["a < b > c", "The <br> tag shows", "<b>Broken</b> seal", "R&D; Q&A;", "<div> is wrong"]
    assert [text for text in clear + typed if markup.is_html(text)] == clear


@pytest.mark.parametrize(
    "part", ["<div>a ", "<blockquote>a ", "<table><tr><td>a ", "<ul><li>a ", "<td>a</td>"]
)
def test_nothing_is_lost_or_padded_however_deep_it_lies(part):
    text = markup.to_text(f"<div>{part * 1500}</div>end")
    assert (text.count("a"), text[-3:]) == (1500, "end")
    assert len(text) < 1500 * 6


def test_a_tag_with_endless_attributes_is_quick():
    source = "<p>a</p><p " + " ".join(f"a{n}=1" for n in range(100_000)) + ">b</p>"
    with within_cpu_seconds(3):
        assert markup.to_text(source) == "a\n\nb"


@given(st.lists(st.text("ab<>&;#\"'é/ plt", min_size=1).filter(str.strip), min_size=1))
def test_escaped_paragraphs_come_back(paragraphs):
    source = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)
    assert markup.to_text(source).split("\n\n") == [" ".join(p.split()) for p in paragraphs]
