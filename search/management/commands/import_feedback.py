from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from feedback import csv_file, ingest
from search import backlog, deployments, embedding
from search.encoders.spec import ModelError
from workspaces.management.base import WorkspaceCommand

OPTIONS = {"text": "text", "id": "external_id", "date": "submitted_at", "category": "category"}


class Command(WorkspaceCommand):
    help = "Import files of feedback. The records are searchable when this returns."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        for option in OPTIONS:
            parser.add_argument(f"--{option}-column", metavar="C")

    def handle(self, *, files: list[Path], workspace: str, **options: Any) -> None:
        target = self.workspace_to_write(workspace)
        columns = {f: c for option, f in OPTIONS.items() if (c := options[f"{option}_column"])}
        try:
            for path in files:
                rows = list(csv_file.read(path, columns))
                for start in range(0, len(rows), 2000):
                    ingest.store(target, rows[start : start + 2000])
            deployment = deployments.ensure(target)
            with tqdm(total=backlog.waiting(deployment).count(), desc="Embedding") as bar:
                for left in embedding.drain(deployment):
                    bar.update((bar.total or 0) - left - bar.n)
        except (OSError, ValueError, csv_file.FileError, ModelError) as error:
            raise CommandError(error) from error
