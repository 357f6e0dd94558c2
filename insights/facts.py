"""The date and rating of many records, as arrays."""

from typing import Any, NamedTuple

import numpy as np
from django.db.models import FloatField, Func, QuerySet
from numpy.typing import NDArray

from core.arrays import Ids
from core.database import dialect
from core.sql import fetch
from feedback.models import Feedback
from search.query import duplicates
from search.query.selection import Selection
from search.registry import deployments


class Seconds(Func):
    """A timestamp's seconds since 1970.

    Django's own date functions run in Python on SQLite, which is far slower.
    """

    output_field = FloatField()
    template = dialect().epoch_seconds("%(expressions)s")


class Facts(NamedTuple):
    records: Ids
    seconds: NDArray[np.float64]  # These two are NaN where there is none.
    ratings: NDArray[np.float64]

    def where(self, keep: NDArray[Any]) -> "Facts":
        return Facts(self.records[keep], self.seconds[keep], self.ratings[keep])

    def among(self, records: Ids) -> "Facts":
        """Returns the facts of those of these records that are here. They must be in order."""
        places = np.searchsorted(self.records, records)
        places, records = places[places < len(self.records)], records[places < len(self.records)]
        return self.where(places[self.records[places] == records])


def load(records: QuerySet[Feedback]) -> Facts:
    """Load the facts of these records, in order of id."""
    pks, seconds, ratings = columns(records, Seconds("submitted_at"), "rating")
    return Facts(pks.astype(np.int64), seconds, ratings).where(np.argsort(pks))


def columns(records: QuerySet[Feedback], *wanted: Any) -> NDArray[np.float64]:
    """Return the records' ids, and then each column that is asked for, as rows of floats."""
    rows = fetch(*records.order_by().values_list("id", *wanted).query.sql_with_params())
    return np.array(rows, float).reshape(-1, 1 + len(wanted)).T


def folded(selection: Selection, own: Facts) -> Facts:
    """Drops the near-duplicates among these records, if the selection's list would."""
    if not (selection.options.collapse and len(own.records)):
        return own
    order = np.lexsort((own.records, np.nan_to_num(own.seconds, nan=-np.inf)))
    kept = duplicates.collapse(deployments.active(selection.workspace), own.records[order[::-1]])
    return own.where(np.isin(own.records, list(kept)))
