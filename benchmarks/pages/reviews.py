"""Makes up any number of reviews from real ones: no public set at hand has a million.

A review follows a real one, statement by statement. Most statements get a few words of another of
the same tone, and a vector that is blended with that one's, so that they need no encoding.
"""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets
from core.arrays import Vectors
from feedback.models import fingerprint
from search.embed.embedder import Part
from search.encoders.encoder import Whole, unit
from search.index import terms
from search.models import Deployment
from search.registry import encoder_cache
from search.statements import readers, records
from search.statements.tone import COMPLAINT, PRAISE

DAYS = 730
SOURCES = ["App Store", "Google Play", "Trustpilot", "Survey"]
CATEGORIES, SHOPS, VERSIONS = 40, 1_000, 24
COUNTRIES = ["GB", "US", "IN", "DE", "FR", "AU", "CA", "IE"]
# A statement of up to so many words recurs as it is, and so does this share of the longer ones.
SHORT, REPEATED = 4, 0.15


class Said(NamedTuple):
    text: str
    vector: Vectors
    tone: int
    certainty: float


class Review(NamedTuple):
    fields: dict[str, Any]
    parts: list[Part]


class Writer:
    """Writes the reviews of a workspace of some size, oldest first and ending now."""

    def __init__(self, data: Path, deployment: Deployment, size: int, now: datetime) -> None:
        self._size, self._now = size, now
        self._real = _read(deployment, datasets.fabsa(data)[0])
        self._by_tone = defaultdict(list)
        for said in (said for review in self._real for said in review):
            self._by_tone[said.tone].append(said)

    def review(self, number: int) -> Review:
        chance = random.Random(number)
        statements = [self._varied(said, chance) for said in chance.choice(self._real)]
        parts, start = [], 0
        for text, vector, tone, certainty in statements:
            span, words = (start, start + len(text)), terms.signature(terms.document(text))
            parts.append(
                Part(*span, fingerprint(text), vector.tobytes(), 1, tone, certainty, words)
            )
            start += len(text) + 1
        tones = [said.tone for said in statements]
        mood = (tones.count(PRAISE) - tones.count(COMPLAINT)) / len(tones)
        age = (1 - number / self._size) * DAYS + chance.random()
        fields = {
            "text": "\n".join(said.text for said in statements),
            "rating": min(max(round(chance.gauss(3.2 + 1.6 * mood, 0.7)), 1), 5),
            "submitted_at": self._now - timedelta(age),
            "source": chance.choice(SOURCES),
            "category": f"Product {chance.randrange(CATEGORIES)}",
            "metadata": {
                "country": chance.choice(COUNTRIES),
                "shop": chance.randrange(SHOPS),
                "version": f"v{number * VERSIONS // self._size}",
                "order": f"A{number}",
            },
        }
        return Review(fields, parts)

    def _varied(self, said: Said, chance: random.Random) -> Said:
        if len(said.text.split()) <= SHORT or chance.random() < REPEATED:
            return said
        other, share = chance.choice(self._by_tone[said.tone]), chance.uniform(0.1, 0.4)
        added = " ".join(other.text.split()[-3:])
        vector = unit((1 - share) * said.vector + share * other.vector)
        return said._replace(text=f"{said.text.rstrip('.!')} {added}", vector=vector)


def _read(deployment: Deployment, texts: list[str]) -> list[list[Said]]:
    """Splits and encodes real reviews, and reads their tones."""
    split = [records.statements(deployment.version, text) for text in texts]
    distinct = list({each.encoded_text for own in split for each in own})
    wholes = encoder_cache.encoder(deployment.version).wholes(distinct)
    vectors = {t: w.vector for t, w in zip(distinct, wholes, strict=True) if isinstance(w, Whole)}
    split = [own for own in split if own and all(each.encoded_text in vectors for each in own)]
    given = [readers.Record(0, own, [vectors[each.encoded_text] for each in own]) for own in split]
    tones = iter(readers.Reader(deployment).statement_tones(given))
    return [
        [
            Said(each.text.strip(), np.array(vectors[each.encoded_text]), *next(tones))
            for each in own
        ]
        for own in split
    ]
