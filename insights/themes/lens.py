"""Shows what statements are about, without what would otherwise bring unlike ones together."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import regex

from core.arrays import Flags, Ids, Vectors
from feedback import languages
from insights.algorithms import brands, communities, neighbours, substance
from insights.algorithms.substance import Kind
from insights.themes.statements import Statements
from search.statements.tone import COMPLAINT, NEUTRAL, PRAISE, REQUEST

# Statements are grouped within a pool. Questions and plain reports go with the complaints.
POOLS = [COMPLAINT, PRAISE, REQUEST]
NO_POOL = -1
# How much of its record a statement takes in, so that "it never came" knows what "it" is.
CONTEXT = 0.7
# A source is a help desk if this share of its records ask a question. A short ticket there tells
# one story in several sentences, where a review lists separate points.
ASKING, MIN_ASKING, SHORT_TICKET = 0.3, 10, 6
SURE_PRAISE = 0.9
# The mean of a few statements is a mixture of their subjects. The usual one counts as so many more.
PRIOR = 100
DAY = regex.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day", regex.IGNORECASE)
MIN_MARKED = 5
MAX_LANGUAGES = 12


class View(NamedTuple):
    """Columns with a row for each statement."""

    vectors: Vectors  # With its context.
    alone: Vectors
    pools: Ids
    kinds: Ids  # As far as its words tell.
    leads: Ids  # The row that stands for it: its own, or the first of the story that it is in.

    @property
    def is_lead(self) -> Flags:
        return np.asarray(self.leads == np.arange(len(self.leads)))


@dataclass(frozen=True)
class Lens:
    centre: Vectors
    # Orthonormal rows: the directions in which brands, links, days and languages move a vector.
    nuisances: Vectors
    asking: Vectors  # What requests have in common, as "please add" is.
    brands: frozenset[str]
    help_desks: frozenset[str]
    language: str  # The commonest.

    @classmethod
    def fit(cls, sample: Statements, usual: Vectors) -> Self:
        """Fits it to a sample. `usual` is the mean vector of feedback in general."""
        names = brands.find(sample.texts.tolist(), sample.records.tolist())
        centre = (sample.vectors.sum(axis=0) + PRIOR * usual) / (len(sample.vectors) + PRIOR)
        [(language, _)] = Counter(sample.languages).most_common(1)
        nuisances, desks = _nuisances(sample, names), _help_desks(sample)
        plain = cls(centre, nuisances, 0 * centre, names, desks, language)
        requests = plain.project(sample.vectors[sample.tones == REQUEST])
        return replace(plain, asking=requests.sum(axis=0) / (len(requests) + PRIOR / 2))

    def project(self, vectors: Vectors) -> Vectors:
        """Returns unit vectors that hold only the subject."""
        rest = vectors - self.centre
        return neighbours.centred(rest, (rest @ self.nuisances.T) @ self.nuisances)

    def view(self, said: Statements) -> View:
        positions, alone = said.positions(), self.project(said.vectors)
        kinds = np.array([substance.by_words(text, self.brands) for text in said.texts], np.int64)
        is_specific = kinds == Kind.SPECIFIC
        # A greeting or a thank-you says little of what its record is about.
        lengths = ((said.ends - said.starts) * np.where(is_specific, 1, 0.1)).astype(np.float32)
        wholes = communities.centres(alone * lengths[:, None], positions)[positions]
        sizes = np.bincount(positions)[positions]
        context = (CONTEXT / (sizes - 1).clip(1)).astype(np.float32)
        vectors = neighbours.centred(alone, -context[:, None] * wholes)

        is_praise, is_request = said.tones == PRAISE, said.tones == REQUEST
        vectors[is_request] = neighbours.centred(vectors[is_request], self.asking)
        pools = np.select([is_praise, is_request], [PRAISE, REQUEST], COMPLAINT)
        # Beside praise, a neutral remark is background: "We stayed for three nights."
        pools[(said.tones == NEUTRAL) & (said.in_record(is_praise) > 0)] = NO_POOL

        is_ticket = np.isin(said.sources, list(self.help_desks)) & (sizes <= SHORT_TICKET)
        is_ticket &= said.in_record(is_specific) > 0
        is_ticket &= said.in_record(is_specific & is_praise & (said.certainties > SURE_PRAISE)) == 0
        only_requests = said.in_record(is_specific & ~is_request) == 0
        pools[is_ticket] = np.where(only_requests, REQUEST, COMPLAINT)[is_ticket]
        vectors[is_ticket], kinds[is_ticket] = wholes[is_ticket], Kind.SPECIFIC
        pools[kinds != Kind.SPECIFIC] = NO_POOL
        leads = np.where(is_ticket, said.firsts()[positions], np.arange(len(positions)))
        return View(vectors, alone, pools, kinds, leads)


def _nuisances(sample: Statements, names: frozenset[str]) -> Vectors:
    """Regresses the vectors on whether each has a name, a link, a day or a less common language."""
    named = [brands.named_in(text, names) for text in sample.texts]
    marks = [[name in own for own in named] for name in sorted(names)]
    marks += [[bool(each.search(text)) for text in sample.texts] for each in [substance.LINK, DAY]]
    spoken = Counter(code for code in sample.languages if code not in ("", languages.UNDETERMINED))
    marks += [sample.languages == code for code, _ in spoken.most_common(MAX_LANGUAGES)[1:]]
    # The few that a detector gets wrong are no language.
    least = max(MIN_MARKED, len(named) // 500)
    found = [
        each for each in np.array(marks, np.float32) if least <= each.sum() <= len(named) - least
    ]
    if not found:
        return np.zeros((0, sample.vectors.shape[1]), np.float32)
    design = np.array([*found, *(sample.tones == tone for tone in np.unique(sample.tones))], "f4")
    effects = np.linalg.pinv(design @ design.T) @ (design @ sample.vectors)
    basis: Vectors = np.linalg.qr(effects[: len(found)].T)[0].T
    return basis


def _help_desks(sample: Statements) -> frozenset[str]:
    asks = sample.in_record(np.array([text.endswith(("?", "？", "؟")) for text in sample.texts]))
    firsts = sample.firsts()
    sources = sample.sources[firsts]
    asking, every = Counter(sources[asks[firsts] > 0]), Counter(sources)
    return frozenset(
        s for s, count in asking.items() if count >= max(MIN_ASKING, ASKING * every[s])
    )
