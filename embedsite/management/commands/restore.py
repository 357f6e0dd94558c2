from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from core.commands import Command as BaseCommand
from embedsite.backups import restoration
from feedback.models import Feedback


class Command(BaseCommand):
    help = "Fill an empty site, on either database, from a backup or a db.sqlite3."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, verbosity: int, **_: Any) -> None:
        try:
            with tqdm(desc="Restoring", unit=" rows", leave=False, disable=not verbosity) as bar:
                restoration.restore(file, bar.reset, bar.update)
        except (restoration.CannotRestore, OSError) as error:
            raise CommandError(f"{file}: {getattr(error, 'strerror', error)}") from error
        self.say(f"Records restored: {Feedback.objects.count():,}.")
