from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from core.commands import Command as BaseCommand
from jobs import worker


class Command(BaseCommand):
    help = "Hand the site's regular chores to workers that were started with --no-chores."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--heartbeat", metavar="FILE", type=Path, help="touch it while alive")

    def handle(self, *, heartbeat: Path | None, **_: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `embedsite serve` does the chores.")
        self.say("The scheduler is running.")
        worker.schedule(heartbeat)
