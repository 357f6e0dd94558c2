"""Model-written queries that show how a model scores matters that are, and are not, feedback."""

from dataclasses import dataclass
from importlib.resources import files
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Vectors
from search.encoders import array_cache
from search.encoders.encoder import Encoder

OFF_TOPIC = (files("search") / "data/off_topic.txt").read_text("utf-8").splitlines()
FEEDBACK_TOPICS = (files("search") / "data/feedback_topics.txt").read_text("utf-8").splitlines()


@dataclass(frozen=True)
class Probes:
    off_topic: Vectors
    feedback_topics: Vectors
    direction: Vectors
    origin: float

    def plausibility(self, query: Vectors) -> float:
        """Rate a query from 1, if it reads like a subject of feedback, to 0 for mere trivia."""
        position = float(query @ self.direction) - self.origin
        return float(np.interp(position, [0.35, 0.9], [0, 1]))

    def statement_plausibility(self, vectors: Vectors) -> float:
        """Rate statements from 1, if they are feedback, to 0 for general knowledge."""
        position = float(vectors.mean(axis=0) @ self.direction) - self.origin
        return float(np.interp(position, [0.15, 0.3], [0, 1]))


_known: WeakKeyDictionary[Encoder, Probes] = WeakKeyDictionary()


def for_encoder(encoder: Encoder) -> Probes:
    """Return the probes as this encoder sees them, fitting them on first use."""
    return _known.get(encoder) or _known.setdefault(encoder, _fit(encoder))


def _vectors(encoder: Encoder, texts: list[str]) -> Vectors:
    if not encoder.folder:
        return encoder.short_queries(texts)
    path = array_cache.arrays(
        encoder.folder, "probes", texts, lambda: {"vectors": encoder.short_queries(texts)}
    )
    with np.load(path) as saved:
        vectors: Vectors = saved["vectors"]
    return vectors


def _fit(encoder: Encoder) -> Probes:
    """Fit a ridge discriminant on which the two lists average 0 and 1."""
    vectors = _vectors(encoder, OFF_TOPIC + FEEDBACK_TOPICS)
    is_feedback = np.arange(len(vectors)) >= len(OFF_TOPIC)
    centred = vectors - vectors.mean(axis=0)
    # Solved in the space of the probes, which stays small however wide the model is.
    ridge = np.eye(len(centred)) * np.square(centred).sum() / centred.shape[1]
    weights = np.linalg.solve(centred @ centred.T + ridge, is_feedback - is_feedback.mean())
    direction = (centred.T @ weights).astype(np.float32)
    positions = vectors @ direction
    low, high = positions[~is_feedback].mean(), positions[is_feedback].mean()
    scale = float(high - low)
    return Probes(
        vectors[~is_feedback], vectors[is_feedback], direction / scale, float(low) / scale
    )
