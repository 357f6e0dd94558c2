"""The date, rating and theme of many records, as arrays."""

from typing import Any, NamedTuple

import numpy as np
from django.db.models import FloatField, Func, QuerySet
from numpy.typing import NDArray

from core.arrays import Ids
from core.database import dialect
from core.sql import fetch
from feedback.models import Feedback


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
    themes: Ids  # 0 for none.

    def where(self, keep: NDArray[Any]) -> "Facts":
        return Facts(self.records[keep], self.seconds[keep], self.ratings[keep], self.themes[keep])


def load(records: QuerySet[Feedback]) -> Facts:
    """Load the facts of these records."""
    pks, seconds, ratings, themes = columns(
        records, Seconds("submitted_at"), "rating", "placement__theme"
    )
    return Facts(pks.astype(np.int64), seconds, ratings, np.nan_to_num(themes).astype(np.int64))


def columns(records: QuerySet[Feedback], *wanted: Any) -> NDArray[np.float64]:
    """Return the records' ids, and then each column that is asked for, as rows of floats."""
    rows = fetch(*records.order_by().values_list("id", *wanted).query.sql_with_params())
    return np.array(rows, float).reshape(-1, 1 + len(wanted)).T
