from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from core.commands import Command as BaseCommand
from embedsite.backups import archives


class Command(BaseCommand):
    help = "Write the whole site to one file. The site can go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, verbosity: int, **_: Any) -> None:
        try:
            with tqdm(desc="Backing up", unit=" rows", leave=False, disable=not verbosity) as bar:
                archives.write(file, bar.update)
        except OSError as error:
            raise CommandError(f"{file} was not written: {error.strerror}.") from error
        self.say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")
