from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from jobs import worker
from workspaces.management.base import Command as BaseCommand


class Command(BaseCommand):
    help = "Run a Celery worker that takes its tasks from REDIS_URL."

    def handle(self, **_: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `embedsite serve` runs its own worker.")
        self.say("The worker is running.")
        worker.run()
