import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from core.commands import Command as BaseCommand
from jobs import worker
from jobs.queues import Queue


class Command(BaseCommand):
    help = "Run a Celery worker that takes its tasks from REDIS_URL. Any number can run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--no-chores", action="store_true", help="leave them to a scheduler")
        parser.add_argument("--heartbeat", metavar="FILE", type=Path, help="touch it while alive")
        parser.add_argument(
            "--queue",
            action="append",
            default=[],
            choices=[queue.value for queue in Queue],
            dest="queues",
            metavar="NAME",
            help="take tasks from this queue alone; repeatable",
        )

    def handle(
        self, *, no_chores: bool, heartbeat: Path | None, queues: list[str], **_: Any
    ) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `embedsite serve` runs its own worker.")
        self.say("The worker is running.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            worker.run(not no_chores, heartbeat, queues)
        worker.exit_process()
