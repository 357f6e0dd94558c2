"""The stretches of recent feedback that are searched for surges, and what each is held against."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.db.models import FloatField, Func, QuerySet
from django.utils import timezone
from numpy.typing import NDArray

from core.arrays import Ids
from core.database import dialect
from core.sql import fetch
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from insights.alerts import announcer
from insights.algorithms.anomalies import LEAST_RECORDS
from insights.algorithms.surges import LEFT_OUT
from insights.trends.periods import local_date, start_of_day
from workspaces.models import Workspace

# Earlier feedback is that of so many weeks, cut into as many equal parts to see how it swings.
EARLIER_PERIODS = 8
# Older and undated feedback makes it up to this many records.
WANTED_EARLIER = 2_000
LEAST_EARLIER = 20
# With fewer records a week than this, a surge may take two weeks to show.
LOW_WEEKLY_VOLUME = 200
# A batch is a file, or records that were posted with no such pause between.
BATCH_PAUSE = timedelta(seconds=30)
BATCHES_WITHIN = timedelta(hours=1)
MAX_BATCHES = 3


@dataclass(frozen=True, eq=False)
class Window:
    """Some recent records, and the earlier ones that tell what is usual."""

    # For each of the workspace's records: its period from 0 up, the last being recent, or LEFT_OUT.
    periods: Ids
    # How many times less likely by chance a surge must be than in a week. Short windows are many.
    strictness: int

    @property
    def is_recent(self) -> NDArray[np.bool_]:
        return np.asarray(self.periods == EARLIER_PERIODS)

    def counts(self, places: Ids | slice = slice(None)) -> Ids:
        """Returns how many of these records, or of all, each period has."""
        return np.bincount(self.periods[places] + 1, minlength=EARLIER_PERIODS + 2)[1:]


def latest(workspace: Workspace, dated: Facts, batches: list[Ids]) -> list[Window]:
    """Returns the last week that has feedback, its last two days, and these batches."""
    seconds = _times(workspace, dated)
    is_valid = seconds < timezone.now().timestamp() + 86_400  # A later date is a mistake.
    if not (is_valid & (seconds > 0)).any():
        return []
    end = local_date(seconds[is_valid].max()) + timedelta(1)

    def last(days: int) -> NDArray[np.bool_]:
        return np.asarray(is_valid & (seconds >= start_of_day(end - timedelta(days)).timestamp()))

    wanted = [(last(7), 1)]
    if last(7).sum() < LOW_WEEKLY_VOLUME:
        wanted.append((last(14), 5))
    wanted.append((last(2), 50))
    wanted += [(np.isin(dated.records, batch), 200) for batch in batches]

    # Records of one time are shuffled, since a file may be sorted by subject.
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(is_valid))
    in_order = shuffled[np.argsort(seconds[shuffled], kind="stable")]
    usual = last(7 * (EARLIER_PERIODS + 1))
    found: list[Window] = []
    for is_recent, strictness in wanted:
        earlier = in_order[~is_recent[in_order]]
        earlier = earlier[-max(WANTED_EARLIER, int((usual & ~is_recent).sum())) :]
        is_repeat = any(np.array_equal(is_recent, each.is_recent) for each in found)
        if is_recent.sum() >= LEAST_RECORDS and len(earlier) >= LEAST_EARLIER and not is_repeat:
            periods = np.where(is_recent, EARLIER_PERIODS, LEFT_OUT)
            periods[earlier] = np.arange(len(earlier)) * EARLIER_PERIODS // len(earlier)
            found.append(Window(periods, strictness))
    return found


def _times(workspace: Workspace, dated: Facts) -> NDArray[np.float64]:
    """Returns each record's date. Without one, it is when it was posted, or 0 for a file's."""
    seconds = np.nan_to_num(dated.seconds)
    posted = workspace.feedback.filter(submitted_at=None, imported_by=None)
    records, stored = _stored(posted)[:2]
    _, own, given = np.intersect1d(dated.records, records.astype(np.int64), return_indices=True)
    seconds[own] = stored[given]
    return seconds


def last_batches(workspace: Workspace) -> list[Ids]:
    """Returns the recent records of each of the last few batches."""
    records, start = workspace.feedback.all(), timezone.now() - BATCHES_WITHIN
    # Ids rise with time, which has no index of its own.
    before = records.filter(created_at__lte=start).order_by("-id").values_list("id", flat=True)
    fresh = announcer.recent(records.filter(pk__gt=before.first() or 0))
    columns = _stored(fresh)
    batches = [each for each in _split(*columns) if len(each) >= LEAST_RECORDS]
    return [each.astype(np.int64) for each in sorted(batches, key=max)[-MAX_BATCHES:]]


def _stored(records: QuerySet[Feedback]) -> NDArray[np.float64]:
    """Returns three rows: the records' ids, when they were stored, and by which import."""
    # Django's own date functions run in Python on SQLite, which is far slower.
    template = dialect().epoch_seconds("%(expressions)s")
    seconds = Func("created_at", template=template, output_field=FloatField())
    wanted = records.order_by().values_list("id", seconds, "imported_by")
    return np.array(fetch(*wanted.query.sql_with_params()), float).reshape(-1, 3).T


def _split(
    records: NDArray[np.float64], stored: NDArray[np.float64], files: NDArray[np.float64]
) -> Iterator[NDArray[np.float64]]:
    for file in np.unique(files[~np.isnan(files)]):
        yield records[files == file]
    posted = np.flatnonzero(np.isnan(files))
    posted = posted[np.argsort(stored[posted])]
    pauses = np.flatnonzero(np.diff(stored[posted]) > BATCH_PAUSE.total_seconds())
    yield from np.split(records[posted], pauses + 1)
