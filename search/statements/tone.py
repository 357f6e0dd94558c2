"""Tells a complaint from praise, by a text's vector and by its words.

A general embedding puts "slow delivery" next to "fast delivery", but still holds the difference
in a few directions, which a linear model finds. Words add what it misses, such as negation.
"""

import re
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from itertools import pairwise
from typing import Any, Self

import numpy as np

from core.arrays import Ids, Vectors
from search.query import keywords


class Tone(StrEnum):
    """What a statement does. Embeddings store a tone's position in this order."""

    COMPLAINT = "complaint"
    PRAISE = "praise"
    REQUEST = "request"
    NEUTRAL = "neutral"

    @property
    def number(self) -> int:
        return TONES.index(self)


TONES = list(Tone)
COMPLAINT, PRAISE, REQUEST, NEUTRAL = range(4)

TOKEN = re.compile(r"\w+|[^\w\s,.!]")
NEGATIONS = frozenset(
    """not no never cannot without nothing hardly nobody none neither nor cant dont didnt doesnt
    wont isnt wasnt couldnt havent hasnt hadnt wouldnt werent arent shouldnt""".split()  # noqa: SIM905
)
NEGATION_REACH = 4
NEGATED = re.compile(r"\b(?:not|(?:is|was|are|were)n['’]?t) (?:very |that |so |too )?(\w+)")
# Each stands in for all the words of its list, so that what is learned of one holds for the rest.
VERDICTS = {
    word: f"<{kind}>"
    for kind in ["negative", "positive"]
    for word in (files("search") / f"data/{kind}_words.txt").read_text("utf-8").split()
}
BUCKETS = 2**18
# The two models are fitted apart, and their logits are then added. This is the share of that of
# the vector: words say more in a query, and nothing in a language that the examples are not in.
IN_STATEMENT, IN_QUERY, IN_OTHER_LANGUAGE = 0.6, 0.35, 1.0
BOTH = 1.15
# How far the rest of its record sways a statement, in logits.
CONTEXT = 2.5


@dataclass(frozen=True)
class Classifier:
    """Two logistic models with a column for each tone. The last row of each is its bias."""

    by_vector: Vectors
    by_word: Vectors

    @classmethod
    def fit(cls, texts: Sequence[str], vectors: Vectors, tones: Ids, weights: Any = None) -> Self:
        """Fit both models to the examples. With vectors of no width, it goes by words alone."""
        from scipy.sparse import csr_matrix

        buckets, values, firsts = _features(texts)
        used, columns = np.unique(buckets, return_inverse=True)
        matrix = csr_matrix((values, columns, [*firsts, len(values)]))
        by_word = np.zeros((BUCKETS + 1, len(TONES)), np.float32)
        by_word[[*used, BUCKETS]] = _logistic(matrix, tones, weights, 5)
        if not vectors.shape[1]:
            return cls(np.zeros((1, len(TONES)), np.float32), by_word)
        # In units of the examples' own spread, so that one penalty suits any model.
        centre = vectors.mean(axis=0)
        spread = np.linalg.norm(vectors - centre, axis=1).mean().clip(1e-6)
        by_vector = _logistic((vectors - centre) / spread, tones, weights, 10)
        by_vector[:-1] /= spread
        by_vector[-1] -= centre @ by_vector[:-1]
        return cls(by_vector, by_word)

    def logits(self, texts: Sequence[str], vectors: Vectors, vector_share: float) -> Vectors:
        buckets, values, firsts = _features(texts)
        by_word: Vectors = np.add.reduceat(self.by_word[buckets] * values[:, None], firsts)
        by_word += self.by_word[-1]
        if not vectors.shape[1]:
            return by_word
        # Not BLAS, whose threads would go on spinning and slow the encoder.
        by_vector = np.einsum("ij,jk->ik", vectors, self.by_vector[:-1]) + self.by_vector[-1]
        shares = [[vector_share if is_english(text) else IN_OTHER_LANGUAGE] for text in texts]
        found: Vectors = BOTH * (by_word + np.array(shares, np.float32) * (by_vector - by_word))
        return found


