"""The two sides of a comparison. A side's own parameters start with `a.` or `b.`."""

from dataclasses import dataclass
from datetime import timedelta

from django.http import QueryDict
from rest_framework.exceptions import ValidationError

from feedback.filters import FILTERS
from insights.serializers import SelectionSerializer
from insights.trends.periods import Periods
from search.query.selection import Selection
from search.web import pages

NAMES = "ab"
DATES = ["since", "until"]
DAYS_COMPARED = 28
# For each end of a range, which of two values is the narrower.
_NARROWER = {name: min for name, each in FILTERS.items() if each.range_start} | {
    each.range_start: max for each in FILTERS.values() if each.range_start
}


@dataclass(frozen=True)
class Side:
    name: str
    own: QueryDict  # As they were given, without the prefix.
    query: QueryDict  # With those that both sides share.

    def serializer(self) -> SelectionSerializer:
        return SelectionSerializer.from_query(self.query)

    @property
    def dates(self) -> list[str | None]:
        return [self.query.get(name) for name in DATES]

    @property
    def segment(self) -> dict[str, list[str]]:
        """Its parameters other than dates."""
        return {name: values for name, values in self.query.lists() if name not in DATES}


def read(url: QueryDict) -> list[Side]:
    """Returns both sides. Their ranges narrow the shared ones, and other filters replace them."""
    prefixes = tuple(f"{name}." for name in NAMES)
    given = [(key, values) for key, values in url.lists() if any(values)]
    shared = _query([(key, values) for key, values in given if not key.startswith(prefixes)])
    found = []
    for name, prefix in zip(NAMES, prefixes, strict=True):
        own = _query([(k.removeprefix(prefix), v) for k, v in given if k.startswith(prefix)])
        query = _as_filters(shared)
        for key, values in _as_filters(own).lists():
            is_range = key in _NARROWER and key in query
            query.setlist(
                key, [_narrower(key, values[-1], str(query[key]))] if is_range else values
            )
        found.append(Side(name, own, query))
    return found


def split_in_time(a: Side, b: Side, selection: Selection) -> bool:
    """Gives two sides with the same records a period each, and tells whether it could.

    They get the two halves of the dates that were asked for, or else of the last eight weeks.
    """
    if not (days := Periods.covering(selection.unfolded().facts.times, "day", 1)):
        return False
    filters = selection.options.filters
    first, last = days.under(selection.workspace, filters).coverage.days
    if not filters.since:
        first = max(first, last - timedelta(2 * DAYS_COMPARED - 1))
    if first >= last:
        return False
    middle = first + timedelta((last - first).days // 2)
    a.query.setdefault("since", str(first))
    a.query["until"], b.query["since"] = str(middle), str(middle + timedelta(1))
    b.query.setdefault("until", str(last))
    return True


def _query(parameters: list[tuple[str, list[str]]]) -> QueryDict:
    query = QueryDict(mutable=True)
    for key, values in parameters:
        query.setlist(key, values)
    return query


def _as_filters(query: QueryDict) -> QueryDict:
    """Returns a copy in which a form's own field and its value are one parameter."""
    query = pages.as_api_query(query)
    for name in ["field", "value", "top_k"]:
        query.pop(name, None)
    return query


def _narrower(name: str, own: str, shared: str) -> str:
    try:
        return _NARROWER[name](own, shared, key=FILTERS[name].parameter().run_validation)
    except ValidationError:
        return own  # The side's serializer says what is wrong with it.
