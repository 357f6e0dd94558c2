from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from core.commands import printable
from feedback.attachments import attachment_files
from workspaces.management.base import WorkspaceCommand


class Command(WorkspaceCommand):
    help = "Make a record of each picture and recording. The server's worker then reads them."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "paths", metavar="PATH", nargs="+", type=Path, help="files, folders or zips"
        )
        parser.add_argument(
            "--restore-deleted", action="store_true", help="bring back files that were deleted"
        )

    def handle(self, *, paths: list[Path], workspace: str, verbosity: int, **options: Any) -> None:
        target, outcomes = self.workspace_to_write(workspace), list[attachment_files.Outcome]()
        found = [
            each
            for path in paths
            for each in (sorted(path.rglob("*")) if path.is_dir() else [path])
        ]
        files = [
            path
            for path in found
            if not path.is_dir() and not attachment_files.is_system_file(path.name)
        ]
        for path in tqdm(files, unit=" files", leave=False, disable=not verbosity):
            try:
                with path.open("rb") as file:
                    outcomes += attachment_files.add_as_records(
                        target, path.name, file, options["restore_deleted"]
                    )
            except OSError as error:
                outcomes.append(attachment_files.Outcome(str(path), None, str(error.strerror)))
        failed = [f"{each.name}: {each.error}" for each in outcomes if each.error]
        added = sum(each.is_new for each in outcomes)
        known = len(outcomes) - added - len(failed)
        self.say(f"{added} created, {known} unchanged, {len(failed)} failed")
        if failed:
            raise CommandError(printable("\n".join(failed)))
