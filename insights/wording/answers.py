"""Reads a chat model's answer, which is untrusted: a customer's quote may have steered it."""

import json
import re
import unicodedata
from typing import Any, NamedTuple

MAX_LABEL = 70
MAX_SUMMARY = 300
MAX_ANSWER = 200_000
PUNCTUATION = " .,;:!?'\"’‘“”()&/-–—"

_PEOPLE = r"""(?:customer|user|people|person|guest|reviewer|review|respondent|client|buyer|shopper
    |visitor|patient|member|player|passenger|complaint|comment|quote|record|report|response)s?"""
_QUANTITY = re.compile(
    rf"""\b(?:
    zero|(?<!no[\s-])one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve
    |(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty
    |(?:ten|dozen|hundred|thousand|million|billion|lakh|crore)s?|\w+fold
    |twice|thrice|(?:doubl|tripl|quadrupl)(?:ed|ing|es?\s(?:the|as))|half|halved?|halves
    |(?:third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth)s?(?![\s-]part)
    |per\s?cent\w*|majority|minority|most|mostly|numerous|several|countless|widespread
    |(?<!too\s)(?:many|few)|(?:lots?|number|couple|handful|plenty|share|proportion)\sof
    |(?:nearly|almost)\s(?:all|every\w*)|every(?:one|body)|unanimous\w*|overwhelmingly
    |(?:all|every|some|multiple|more|fewer)\s(?:of\s)?(?:the\s)?{_PEOPLE}
    |{_PEOPLE}\s(?:often|frequently|commonly|usually|always|rarely|consistently|increasingly)
    |(?:top|main|biggest|common|frequent|leading|growing)\s(?:complaint|issue|concern|request)s?
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# A scheme, or a name with a dot in it, which mail and chat programs make into a link.
_LINK = re.compile(r"\w:[^\s]|//|\w\.\w\w")


class Wording(NamedTuple):
    label: str
    summary: str


def parse(answer: str) -> dict[str, Any] | None:
    """Returns the JSON object in an answer, without the thoughts or the fence around it."""
    text = answer[:MAX_ANSWER].rpartition("</think>")[2]
    try:
        found = json.loads(text[text.find("{") : text.rfind("}") + 1])
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def checked(given: Any) -> Wording | None:
    """Returns one theme's wording, or None if either of its parts must not be shown."""
    if not isinstance(given, dict):
        return None
    label, summary = _tidy(given.get("label")).rstrip(". "), _tidy(given.get("summary"))
    if _is_fit(label, MAX_LABEL) and _is_fit(summary, MAX_SUMMARY):
        return Wording(label, summary)
    return None


def _tidy(value: Any) -> str:
    if not isinstance(value, str):
        return ""
    return " ".join(unicodedata.normalize("NFKC", value).split())


def _is_fit(text: str, limit: int) -> bool:
    """Tells whether a text is short, is made of words alone, and claims no quantity."""
    return (
        len(text) <= limit
        and text[:1].isalpha()
        and all(each in PUNCTUATION or _is_latin(each) for each in text)
        and not _LINK.search(text)
        and not _QUANTITY.search(text)
    )


def _is_latin(character: str) -> bool:
    # The check for number words cannot read another script.
    return character.isalpha() and unicodedata.name(character, "").startswith("LATIN")
