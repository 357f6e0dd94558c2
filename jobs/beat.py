"""Celery's beat, with a schedule that is kept in memory."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from celery import beat

from jobs import dispatch

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Scheduler(beat.Scheduler):
    """Sends each entry at the start and then by its period, and never waits for the broker."""

    producer = None  # type: ignore[assignment]
    heartbeat: Path | None = None

    def setup_schedule(self) -> None:
        self.update_from_dict(
            {
                name: entry | {"last_run_at": LONG_AGO}
                for name, entry in self.app.conf.beat_schedule.items()
            }
        )

    def keep_only(self, queues: Collection[str]) -> None:
        """Drops the entries whose tasks go to other queues."""
        for name, entry in list(self.schedule.items()):
            if dispatch.queue_of(self.app.tasks[str(entry.task)]) not in queues:
                del self.schedule[name]

    def apply_async(self, entry: beat.ScheduleEntry, *args: Any, **kwargs: Any) -> Any:
        dispatch.send(self.app.tasks[str(entry.task)])

    def adjust(self, n: float, drift: float = 0) -> float:
        """Wakes on time. By default, Celery wakes 10 ms early and spins."""
        return n

    def tick(self, *args: Any, **kwargs: Any) -> float:
        if self.heartbeat:
            self.heartbeat.touch()
        return super().tick(*args, **kwargs)
