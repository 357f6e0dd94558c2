"""Cuts a text into the terms of the word index, so that both databases find the same records."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations, islice

import regex

from search.query import keywords

# Each letter of an unspaced script is a term, and a word is found as a phrase of its letters.
TOKEN = regex.compile(
    rf"{keywords.SPACED_WORD}|[{keywords.UNSPACED}--\p{{P}}]|\p{{Extended_Pictographic}}", regex.V1
)
IGNORED = regex.compile(r"[™®©\u00ad\u200c\u200d\ufe00-\ufe0f\u20e3]")
ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{M}+")
# Letters that Unicode does not treat as another letter with an accent.
PLAIN_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"}
)
DIGIT = regex.compile(r"[0-9]")
JOINED = regex.compile(r"[a-z0-9]++(?:[-_./:#][a-z0-9]++)*+")
DECIMAL = regex.compile(r"\d+[.:]\d\d?")
DIGIT_GROUPS = regex.compile(r"(?<![a-z0-9])[0-9]++(?:(?:[-., ]|\) ?| \()[0-9]++)++")
LONG_NUMBER = regex.compile(r"(?<=[a-z])[0-9]{4,}")
MAX_GROUPS = 8
# Keeps a pasted table of numbers within what PostgreSQL can index for one record.
MAX_EXTRA = 5_000
MAX_TERM_LENGTH = 200
SIGNATURE_WORDS = 4
STOP_TERMS = frozenset(keywords.stems(keywords.STOPWORDS))


def folded(text: str) -> str:
    """Return the text in lower case, without accents and without variants of a character."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", IGNORED.sub("", text)).casefold().translate(PLAIN_LETTERS)
    return unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def tokens(text: str) -> list[str]:
    return keywords.words(text) if text.isascii() else TOKEN.findall(folded(text))


def phrase(text: str) -> list[str]:
    """Return the text's terms, in order."""
    return [stem[:MAX_TERM_LENGTH] for stem in keywords.stems(tokens(text))]


def document(text: str) -> list[str]:
    """Return the text's terms, and then its codes and numbers once more without separators."""
    numbers = _unseparated(folded(text)) if DIGIT.search(text) else []
    extra = dict.fromkeys(islice(numbers, MAX_EXTRA))
    return phrase(text) + [term[:MAX_TERM_LENGTH] for term in keywords.stems(extra)]


def spellings(text: str) -> list[list[str]]:
    """Return the phrases that a word or code may be written as: A-77413 is also A77413."""
    whole = "".join(tokens(text))
    if DIGIT.search(text) and len(phrase(text)) > 1 and not DECIMAL.fullmatch(text):
        return [phrase(text), phrase(whole)]
    return [phrase(text)] if whole else []


def signature(terms: Iterable[str]) -> bytes:
    """Return a Bloom filter of the terms, by which a search tells which words a statement has."""
    bits = 0
    for term in terms:
        bits |= _bits(term)
    return bits.to_bytes(8 * SIGNATURE_WORDS, "little")


@lru_cache(50_000)
def _bits(term: str) -> int:
    if term in STOP_TERMS:
        return 0
    digest = hashlib.blake2b(term.encode(), digest_size=SIGNATURE_WORDS).digest()
    return sum(1 << (64 * position + byte % 64) for position, byte in enumerate(digest))


def _unseparated(text: str) -> Iterator[str]:
    for code in JOINED.findall(text):
        if DIGIT.search(code) and not code.isalnum() and not DECIMAL.fullmatch(code):
            yield "".join(keywords.words(code))
    yield from LONG_NUMBER.findall(text)
    for number in DIGIT_GROUPS.findall(text):
        groups = [] if DECIMAL.fullmatch(number) else keywords.words(number)[:MAX_GROUPS]
        # Any run of groups, since another number may stand next to this one.
        for first, last in combinations(range(len(groups)), 2):
            if len(joined := "".join(groups[first : last + 1])) >= 4:
                yield joined
