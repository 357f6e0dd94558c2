from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from core.commands import Command as BaseCommand
from jobs import worker
from jobs.queues import Queue


class Command(BaseCommand):
    help = "Run Celery's beat, to hand the site's chores to workers that have --no-chores."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--heartbeat", metavar="FILE", type=Path, help="touch it while alive")

    def handle(self, *, heartbeat: Path | None, **_: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `embedsite serve` does the chores.")
        self.say("The scheduler is running.")
        worker.beat([Queue.UPKEEP], heartbeat)
