"""Corrects a query's misspelt words to words that the workspace has."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from django.db.models.functions import Left

from feedback.models import Feedback
from search.index import terms, words
from search.query import keywords
from search.query.parser import Query
from search.statements import hinglish

CANDIDATE = re.compile(r"(?<![\w'’@./-])[A-Za-z]{4,30}(?![\w'’@/-]|\.\w)")
# Words of this length may have two mistakes.
LONG_WORD = 8
# Customers misspell too. A word that they use gives way only to one this much commoner.
COMMONER = 10
MAX_WORDS = 12
RECORDS_READ = 20_000


def correct_spelling(
    query: Query, workspace_id: int, turnover: int, is_known: Callable[[str], bool]
) -> Query:
    """Return the query with its misspelt words corrected.

    It leaves alone quoted phrases, names and words that exist, in the workspace or not.
    """
    if len(query.subject.split()) > MAX_WORDS:
        return query
    kept = {word for phrase in query.phrases for word in keywords.words(phrase)}
    kept |= set(keywords.names(query.subject, lambda _: True))
    corrections = {}
    for word in {word.lower() for word in CANDIDATE.findall(query.subject)} - kept:
        exists = is_known(word) or keywords.is_english(word) or hinglish.is_hindi(word)
        if not exists and (better := _nearest(word, workspace_id, turnover)):
            corrections[word] = better
    if not corrections:
        return query
    subject = CANDIDATE.sub(lambda m: corrections.get(m[0].lower(), m[0]), query.subject)
    return replace(query, subject=subject, corrections=corrections)


def _nearest(word: str, workspace_id: int, turnover: int) -> str | None:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # Read again only once the workspace has changed by a twentieth or so.
    counts = _vocabulary(workspace_id, round(20 * math.log1p(turnover)))
    most = 2 if len(word) >= LONG_WORD else 1
    near = process.extract(word, list(counts), scorer=OSA.distance, score_cutoff=most, limit=None)
    # A slip seldom hits the first letter, and another word often differs in just that.
    ranked = sorted(
        (distance, not keywords.is_english(other), -counts[other], other)
        for other, distance, _ in near
        if distance and other[0] == word[0]
    )
    if not ranked or terms.phrase(better := ranked[0][-1]) == terms.phrase(word):
        return None
    # The index has the last word, since the vocabulary is a sample, and may be out of date.
    typed, other = (len(words.containing(workspace_id, [each])) for each in [word, better])
    return better if other and other >= COMMONER * typed else None


@lru_cache(8)
def _vocabulary(workspace_id: int, age: int) -> Counter[str]:
    latest = Feedback.objects.filter(workspace=workspace_id).order_by("-id")[:RECORDS_READ]
    counts: Counter[str] = Counter()
    for text in latest.values_list(Left("text", 2_000), flat=True):
        counts.update(keywords.words(text))
    return Counter({word: n for word, n in counts.items() if word.isalpha() and len(word) > 2})
