"""The words of a query: which ones matter, and which are codes or names to be found as typed."""

import threading
from collections.abc import Callable, Iterable
from importlib.resources import files

import regex
import Stemmer

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# Gives the same words, for most texts, at a fraction of the cost.
ONLY_WORDS = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
# A word, or several that are joined, like A-77413 or jo@example.com.
TERM = regex.compile(rf"{WORD.pattern}(?:[-_./:@#]{WORD.pattern})*")
QUANTITY = regex.compile(r"[\d.:/-]{1,4}|\d{1,4}(?:\.\d+)?-?\p{L}{1,6}|\d+[.:]\d\d")
STOPWORDS = frozenset((files("search") / "data/stopwords.txt").read_text().split())
MOST_TERMS = 32
SHORT_QUERY = 4

_local = threading.local()


def keywords(text: str) -> list[str]:
    """The distinct words that carry meaning, in lower case."""
    return list(dict.fromkeys(w for w in WORD.findall(text.lower()) if w not in STOPWORDS))


def stems(words: Iterable[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):  # A stemmer must not be shared between threads.
        _local.stemmer = Stemmer.Stemmer("english")
    stemmed: list[str] = _local.stemmer.stemWords(words)
    return stemmed


def words(text: str) -> list[str]:
    """In lower case."""
    return text.translate(ONLY_WORDS).split() if text.isascii() else WORD.findall(text.lower())


def stem_set(text: str) -> set[str]:
    return set(stems(words(text)))


def terms(query: str) -> list[str]:
    """What a search by words looks for. Stopwords count only where there is nothing else."""
    found = list(dict.fromkeys(TERM.findall(query.lower())))
    return ([term for term in found if term not in STOPWORDS] or found)[:MOST_TERMS]


def is_short(query: str) -> bool:
    return 0 < len(TERM.findall(query)) <= SHORT_QUERY


def codes(query: str) -> list[str]:
    """Order numbers and error codes, but not 2nd, 10am or 2026."""
    found = [term for term in terms(query) if any(map(str.isdigit, term)) and len(term) > 2]
    return [term for term in found if not QUANTITY.fullmatch(term)]


def names(query: str, is_known: Callable[[str], bool]) -> list[str]:
    """Words that are written as names, or that the model has no token for."""
    found = []
    # Capitals mean nothing in a query that has them throughout.
    cased = any(word.islower() for word in WORD.findall(query))
    for match in WORD.finditer(query):
        word = match[0]
        if word.lower() in STOPWORDS or len(word) < 3 or not word.isalpha():
            continue
        opens_sentence = query[: match.start()].rstrip()[-1:] in ".!?"
        written_as_name = cased and word[0].isupper() and not opens_sentence
        if written_as_name or ((word[0].isupper() or is_short(query)) and not is_known(word)):
            found.append(word.lower())
    return found[:MOST_TERMS]
