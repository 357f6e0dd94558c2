"""Tells statements that name a subject from vague verdicts, non-answers and adverts."""

import csv
from collections.abc import Callable, Set
from dataclasses import dataclass
from enum import IntEnum
from importlib.resources import files
from typing import Self

import numpy as np
import regex

from core.arrays import Vectors
from insights.algorithms import logistic, neighbours
from search.query import keywords

DATA = files("insights") / "data"
FILLER = frozenset((DATA / "filler.txt").read_text("utf-8").split())
NON_ANSWERS = frozenset((DATA / "non_answers.txt").read_text("utf-8").split())
# Filler words that say something when they are together.
SAYS_SOMETHING = regex.compile(
    r"(?:\bnot|n['’]?t|\bnever|\bno) (?:\w+ ){0,2}works?\b|\b(?:on|in) time\b|\btimes? out\b"
    r"|\b(?:off|out of) time\b|\btoo much time\b",
    regex.IGNORECASE,
)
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
    if len(text) > LONGEST_FILLER or SAYS_SOMETHING.search(text):
        return Kind.SPECIFIC
    words = [
        word
        for found in keywords.words(STRETCHED.sub(r"\1\1", LINK.sub(" ", text)))
        if (word := found.rstrip("0123456789")) and word not in keywords.STOPWORDS
        if word not in brands
    ]
    if all(word in NON_ANSWERS for word in words):
        return Kind.NON_ANSWER
    is_filler = all(word in FILLER or word[:-1] in FILLER for word in words)
    return Kind.VAGUE if is_filler else Kind.SPECIFIC


def is_filler(text: str) -> bool:
    return by_words(text) != Kind.SPECIFIC


@dataclass(frozen=True)
class Judge:
    """Tells the kinds apart by meaning. It is fitted on model-written examples."""

    centre: Vectors
    weights: Vectors
    biases: Vectors

    @classmethod
    def fit(cls, embed: Callable[[list[str]], Vectors]) -> Self:
        lines = (DATA / "substance.tsv").read_text("utf-8").splitlines()
        rows = list(csv.DictReader(lines, delimiter="\t"))
        vectors = embed([row["text"] for row in rows])
        kinds = np.array([Kind[row["kind"].upper().replace("-", "_")] for row in rows])
        centre = vectors.mean(axis=0)
        return cls(centre, *logistic.fit(neighbours.centred(vectors, centre), kinds))

    def chances(self, vectors: Vectors) -> Vectors:
        """Returns a row for each vector, with the probability of each kind."""
        odds = np.exp(neighbours.centred(vectors, self.centre) @ self.weights.T + self.biases)
        chances: Vectors = odds / odds.sum(axis=1, keepdims=True)
        return chances
