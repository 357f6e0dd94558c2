import shutil
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core.commands import add_options, validate_options
from feedback.exporting.writers import ExportProblem
from search.query.selection import Selection
from search.web import exports
from search.web.serializers import ExportSerializer
from workspaces.management.base import WorkspaceCommand


class Command(WorkspaceCommand):
    help = "Export a workspace, or all the matches of a search."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_options(parser, ExportSerializer())
        parser.add_argument(
            "--output", metavar="FILE", type=Path, help="standard output by default"
        )

    def handle(self, *, workspace: str, output: str | Path | None, **options: Any) -> None:
        path = Path(output) if output else None
        if path and not options["format"] and path.suffix[1:].lower() in exports.FORMATS:
            options["format"] = path.suffix[1:].lower()
        request = validate_options(ExportSerializer, options)
        given = request.validated_data
        selection = Selection(self.workspace_to_read(workspace), request.options(), given["q"])
        try:
            with exports.export(selection, given["format"]) as file:
                if path:
                    with path.open("wb") as target:
                        shutil.copyfileobj(file, target)
                else:
                    shutil.copyfileobj(file, sys.stdout.buffer)
        except BrokenPipeError:
            sys.stderr.close()  # Its reader, such as `head`, has all that it wants.
        except (ExportProblem, OSError) as problem:
            raise CommandError(problem) from problem
