"""Decides which theme a statement belongs in, from the statements that the themes were found among.

Those anchors are spans of records, and no vector is kept, so themes work with any model.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Ids, Vectors
from feedback.text import masking
from insights.algorithms import communities, neighbours, substance
from insights.algorithms.substance import Kind
from insights.models import Theme
from insights.themes.lens import POOLS, Lens, View
from insights.themes.statements import Statements
from search.statements.tone import COMPLAINT, NEUTRAL, PRAISE, REQUEST, Tone

NEIGHBOURS = 10
# What all its neighbours' votes add to a statement's cosine with a theme's centre.
VOTES = 0.25
# A statement joins no theme below this cosine, or this share of the anchors' median if less.
MIN_COSINE, MIN_OF_MEDIAN = 0.33, 0.6
# That much of it will do where no other theme is half as near, as happens when there are few.
UNRIVALLED = 0.6
# A tone that is less certain than this may be wrong.
DOUBTFUL = 0.75
# The themes that gather statements with no word for a subject, by label.
VAGUE_COMPLAINTS, VAGUE_PRAISE, NON_ANSWERS = (
    "Complaints with no detail",
    "Praise with no detail",
    "No answer",
)
GATHERERS = {
    VAGUE_COMPLAINTS: (Tone.COMPLAINT, Theme.Aside.VAGUE),
    VAGUE_PRAISE: (Tone.PRAISE, Theme.Aside.VAGUE),
    NON_ANSWERS: (Tone.NEUTRAL, Theme.Aside.NON_ANSWER),
}
# A quote has from so many characters to so many.
QUOTE_LENGTHS = [0, 25, 120, 300]


def pool_for(theme: Theme) -> int:
    return Tone(theme.tone).number if theme.tone in (Tone.PRAISE, Tone.REQUEST) else COMPLAINT


@dataclass(frozen=True)
class Pool:
    """The themes of one tone."""

    themes: Ids
    centres: Vectors
    anchors: Vectors
    labels: Ids  # Each anchor's place in `themes`.
    min_cosine: float

    @classmethod
    def from_anchors(cls, anchors: Vectors, themes: Ids) -> Self:
        names, labels = np.unique(themes, return_inverse=True)
        centres = communities.centres(anchors, labels)
        median = float(np.median((anchors * centres[labels]).sum(axis=1)))
        return cls(names, centres, anchors, labels, min(MIN_COSINE, MIN_OF_MEDIAN * median))

    def nearest(self, vectors: Vectors) -> Ids:
        """Returns each vector's theme, or 0 if it is like none."""
        cosines = vectors @ self.centres.T
        scores, every = cosines.copy(), np.arange(len(vectors))
        voters = min(NEIGHBOURS, communities.links(len(self.anchors)))
        for column in neighbours.nearest(vectors, self.anchors, voters)[1].T:
            scores[every, self.labels[column]] += VOTES / voters
        best = scores.argmax(axis=1)
        own = cosines[every, best]
        cosines[every, best] = 0
        has_no_rival = (own >= UNRIVALLED * self.min_cosine) & (cosines.max(axis=1) < own / 2)
        return np.where((own >= self.min_cosine) | has_no_rival, self.themes[best], 0)


@dataclass(frozen=True)
class Sorter:
    lens: Lens
    pools: dict[int, Pool]
    gatherers: dict[str, int]
    bursts: dict[str, int]  # The theme of each text that was sent over and over, by its gist.

    @classmethod
    def from_anchors(
        cls, lens: Lens, said: Statements, view: View, anchored: Ids, themes: Mapping[int, Theme]
    ) -> Self:
        """Builds it from statements and each one's theme, which is 0 unless it is an anchor."""
        bursts = _bursts(said, anchored, themes)
        # Spam of one text draws only copies, or it would hide real complaints that are like it.
        is_copied = np.isin(anchored, [pk for pk in bursts.values() if themes[pk].aside])
        pools = {}
        for number in POOLS:
            own = [pk for pk, theme in themes.items() if pool_for(theme) == number]
            if (rows := np.isin(anchored, own) & ~is_copied).any():
                pools[number] = Pool.from_anchors(view.vectors[rows], anchored[rows])
        gatherers = {t.found_label: pk for pk, t in themes.items() if t.found_label in GATHERERS}
        return cls(lens, pools, gatherers, bursts)

    def pools_for(self, said: Statements, view: View) -> Ids:
        """Returns the pool in which each statement looks for a theme.

        Where there are too few requests for a theme, "Please lower your prices" is a complaint.
        """
        is_alone = (view.pools > COMPLAINT) & ~np.isin(view.pools, list(self.pools))
        may_complain = (said.tones == REQUEST) | (said.certainties < DOUBTFUL)
        return np.where(is_alone & may_complain, COMPLAINT, view.pools)

    def themes(self, said: Statements, view: View) -> Ids:
        """Returns each statement's theme, or 0."""
        found, pools = self._gathered(said, view), self.pools_for(said, view)
        for number, pool in self.pools.items():
            found[pools == number] = pool.nearest(view.vectors[pools == number])
        if self.bursts:
            copies = [self.bursts.get(substance.gist(text), 0) for text in said.record_texts()]
            spam = np.array(copies)[said.positions()]
            found = np.where(spam > 0, spam, found)
        return found

    def fits(self, said: Statements, view: View, themes: Ids) -> Vectors:
        """Returns how good a quote each statement is: typical, sure in tone, and easy to read."""
        fits = np.interp(said.ends - said.starts, QUOTE_LENGTHS, [-0.3, 0, 0, -0.2])
        fits += 0.2 * said.certainties - 0.1 * (said.tones == NEUTRAL)
        fits -= 0.06 * np.array([text[:1].islower() for text in said.texts])  # Half a sentence.
        fits -= 0.3 * np.array([bool(masking.find(t, masking.EVERYTHING)) for t in said.texts])
        fits -= 0.12 * (said.languages != self.lens.language)
        for pool in self.pools.values():
            rows = np.flatnonzero(np.isin(themes, pool.themes))
            centres = pool.centres[np.searchsorted(pool.themes, themes[rows])]
            fits[rows] += np.einsum("ij,ij->i", view.alone[rows], centres)
        return np.asarray(fits, np.float32)

    def _gathered(self, said: Statements, view: View) -> Ids:
        """Returns the themes of the statements whose whole record names no subject."""
        is_empty = said.in_record(view.kinds == Kind.SPECIFIC) == 0
        is_verdict = view.kinds == Kind.VAGUE
        cases = {
            VAGUE_COMPLAINTS: is_verdict & (said.tones == COMPLAINT),
            VAGUE_PRAISE: is_verdict & (said.tones == PRAISE),
            NON_ANSWERS: np.ones(len(is_empty), bool),
        }
        found = np.select(list(cases.values()), [self.gatherers.get(label, 0) for label in cases])
        return np.where(is_empty, found, 0)


def _bursts(said: Statements, anchored: Ids, themes: Mapping[int, Theme]) -> dict[str, int]:
    """Returns the themes of spam, restored or not, that hold one text, by that text's gist."""
    found = {}
    for pk, theme in themes.items():
        if theme.aside == Theme.Aside.SPAM or (theme.is_shaped and not theme.given_label):
            own = said.where(np.isin(said.records, said.records[anchored == pk]))
            if len(gists := set(map(substance.gist, own.record_texts()))) == 1:
                found[gists.pop()] = pk
    return found
