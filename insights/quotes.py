"""Picks the statements that stand for a theme or a topic."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from core import ids
from feedback.extracts.extract import Columns
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from search.query import keywords
from workspaces.models import Workspace

# Quotes are chosen among so many of a group's records: those that were stored last.
RECORDS = 200
# So many statements are read for each quote, since some repeat another.
SPARE = 3
MAX_SHARED_WORDS = 0.6


class Quote(NamedTuple):
    record: Feedback
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.record.full_text[self.start : self.end].strip()


class _Candidate(NamedTuple):
    fit: float
    record: int
    start: int
    end: int  # Or 0 for the whole text.


def pick(
    workspace: Workspace, groups: Mapping[int, tuple[list[Columns], Facts]], limit: int
) -> dict[int, list[Quote]]:
    """Returns typical statements of each group, from its given records. None repeats another."""
    wanted = 1 + SPARE * (limit - 1)
    best = {
        key: _best(sources, facts.at(np.arange(max(facts.size - RECORDS, 0), facts.size)), wanted)
        for key, (sources, facts) in groups.items()
    }
    chosen = ids.subquery({each.record for found in best.values() for each in found})
    records = workspace.feedback.filter(pk__in=chosen).in_bulk()
    return {key: list(islice(_varied(found, records), limit)) for key, found in best.items()}


def _best(sources: list[Columns], latest: Facts, count: int) -> list[_Candidate]:
    found: list[_Candidate] = []
    for rows in sources:
        if len(rows["records"]):
            places = np.searchsorted(rows["records"], latest.records)
            places = places[rows["records"].take(places, mode="clip") == latest.records]
            places = places[np.argsort(rows["fit"][places], kind="stable")[-count:]]
            columns = (rows[name][places].tolist() for name in ["fit", "records", "start", "end"])
            found += map(_Candidate, *columns)
    return sorted(found, reverse=True)[:count]


def _varied(candidates: list[_Candidate], records: dict[int, Feedback]) -> Iterator[Quote]:
    chosen: list[tuple[int, set[str]]] = []
    for each in candidates:
        if record := records.get(each.record):
            quote = Quote(record, each.start, each.end or len(record.full_text))
            words = set(keywords.words(quote.text))
            if not any(
                other == each.record or len(words & seen) >= MAX_SHARED_WORDS * len(words | seen)
                for other, seen in chosen
            ):
                chosen.append((each.record, words))
                yield quote
