"""The Celery queues, and how many tasks of each a worker runs at once."""

from enum import StrEnum


class Queue(StrEnum):
    """Each has its own threads, so that long work of one kind never holds up another kind."""

    EMBEDDING = "embedsite.embedding"
    BACKFILL = "embedsite.backfill"
    HOSTED = "embedsite.hosted"
    IMPORTS = "embedsite.imports"
    INSIGHTS = "embedsite.insights"
    COMPARISONS = "embedsite.comparisons"
    TRAINING = "embedsite.training"
    MEDIA = "embedsite.media"
    ALERTS = "embedsite.alerts"
    UPKEEP = "embedsite.upkeep"
    SWEEPS = "embedsite.sweeps"


# One is enough for the others, since a model uses every core. These mostly wait for something.
THREADS = dict.fromkeys(Queue, 1) | {
    Queue.HOSTED: 2,
    Queue.IMPORTS: 3,
    Queue.ALERTS: 2,
    Queue.UPKEEP: 2,
}