def is_praise(word: str) -> bool:
    return VERDICTS.get(word) == "<positive>"


def denies_praise(query: str) -> bool:
    """Return whether the only verdict is like "not easy", which a vector takes for "easy"."""
    match = NEGATED.search(query := query.lower())
    verdicts = [word for word in keywords.words(query) if word in VERDICTS]
    return bool(match and verdicts == [match[1]] and is_praise(match[1]))


def probabilities(logits: Vectors) -> Vectors:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probs: Vectors = odds / odds.sum(axis=1, keepdims=True)
    return probs


def in_context(logits: Vectors, firsts: Ids) -> tuple[Ids, Vectors]:
    """Return each statement's tone and certainty, given the rest of its record.

    Each record begins at one of `firsts`. "It took a week" is more likely a complaint among
    complaints than among praise.
    """
    alone, sizes = probabilities(logits), np.diff(firsts, append=len(logits))
    leaning = alone[:, PRAISE] - alone[:, COMPLAINT]
    others = (np.repeat(np.add.reduceat(leaning, firsts), sizes) - leaning) / np.repeat(
        sizes, sizes
    )
    probs = probabilities(logits + CONTEXT * np.outer(others, [-1, 1, 0, 0]).astype(np.float32))
    tones = probs.argmax(axis=1)
    # Being the opposite is a worse mistake than being neutral.
    opposite = np.where(tones == COMPLAINT, probs[:, PRAISE], probs[:, COMPLAINT])
    return tones, ((1 + probs.max(axis=1) - opposite) / 2).astype(np.float32)


def _features(texts: Sequence[str]) -> tuple[Ids, Vectors, Ids]:
    """Return the bucket and value of every feature, and where those of each text begin."""
    each = [sorted(set(map(_bucket, _grams(text)))) for text in texts]
    sizes = np.array([len(buckets) for buckets in each])
    buckets = np.fromiter((bucket for own in each for bucket in own), np.int64, sizes.sum())
    return buckets, np.repeat(sizes**-0.25, sizes).astype(np.float32), sizes.cumsum() - sizes


def _grams(text: str) -> list[str]:
    """Return a text's features: stems, pairs of them, and words of praise and blame.

    Those that follow a negation are marked.
    """
    words = TOKEN.findall(text.lower().replace("'", "").replace("’", ""))
    stems = keywords.stems(["not" if word in NEGATIONS else word for word in words])
    grams, verdicts, negated = ["^"], [], 0
    for word, stem in zip(words, stems, strict=True):
        mark = "¬" if negated and stem != "not" else ""
        grams.append(mark + stem)
        if verdict := VERDICTS.get(word):
            verdicts.append(mark + verdict)
        negated = NEGATION_REACH if stem == "not" else max(negated - 1, 0)
        if verdict:  # In "not fixed the problem", the problem stands.
            negated = 0
    # Among few words, each says more.
    for verdict in set(verdicts):
        grams += [verdict, f"{verdict} among {min(len(words) // 6, 2)}"]
        if verdicts.count(verdict) > 1:
            grams.append(f"{verdict} again")
    return grams + [f"{first} {second}" for first, second in pairwise(["^", *stems])]


def is_english(text: str) -> bool:
    words = [word for word in keywords.words(text) if not word.isdigit()]
    return 2 * sum(word in VERDICTS or keywords.is_english(word) for word in words) >= len(words)


def _bucket(gram: str) -> int:
    return zlib.crc32(gram.encode()) % BUCKETS


def _logistic(examples: Any, tones: Ids, weights: Any, inverse_penalty: float) -> Vectors:
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    # NumPy's and SciPy's threads take turns here, and each spins while the other works.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(C=inverse_penalty, max_iter=200).fit(examples, tones, weights)
    return np.vstack([model.coef_.T, model.intercept_]).astype(np.float32)
