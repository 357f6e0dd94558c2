"""The records that a query's words, codes and operators pick out, with no need of a model."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import regex
from django.db.models import Q
from django.utils.functional import cached_property
from numpy.typing import NDArray

from core import ids
from core.arrays import Ids, union
from feedback.models import Feedback
from search.index import words
from search.query import keywords
from search.query.parser import Query

# A name in a longer query is one detail among many, so it does not jump the queue.
NAME_QUERY = 2
# A code or name in more records than this, and than this share of them, singles nothing out.
COMMON, COMMON_SHARE = 20, 0.005
AMOUNT = regex.compile(r"\p{Sc}\d{1,3}\b(?![.,]\d)")


class Lookups:
    """Looks up one query's words in one workspace."""

    def __init__(self, workspace_id: int, query: Query) -> None:
        self._workspace_id, self._query = workspace_id, query
        self.terms = keywords.terms(query.subject)

    def allowed(self, records: Ids) -> NDArray[np.bool_]:
        """Return whether each record has the quoted phrases, and none of the words left out."""
        query, allowed = self._query, np.ones(len(records), bool)
        for phrase in query.phrases:
            allowed &= np.isin(records, self.containing(phrase))
        # The word index has no currency signs, and a bare 10 is in every other record.
        for amount in self._amounts:
            typed = Feedback.objects.filter(
                Q(text__contains=amount) | Q(attached_text__contains=amount),
                workspace=self._workspace_id,
            )
            allowed &= np.isin(records, ids.from_queryset(typed))
        if query.without_words:
            allowed &= ~np.isin(records, self.containing(*query.without_words))
        if query.without_subject:
            each = map(self.containing, keywords.terms(query.without_subject))
            allowed &= ~np.isin(records, reduce(np.intersect1d, each))
        return allowed

    @cached_property
    def _amounts(self) -> list[str]:
        """The small sums of money that are quoted, or are all that is asked for."""
        query = self._query
        is_alone = query.looked_up and len(self.terms) == 1
        return AMOUNT.findall(query.subject if is_alone else " ".join(query.phrases))[:3]

    @cached_property
    def identified(self) -> Ids:
        """The records whose external id is the query, or one of its codes."""
        subject = self._query.subject.strip()
        codes = {*keywords.codes(subject), *self._query.looked_up}
        typed = [term for term in keywords.TERM.findall(subject) if term.lower() in codes]
        forms = list({f for each in [subject, *typed] for f in [each, each.upper(), each.lower()]})
        return ids.from_sql(
            f"""SELECT id FROM feedback_feedback WHERE workspace_id = %s
            AND NOT (external_id = '') AND external_id IN ({", ".join(["%s"] * len(forms))})""",
            [self._workspace_id, *forms],
        )

    def by_words(self, wanted: list[str]) -> tuple[Ids, NDArray[np.float64]]:
        """Return the records with any of the terms, weighted by how many they have and how rare."""
        each = [self.containing(term) for term in wanted]
        every = np.concatenate([self.identified, *each])
        positions = np.searchsorted(records := union([every]), every)
        rarities = [np.log(1 + 10 * len(records) / (len(found) + 1)) for found in each]
        weights = np.repeat(
            [sum(rarities) + 1, *rarities], list(map(len, [self.identified, *each]))
        )
        return records, np.bincount(positions, weights, len(records)).astype(float).round(6)

    def named(self, size: int, is_known: Callable[[str], bool]) -> tuple[Ids, Ids]:
        """Return the records that rank first for a code or a name, and those that only match."""
        subject = self._query.subject
        codes, names = keywords.codes(subject), keywords.names(subject, is_known)
        leading, trailing = (names, []) if len(self.terms) <= NAME_QUERY else ([], names)
        first = np.concatenate([self.identified, self._rare(codes + leading, size)])
        return first, self._rare(trailing, size)

    def as_typed(self) -> Ids:
        """Return the records that hold a short query as typed.

        They match however far the rest of their text leads from it.
        """
        subject = self._query.subject
        return self.containing(subject) if keywords.is_short(subject) else ids.NONE

    def containing(self, *phrases: str) -> Ids:
        return words.containing(self._workspace_id, phrases)

    def _rare(self, terms: list[str], size: int) -> Ids:
        most = max(COMMON, COMMON_SHARE * size) if len(self.terms) > 1 else np.inf
        each = [found for found in map(self.containing, terms) if len(found) <= most]
        return np.concatenate([ids.NONE, *each])
