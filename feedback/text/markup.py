"""Recognises HTML in feedback, and turns it into readable text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html.entities import html5
from typing import Any

# What a column may be written in.
HTML, ENTITIES = "html", "entities"

BLOCKS = (
    "address|article|aside|blockquote|body|caption|center|dd|details|div|dl|dt|fieldset|figcaption|"
    "figure|footer|form|h[1-6]|head|header|html|li|main|nav|ol|p|pre|section|summary|table|tbody|"
    "td|tfoot|th|thead|tr|ul"
)
INLINE = (
    "a|abbr|b|big|br|button|cite|code|col|colgroup|del|em|font|hr|i|iframe|img|ins|kbd|mark|meta|"
    "o:p|q|s|script|small|span|strike|strong|style|sub|sup|title|tt|u|wbr"
)
KNOWN = re.compile(f"{BLOCKS}|{INLINE}")
ATTRIBUTES = r"\s[^<>=]*=[^<>]*"
# A lone <div> is someone writing about a tag, so it takes an end tag or one that needs none.
TAG = re.compile(rf"</({BLOCKS}|{INLINE})\s*>|<(br|hr|img)({ATTRIBUTES}|\s*/?)>", re.IGNORECASE)
CLEAR_SIGN = re.compile(
    rf"""\A\s*<(!doctype\ html|({BLOCKS})({ATTRIBUTES})?>(?!\ [a-z]))
    | <(a|span|font|img)\s+(href|src|style|class|color|face)=["'][^<>]*>
    | (?<![\ "'`(])<(br\s*/?|p)> | <br\s*/?>(?![\ "'`).,]) | <br\ /> | </({BLOCKS})>\s*<""",
    re.IGNORECASE | re.VERBOSE,
)
LAYOUT_TAG = re.compile(rf"<(br|{BLOCKS})[\s/>]", re.IGNORECASE)
# The semicolon is required: "&copy=2" in a link is no entity.
ENTITY = re.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
AMPERSAND = re.compile(rf"{ENTITY.pattern}|&")
BRACKET = re.compile(r"<(?![!?/])(?:([A-Za-z][\w:-]*+)(?=[\s/>])([^<>=]*=)?)?")
END_TAG = re.compile(r"</([\w:-]+)")
INVISIBLE = re.compile(
    r"<(script|style)[\s>].*?(</\1\s*>|\Z)|<!--.*?(-->|\Z)|<\?[^<>]*>", re.IGNORECASE | re.DOTALL
)
# The parser compares each attribute of a tag with all the others.
CROWDED_TAG = re.compile(r"(<[\w:-]++)(?:[\s/\"']++[^<>\s/\"']++){2000}[^<>]*+")
UNUSABLE = re.compile("[\0\ud800-\udfff\ufdd0\ufdd1]")

# Unicode keeps these two for a program's own use. They mark where a quotation starts and ends.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
QUOTE_CLASSES = {"gmail_quote", "gmail_attr", "yahoo_quoted", "protonmail_quote", "zmail_extra"}
# Outlook wraps only the earlier mail's heading; its text is all that follows.
QUOTE_TO_END_IDS = ("divRplyFwdMsg", "appendonsend", "OLK_SRC_BODY_SECTION")

# The parser stops at a depth of 256, and the layout's time grows with tags times characters.
MAX_TAGS_TIMES_CHARACTERS = 2_000_000_000
PIECE = re.compile(r"(?:<?[^<]*){1,80}")


def is_html(text: str) -> bool:
    """Tells whether this text, judged alone, is clearly HTML or holds entities."""
    return _is_clear(text) or _has_entities(text)


def to_text(text: str) -> str:
    """Returns what a reader would see, with quoted mail as lines that start with "> ".

    A text without tags only has its entities decoded, and so keeps its line breaks.
    """
    if not _has_tags(text):
        return decode_entities(text)
    source = _escape_non_tags(CROWDED_TAG.sub(r"\1", INVISIBLE.sub("", UNUSABLE.sub("", text))))
    if not LAYOUT_TAG.search(source):
        source = _with_breaks(source)
    return "\n".join(_lines(_render(source))).strip()


def decode_entities(text: str) -> str:
    """Decodes `&amp;` and the like, and leaves any tags as they are."""
    return ENTITY.sub(_decode_entity, text).replace("\xa0", " ") if "&" in text else text


@dataclass
class MarkupDetector:
    """Works out from a column's cells whether it is written in HTML."""

    filled: int = 0
    tagged: int = 0
    clear: int = 0
    encoded: int = 0

    def add(self, text: str) -> None:
        self.filled += bool(text)
        if "<" in text and _has_tags(text):
            self.tagged += 1
            self.clear += _is_clear(text)
        elif "&" in text and _has_entities(text):
            self.encoded += 1

    def kind(self) -> str:
        """Returns HTML, ENTITIES or "".

        Tags in one cell among plain ones are what somebody typed.
        """
        usual = self.tagged > self.filled / 2 or self.clear >= max(self.filled / 2, 1)
        recurring = self.clear and self.clear + self.encoded >= max(2, self.tagged / 2)
        if usual or recurring:
            return HTML
        return ENTITIES if self.encoded else ""


def _is_clear(text: str) -> bool:
    return "<" in text and bool(CLEAR_SIGN.search(text))


def _has_tags(text: str) -> bool:
    return "<" in text and bool(TAG.search(text) or CLEAR_SIGN.search(text))


def _has_entities(text: str) -> bool:
    return "&" in text and any(_decode_entity(found) != found[0] for found in ENTITY.finditer(text))


def _decode_entity(found: re.Match[str]) -> str:
    is_entity = found[1] and (found[1][0] == "#" or f"{found[1]};" in html5)
    return html.unescape(found[0]) if is_entity else found[0]


def _escape_non_tags(source: str) -> str:
    """Protects what only looks like markup, such as <pat@example.com> and <Enter>."""
    ended = {name.lower() for name in END_TAG.findall(source)}

    def bracket(found: re.Match[str]) -> str:
        name = (found[1] or "").lower()
        is_tag = found[2] or name in ended or KNOWN.fullmatch(name)
        return found[0] if is_tag else f"&lt;{found[0][1:]}"

    def ampersand(found: re.Match[str]) -> str:
        # Twice, because inscriptis decodes again what the parser has decoded.
        return html.escape(_decode_entity(found).replace("&", "&amp;"))

    return BRACKET.sub(bracket, AMPERSAND.sub(ampersand, source))


def _with_breaks(source: str) -> str:
    """Turns line breaks into <br>, for a text that has only inline tags such as <b>."""
    return re.sub(r"(<[^<>]*>)|\n", lambda found: found[1] or "<br>", source)


def _render(source: str) -> str:
    if len(source) * source.count("<") <= MAX_TAGS_TIMES_CHARACTERS:
        text, is_whole = _render_piece(source)
        if is_whole:
            return text
    return "\n".join(_render_piece(piece)[0] for piece in PIECE.findall(source))


def _render_piece(source: str) -> tuple[str, bool]:
    """Returns the text with its quotations marked, and whether the parser got to the end."""
    from inscriptis.html_engine import Inscriptis
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8")
    # Text after the end of the document would be dropped.
    body = re.sub(r"(?i)</(body|html)\s*>", "", source)
    if (tree := etree.fromstring(body.encode(), parser)) is None:
        return "", True
    for element in tree.iter(etree.Element):
        _simplify(element)
    return Inscriptis(tree, _config()).get_text(), not parser.error_log.filter_from_fatals()


def _simplify(element: Any) -> None:
    """Names quotations alike, and drops styles: a margin could ask for any number of lines."""
    if not element.attrib:
        return
    classes = {name.removeprefix("x_") for name in element.get("class", "").split()}
    style = element.get("style", "").replace(" ", "").lower()
    if element.get("id", "").endswith(QUOTE_TO_END_IDS):
        element.tag = "quote-to-end"
    # Around a blockquote, Gmail's wrapper may also hold answers written between the quotations.
    elif classes & QUOTE_CLASSES and element.find("blockquote") is None:
        element.tag = "blockquote"
    element.attrib.clear()
    if "display:none" in style:
        element.set("style", "display:none")
    elif "white-space:pre" in style:
        element.set("style", "white-space:pre")


@cache
def _config() -> Any:
    from inscriptis.css_profiles import STRICT_CSS_PROFILE
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement
    from inscriptis.model.tag import CustomHtmlTagHandlerMapping

    def writing(mark: str) -> Any:
        return lambda state, _=None: state.tags[-1].write(mark)

    blocks = [*BLOCKS.split("|"), "hr", "quote-to-end"]
    css = {tag: HtmlElement(display=Display.block) for tag in blocks} | STRICT_CSS_PROFILE
    css |= {cell: HtmlElement() for cell in ["td", "th"]}
    # A row is a line. Lining the cells up would pad each to the size of the largest.
    cells = {"table": None, "tr": None, "td": writing(" "), "th": writing(" ")}
    starts = cells | {"blockquote": writing(OPEN), "quote-to-end": writing(OPEN)}
    ends = cells | {"blockquote": writing(CLOSE)}
    return ParserConfig(
        css, custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(starts, ends)
    )


def _lines(marked: str) -> Iterator[str]:
    depth, gap, was_quoted = 0, False, False
    for line in marked.split("\n"):
        depth += line.count(OPEN)
        if words := " ".join(UNUSABLE.sub("", line).split()):
            if gap:
                yield "> " if depth and was_quoted else ""
            yield f"> {words}" if depth else words
            gap, was_quoted = False, bool(depth)
        elif not line.strip():
            gap = True
        depth = max(depth - line.count(CLOSE), 0)
