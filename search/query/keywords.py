"""The words of a query: which ones matter, and which are codes or names to be found as typed."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise

import regex
import Stemmer

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# Gives the same words, for most texts, at a fraction of the cost.
ONLY_WORDS = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
# Scripts in which words stand together, with no space or with their endings attached.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SPACED_WORD = rf"[\p{{L}}\p{{N}}--[{UNSPACED}]][\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]*"
TERM = regex.compile(
    rf"""
    \d{{1,3}}(?:,\d\d\d?){{0,6}},\d{{3}}(?:\.\d\d?)?\b               # 1,299; 1,29,999.50
    | (?=\d(?:[\ ()-]{{0,2}}\d){{6}})\d++(?:[\ ()-]{{1,2}}\d++)++\b  # A phone number
    | {SPACED_WORD}(?:[-_./:@\#]{SPACED_WORD})*                      # A-77413; jo@example.com
    | \p{{Han}}+ | \p{{Hiragana}}+ | [\p{{Katakana}}ー]+ | [{UNSPACED}--\p{{P}}]+
    | \p{{Extended_Pictographic}}
    """,
    regex.VERBOSE | regex.V1,
)
EMOJI = regex.compile(r"\p{Extended_Pictographic}")
NO_CENTS = regex.compile(r"(?<=\d{3})\.00\b(?!\.\d)")
PHONE_START = regex.compile(r"^\d{1,3}[ ()-]+")
LONG_HAN = regex.compile(r"\p{Han}{4,}")
HIRAGANA = regex.compile(r"\p{Hiragana}{1,2}")
QUANTITY = regex.compile(r"[\d.:/-]{1,4}|\d{1,4}(?:\.\d+)?-?\p{L}{1,6}|\d+[.:]\d\d")
STOPWORDS = frozenset((files("search") / "data/stopwords.txt").read_text("utf-8").split())
MAX_TERMS = 32
SHORT_QUERY = 4
COMMON_USES = 1_200

_local = threading.local()


def stems(words: Iterable[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):  # A stemmer must not be shared between threads.
        _local.stemmer = Stemmer.Stemmer("english", 100_000)
    stemmed: list[str] = _local.stemmer.stemWords(words)
    return stemmed


def words(text: str) -> list[str]:
    """Return the text's words, in lower case."""
    return text.translate(ONLY_WORDS).split() if text.isascii() else WORD.findall(text.lower())


def stem_set(text: str) -> set[str]:
    return set(stems(words(text)))


def terms(query: str) -> list[str]:
    """Return what a search by words looks for. Stopwords count only where there is nothing else."""
    found = []
    for term in TERM.findall(NO_CENTS.sub("", query.lower())):
        found.append(term)
        # Most Chinese words have two characters, and nothing shows where they start.
        if LONG_HAN.fullmatch(term):
            found += map("".join, pairwise(term))
        if PHONE_START.match(term) and f"+{term}" in query:  # Also without its country code.
            found.append(PHONE_START.sub("", term))
    found = list(dict.fromkeys(found))
    content_terms = [
        term for term in found if term not in STOPWORDS and not HIRAGANA.fullmatch(term)
    ]
    return (content_terms or found)[:MAX_TERMS]


def is_short(query: str) -> bool:
    return 0 < len(TERM.findall(query)) <= SHORT_QUERY


def codes(query: str) -> list[str]:
    """Return the query's order numbers and error codes, but not 2nd, 10am or 2026."""
    found = [term for term in terms(query) if any(map(str.isdigit, term)) and len(term) > 2]
    return [term for term in found if not QUANTITY.fullmatch(term)]


def names(query: str, is_known: Callable[[str], bool]) -> list[str]:
    """Return the words written as names, and words and emoji that no model or dictionary has."""
    found = []
    # Capitals mean nothing in a query that has them throughout.
    cased = any(word.islower() for word in WORD.findall(query))
    for match in WORD.finditer(query):
        word = match[0]
        if word.lower() in STOPWORDS or len(word) < 3 or not word.isalpha():
            continue
        opens_sentence = query[: match.start()].rstrip()[-1:] in ".!?"
        written_as_name = cased and word[0].isupper() and not opens_sentence
        may_be_one = word[0].isupper() or is_short(query)
        if written_as_name or (may_be_one and not is_known(word) and not is_english(word.lower())):
            found.append(word.lower())
    found += [emoji for emoji in EMOJI.findall(query) if not is_known(emoji)]
    return found[:MAX_TERMS]


def is_english(word: str) -> bool:
    """Return whether the dictionary has this lower-case word."""
    return word.replace("’", "'") in _dictionary()


def is_common(word: str) -> bool:
    """Return whether this lower-case word is among the 15,000 or so commonest in English."""
    return word in STOPWORDS or _dictionary().get(word, 0) >= COMMON_USES


@cache
def _dictionary() -> Mapping[str, int]:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary
