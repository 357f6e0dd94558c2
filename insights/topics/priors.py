"""What a topic takes for its matches before it has been taught: a search's, or a theme's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from django.db.models import F
from django.utils.functional import cached_property

from core import ids
from core.arrays import Flags, Ids, Vectors
from feedback.models import Feedback, fingerprint
from insights.algorithms import boundary
from insights.models import Mention, Move, Topic
from insights.themes.tree import Tree
from search.encoders.encoder import unit
from search.index import stored_vectors
from search.index.quantized_index import NO_TONE
from search.index.spaces import Space
from search.models import Embedding
from search.query.matcher import Matcher
from search.query.options import Options
from search.query.ranking import Ranking
from search.query.scores import Scores
from search.statements.tone import Tone

# What a statement loses by another tone than the topic's, in standard deviations of unrelated ones.
OTHER_TONE_PENALTY = 2.0
# What it gains or loses by being a match or not, where meaning alone does not decide that.
BY_WORDS, BY_THEME = 3.0, 1.0
# A theme's middle is that of so many of its statements, and this share of them lie beyond its edge.
THEME_SAMPLE, OUTLYING = 500, 0.2


class Hit(NamedTuple):
    """How likely a record is to be about a topic, and the span of its likeliest statement."""

    likelihood: float
    start: int | None = None
    end: int | None = None


class Prior(ABC):
    """Scores the statements of an index, by their rows in it."""

    vector: Vectors
    cosines: Vectors
    spread: float
    tone: Tone | None

    def __init__(self, space: Space) -> None:
        self.deployment, self.contents = space.deployment, space.contents

    @property
    @abstractmethod
    def matching_rows(self) -> Ids:
        """The statements by which its records match."""

    @abstractmethod
    def scores(self, rows: Ids) -> Vectors:
        """Returns how far each statement is within the topic, in units of `spread`."""

    @cached_property
    def is_match(self) -> Flags:
        flags = np.zeros(len(self.cosines), bool)
        flags[self.matching_rows] = True
        return flags

    @cached_property
    def moved(self) -> dict[int, bool]:
        """By embedding, whether an editor has put the statement into the topic or out of it."""
        return {}

    def closeness(self) -> Vectors:
        """Returns a quick stand-in for the score of every row."""
        rows = np.arange(len(self.cosines))
        return self.cosines / self.spread - self._tone_penalties(rows) + self.is_match

    def _tone_penalties(self, rows: Ids) -> Vectors:
        if not self.tone:
            return np.zeros(len(rows), np.float32)
        tones = self.contents.statements.tones[rows]
        is_other = (tones != self.tone.number) & (tones != NO_TONE)
        return np.asarray(OTHER_TONE_PENALTY * is_other, np.float32)


class SearchPrior(Prior):
    def __init__(
        self, space: Space, query: str, options: Options, encode: Callable[[str], Vectors]
    ) -> None:
        super().__init__(space)
        self._matcher = matcher = Matcher(space, query, options, encode=encode)
        self._ranking = Ranking(matcher)
        self.vector, self.cosines, self.tone = matcher.vector, matcher.cosines(), matcher.tone
        self.spread = matcher.calibration.spread

    @property
    def matching_rows(self) -> Ids:
        return self._ranking.matches.rows

    def scores(self, rows: Ids) -> Vectors:
        matcher = self._matcher
        found = (self._ranking.scores(matcher.scored(rows)) - matcher.cutoff) / self.spread
        if matcher.query.is_only_a_tone:
            found = np.full(len(rows), OTHER_TONE_PENALTY / 2)
        elif matcher.is_by_words:
            found = np.tanh(found) + np.where(self.is_match[rows], BY_WORDS, -BY_WORDS)
        return (found - self._tone_penalties(rows)).astype(np.float32)


class ThemePrior(Prior):
    def __init__(self, space: Space, topic: Topic) -> None:
        super().__init__(space)
        self._themes = Tree(topic.workspace_id).leaves(topic.theme_id or 0)
        self.tone = Tone(topic.theme.tone) if topic.theme and topic.theme.tone else None
        # A refresh may have left it with no statements of its own.
        yeses = ids.from_queryset(
            Feedback.objects.filter(pk__in=topic.marks.filter(is_match=True).values("feedback"))
        )
        seeds = self.matching_rows
        seeds = seeds if len(seeds) else self.contents.rows_for_records(yeses)
        seeds = seeds[:: len(seeds) // THEME_SAMPLE + 1]
        embeddings = self.contents.statements.embeddings[seeds]
        _, vectors = stored_vectors.by_embedding(self.deployment, embeddings)
        self.vector = unit(vectors.sum(axis=0) + np.float32(1e-6))
        scores = Scores(self.contents, self.vector)
        self.cosines, self.spread = scores.cosines(), max(float(scores.background.std()), 0.01)
        self._edge = float(np.quantile(self.cosines[seeds], OUTLYING)) if len(seeds) else 1.0

    @cached_property
    def matching_rows(self) -> Ids:
        mentioned = Embedding.objects.filter(
            version=self.deployment.version_id,
            feedback__mentions__theme__in=self._themes or [0],
            feedback__mentions__start__lte=F("start"),
            feedback__mentions__end__gt=F("start"),
        )
        statements = self.contents.statements
        is_mentioned = np.isin(statements.embeddings, ids.from_queryset(mentioned))
        return np.flatnonzero(is_mentioned & statements.alive)

    @cached_property
    def moved(self) -> dict[int, bool]:
        moves = Move.objects.filter(feedback__workspace=self.deployment.workspace_id)
        is_in = {
            (record, statement): theme in self._themes
            for record, statement, theme in moves.values_list("feedback", "statement_hash", "theme")
        }
        own = Embedding.objects.filter(
            version=self.deployment.version_id, feedback__in=moves.values("feedback")
        )
        passages = stored_vectors.passages(self.deployment.workspace_id, ids.from_queryset(own))
        keys = {
            pk: (record.pk, fingerprint(record.full_text[start:end]))
            for pk, (record, (start, end)) in passages.items()
        }
        return {pk: is_in[key] for pk, key in keys.items() if key in is_in}

    def scores(self, rows: Ids) -> Vectors:
        found = (self.cosines[rows] - self._edge) / self.spread - self._tone_penalties(rows)
        return (found + np.where(self.is_match[rows], BY_THEME, -BY_THEME)).astype(np.float32)


def mentioned(topic: Topic, records: Ids | None) -> dict[int, Hit]:
    """Returns the records of a followed theme, each with the mention that fits best."""
    mentions = Mention.objects.filter(
        theme__in=Tree(topic.workspace_id).leaves(topic.theme_id or 0)
    )
    if records is not None:
        mentions = mentions.filter(feedback__in=ids.subquery(records))
    rows = list(mentions.order_by("fit").values_list("feedback", "start", "end", "fit"))
    likelihoods = boundary.likelihoods(np.array([row[3] for row in rows]).clip(0) + BY_THEME)
    return {
        record: Hit(likelihood, start, end)
        for (record, start, end, _), likelihood in zip(rows, likelihoods.tolist(), strict=True)
    }
