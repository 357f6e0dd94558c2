"""Tells statements that name a subject from vague verdicts, non-answers and adverts."""

import csv
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import regex

from core.arrays import Vectors
from feedback.text import masking
from insights.algorithms import logistic, neighbours
from search.query import keywords

DATA = files("insights") / "data"
FILLER = frozenset((DATA / "filler.txt").read_text("utf-8").split())
NON_ANSWERS = frozenset((DATA / "non_answers.txt").read_text("utf-8").split())
# Dates and the like, which say when something happened, and not what.
BACKGROUND = frozenset((DATA / "background.txt").read_text("utf-8").split())
# No phrase begins or ends with one of these, in any of the commonest languages.
WEAK = keywords.STOPWORDS | set((DATA / "weak.txt").read_text("utf-8").split())
_NO_SUBJECT = WEAK | FILLER | BACKGROUND - {"order"}
# Filler words that say something when they are together.
SAYS_SOMETHING = regex.compile(
    r"(?:\bnot|n['’]?t|\bnever|\bno) (?:\w+ ){0,2}works?\b|\b(?:on|in) time\b|\btimes? out\b"
    r"|\b(?:off|out of) time\b|\btoo much time\b",
    regex.IGNORECASE,
)
DENIAL = regex.compile(r"\b(?:no|not|cannot|too)\b|n['’]t", regex.IGNORECASE)
GREETING = regex.compile(
    r"\b(?:good (?:morning|afternoon|evening|day)"
    r"|(?:hi|hello|hey|dear) (?:team|support|all|madam))\b",
    regex.IGNORECASE,
)
PLACEHOLDER = regex.compile("|".join(map(regex.escape, masking.PLACEHOLDERS.values())))
CONTACT = {
    "call",
    "ring",
    "contact",
    "reach",
    "write",
    "email",
    "mail",
    "phone",
    "number",
    "mobile",
}
STRETCHED = regex.compile(r"(.)\1{2,}")
LINK = regex.compile(r"(?:https?://|www\.)\S+|\b[\w-]+\.(?:com|net|org|ly|io|me)\b\S*|(?<!\w)@\w+")
LONGEST_FILLER = 80


class Kind(IntEnum):
    SPECIFIC = 0
    VAGUE = 1
    NON_ANSWER = 2
    ADVERT = 3


def by_words(text: str, brands: Set[str] = frozenset()) -> Kind:
    """Tells whether a text, such as "nice app" or "don't know", has no word for a subject."""
    if _only_gives_contact(text):
        return Kind.VAGUE
    if len(text) > LONGEST_FILLER or SAYS_SOMETHING.search(text):
        return Kind.SPECIFIC
    words = [
        word
        for found in keywords.words(STRETCHED.sub(r"\1\1", LINK.sub(" ", GREETING.sub("hi", text))))
        if (word := found.rstrip("0123456789")) and word not in keywords.STOPWORDS
        if word not in brands
    ]
    if all(word in NON_ANSWERS for word in words):
        return Kind.NON_ANSWER
    if BACKGROUND.issuperset(words) and not DENIAL.search(text):
        return Kind.VAGUE
    is_filler = all(word in FILLER or word[:-1] in FILLER for word in words)
    return Kind.VAGUE if is_filler else Kind.SPECIFIC


def _only_gives_contact(text: str) -> bool:
    masked, details = PLACEHOLDER.subn(" ", masking.mask_all(text))
    return bool(details) and set(keywords.words(masked)) - WEAK <= CONTACT


def is_filler(text: str) -> bool:
    return by_words(text) != Kind.SPECIFIC


def gist(text: str) -> str:
    """Returns the text's words, without the links and numbers in which copies differ."""
    words = keywords.words(LINK.sub(" ", text))
    return " ".join(word for word in words if word.isalpha() or not word.isascii())


def subject_stems(text: str) -> set[str]:
    """Returns the stems of the words that could name a subject."""
    words = keywords.words(LINK.sub(" ", text))
    return set(keywords.stems(w for w in words if w not in _NO_SUBJECT and not w.isdigit()))


def agreement(texts: Sequence[str], brands: Set[str] = frozenset()) -> float:
    """Returns the share of the texts that have their commonest word for a subject."""
    ignored = _vague_stems() | set(keywords.stems(brands))
    uses = Counter(stem for text in texts for stem in subject_stems(text) - ignored)
    return max(uses.values(), default=0) / len(texts)


@cache
def examples() -> dict[str, Kind]:
    rows = csv.DictReader((DATA / "substance.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    return {row["text"]: Kind[row["kind"].upper().replace("-", "_")] for row in rows}


@cache
def _vague_stems() -> set[str]:
    """Returns the stems that are commoner in the vague examples than in the specific ones."""
    vague, specific = (
        Counter(s for text, own in examples().items() if own == kind for s in subject_stems(text))
        for kind in [Kind.VAGUE, Kind.SPECIFIC]
    )
    return set(vague - specific)


@dataclass(frozen=True)
class Judge:
    """Tells the kinds apart by meaning. It is fitted on model-written examples."""

    centre: Vectors
    weights: Vectors
    biases: Vectors

    @classmethod
    def fit(cls, embed: Callable[[list[str]], Vectors]) -> Self:
        vectors, kinds = embed(list(examples())), np.array(list(examples().values()))
        centre = vectors.mean(axis=0)
        return cls(centre, *logistic.fit(neighbours.centred(vectors, centre), kinds))

    def chances(self, vectors: Vectors) -> Vectors:
        """Returns a row for each vector, with the probability of each kind."""
        odds = np.exp(neighbours.centred(vectors, self.centre) @ self.weights.T + self.biases)
        chances: Vectors = odds / odds.sum(axis=1, keepdims=True)
        return chances
