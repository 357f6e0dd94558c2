"""Reads the tone of a deployment's statements and queries. It never costs a call to a provider."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from django.conf import settings
from django.db.models import F, QuerySet

from core.arrays import Vectors
from feedback.models import Feedback, fingerprint
from search.encoders import catalogue
from search.encoders.encoder import Encoder
from search.encoders.spec import ModelError
from search.models import Deployment, ToneCorrection
from search.registry import deployments, encoder_cache, model_versions
from search.statements import examples, hinglish, splitter, tone
from search.statements.records import Statement
from search.statements.tone import TONES, Classifier, Tone

logger = logging.getLogger(__name__)

# A query that is less likely than this to have a tone is taken for a subject.
QUERY_CERTAINTY, IN_OTHER_LANGUAGE = 0.5, 0.75
# The classifier learns from the latest so many.
MAX_CORRECTIONS = 5_000

_fitted: WeakKeyDictionary[Encoder, examples.Fitted] = WeakKeyDictionary()
_lock = threading.Lock()


@dataclass(frozen=True)
class Record:
    pk: int
    statements: Sequence[Statement]
    vectors: Sequence[Vectors]  # From the deployment's model.


class Reader:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._is_hosted = deployment.version.is_hosted
        self._encoder = _local_encoder(deployment)
        self._fitted = fitted(self._encoder)

    def query_tone(self, text: str, vector: Vectors) -> Tone | None:
        """Return the query's tone, or None for a subject with no verdict, such as "battery"."""
        english = hinglish.gloss(text)
        if tone.denies_praise(english):
            return Tone.COMPLAINT
        if self._is_hosted:
            vector = self._encoder.query(english) if self._encoder else vector[:0]
        [probs] = tone.probabilities(
            self._fitted.queries.logits([english], vector[None], tone.IN_QUERY)
        )
        likeliest = TONES[probs.argmax()]
        least = QUERY_CERTAINTY if tone.is_english(english) else IN_OTHER_LANGUAGE
        return likeliest if likeliest != Tone.NEUTRAL and probs.max() >= least else None

    def statement_tones(self, records: Sequence[Record]) -> list[tuple[int, float]]:
        """Return the number of each statement's tone, and its certainty.

        An editor's correction overrides the classifier.
        """
        if not (
            every := [(each.pk, statement) for each in records for statement in each.statements]
        ):
            return []
        texts = [self._english(statement) for _, statement in every]
        if self._is_hosted:
            vectors = examples.vectors_of(self._encoder, texts)
        else:
            vectors = np.array([vector for each in records for vector in each.vectors])
        sizes = np.array([len(each.statements) for each in records if each.statements])
        logits = self._classifier().logits(texts, vectors, tone.IN_STATEMENT)
        tones, certainties = tone.in_context(logits, sizes.cumsum() - sizes)
        found = list(zip(tones.tolist(), certainties.tolist(), strict=True))
        rows = self._corrections().filter(feedback__in=[each.pk for each in records])
        if corrected := {(row.feedback_id, row.statement_hash): Tone(row.tone) for row in rows}:
            for position, (pk, statement) in enumerate(every):
                if given := corrected.get((pk, fingerprint(statement.text))):
                    found[position] = given.number, 1.0
        return found

    def _english(self, statement: Statement) -> str:
        is_glossed = statement.encoded_text != statement.text
        return statement.encoded_text if is_glossed else hinglish.gloss(statement.text)

    def _corrections(self) -> QuerySet[ToneCorrection]:
        return ToneCorrection.objects.filter(workspace=self._deployment.workspace_id)

    def _classifier(self) -> Classifier:
        latest = self._corrections().order_by("-id")[:MAX_CORRECTIONS]
        if not (rows := tuple(latest.values_list("feedback", "statement_hash", "tone"))):
            return self._fitted.statements
        return _corrected(self._encoder, rows)


def fitted(encoder: Encoder | None) -> examples.Fitted:
    if not encoder:
        return _by_words()
    with _lock:
        known = _fitted.get(encoder)
    # Outside the lock, so that a new model's fitting holds up no other's searches.
    found = known or examples.fitted(encoder, settings.MODEL_CACHE)
    with _lock:
        return _fitted.setdefault(encoder, found)


@lru_cache(1)
def _by_words() -> examples.Fitted:
    return examples.fitted(None, settings.MODEL_CACHE)


@lru_cache(8)
def _corrected(encoder: Encoder | None, rows: tuple[tuple[int, str, str], ...]) -> Classifier:
    records = Feedback.objects.filter(pk__in={pk for pk, _, _ in rows})
    texts = {
        fingerprint(statement := record.full_text[start:end]): hinglish.gloss(statement)
        for record in records.only("text", "attached_text")
        for start, end in splitter.split(record.full_text)
    }
    # A statement that has been edited since is no longer there.
    if not (kept := [(texts[key], Tone(name).number) for _, key, name in rows if key in texts]):
        return fitted(encoder).statements
    corrections = examples.Examples([text for text, _ in kept], np.array([n for _, n in kept]))
    return fitted(encoder).corrected(corrections, examples.vectors_of(encoder, corrections.texts))


def _local_encoder(deployment: Deployment) -> Encoder | None:
    """Return the deployment's encoder or, for a hosted model, a small one for its language."""
    if not deployment.version.is_hosted:
        return encoder_cache.encoder(deployment.version)
    try:
        if not deployment.tone_version:
            is_foreign = deployments.is_multilingual(deployment.workspace)
            name = catalogue.MULTILINGUAL if is_foreign else catalogue.STANDARD
            version = model_versions.pinned(name)
            # Tones that were read from words alone, while it was away, are then read again.
            deployment.change(tone_version=version, tone_revision=F("tone_revision") + 1)
            deployment.tone_version = version
        return encoder_cache.encoder(deployment.tone_version)
    except ModelError as error:
        if error.__cause__:  # Without a cause, it repeats a failure that has been logged.
            logger.warning("Tone is read from words alone. %s", error)
        return None
