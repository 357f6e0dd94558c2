"""Gives themes and emerging issues their labels."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Flags, Ids, Vectors
from insights.algorithms import neighbours, phrases, substance
from insights.models import Theme
from insights.themes.lens import Lens
from insights.themes.sorter import GATHERERS
from insights.themes.statements import Statements
from search.models import Deployment
from search.registry import encoder_cache
from search.statements import records
from search.statements.readers import Reader, Record
from search.statements.tone import TONES

TEXTS = 300
SPARE = 4
TWINS = 0.78
BACKGROUND = 1_000


def labels(
    deployment: Deployment, lens: Lens, said: Statements, groups: Sequence[Ids]
) -> list[list[str]]:
    """Returns the possible labels of each group of rows, the best first."""
    vectors = lens.project(said.vectors)

    def read(texts: list[str]) -> list[phrases.Reading]:
        given = _as_statements(deployment, texts)
        raw = _encoded(deployment, given)
        alone = [Record(0, [each], [vector]) for each, vector in zip(given, raw, strict=True)]
        tones = Reader(deployment).statement_tones(alone)
        chances = [[sure if n == tone else 0 for n in range(len(TONES))] for tone, sure in tones]
        return list(map(phrases.Reading, lens.project(raw), chances))

    described = [_group(said.where(rows), vectors[rows]) for rows in groups]
    background = said.texts[:: 1 + len(said.texts) // BACKGROUND].tolist()
    found = phrases.labels(described, read, lens.brands, background)
    # Those labels are how the themes that gather the vague are known.
    return [[label for label in each if label not in GATHERERS][: 1 + SPARE] for each in found]


def twins(deployment: Deployment, lens: Lens, texts: Sequence[str]) -> Flags:
    """Returns, for each two of these labels, whether they mean the same or have one subject."""
    vectors = lens.project(_encoded(deployment, _as_statements(deployment, texts)))
    subjects = [substance.subject_stems(text) for text in texts]
    share_subject = [[bool(one) and one == other for other in subjects] for one in subjects]
    return np.asarray((vectors @ vectors.T >= TWINS) | share_subject)


def give(theme: Theme, found: Sequence[str]) -> None:
    """Gives a theme the first of these labels, and the rest to spare.

    It keeps the one that it has while that is among them, so that reports read alike each week.
    """
    ordered = sorted(found, key=lambda label: label != theme.found_label) or [phrases.NO_LABEL]
    theme.found_label, *theme.spare_labels = ordered


def _as_statements(deployment: Deployment, texts: Sequence[str]) -> list[records.Statement]:
    return [records.statement_at(deployment.version, text, 0, len(text)) for text in texts]


def _encoded(deployment: Deployment, given: list[records.Statement]) -> Vectors:
    encoder = encoder_cache.encoder(deployment.version)
    return encoder.short_queries([each.encoded_text for each in given])


def _group(members: Statements, vectors: Vectors) -> phrases.Group:
    centre = neighbours.centred(vectors.mean(axis=0), np.zeros(1, np.float32))
    order = np.argsort(-(vectors @ centre), kind="stable")
    # The best of each record, and those evenly from the more typical half of a large group.
    order = order[np.sort(np.unique(members.records[order], return_index=True)[1])]
    order = order[: max(TEXTS, len(order) // 2)]
    order = order[:: 1 + (len(order) - 1) // TEXTS]
    tone = int(np.bincount(members.tones.clip(0)).argmax())
    return phrases.Group(members.texts[order].tolist(), centre, tone)
