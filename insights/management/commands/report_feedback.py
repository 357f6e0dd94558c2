import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.http import QueryDict

from core.commands import add_options, printable
from feedback.metadata import METADATA
from insights.reports import contents, files
from insights.reports.serializers import ReportQuerySerializer
from workspaces.management.base import WorkspaceCommand

BY_ENDING = {f".{ending}": format for format, (_, ending, _) in files.FORMATS.items()}


class Command(WorkspaceCommand):
    help = "Report the top complaints, praise and requests, and what changed."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_options(parser, ReportQuerySerializer())
        parser.add_argument(
            "--metadata",
            metavar="NAME=VALUE",
            action="append",
            default=[],
            help="a filter on one of your own fields",
        )
        parser.add_argument("--json", action="store_true", help="print what the API returns")
        parser.add_argument(
            "--output", metavar="FILE", type=Path, help="standard output by default"
        )
        parser.add_argument(
            "--site",
            metavar="URL",
            default="http://127.0.0.1:8000",
            help="the address that links lead to (default: %(default)s)",
        )

    def handle(
        self, *, workspace: str, output: str | Path | None, site: str, **options: Any
    ) -> None:
        path = Path(output) if output else None
        usual = "json" if options["json"] else BY_ENDING.get(path.suffix.lower() if path else "")
        options["format"] = format = options["format"] or usual or "text"
        if not site.startswith(("http://", "https://")):
            raise CommandError("--site: Write it like https://feedback.example.com.")
        if format == "xlsx" and not path and sys.stdout.isatty():
            raise CommandError("--output: Name a file for the workbook.")
        report = contents.build(self.workspace_to_read(workspace), _query(options), site)
        if report.ignored_days:
            self.stderr.write("--days: No record has a date, so the report is of all time.")
        content = files.write(report, format)
        try:
            if path:
                path.write_bytes(content)
            elif format == "xlsx":
                sys.stdout.buffer.write(content)
            else:
                self.say(printable(content.decode()))
        except BrokenPipeError:
            sys.stderr.close()  # Its reader, such as `head`, has all that it wants.
        except OSError as problem:
            raise CommandError(problem) from problem


def _query(options: dict[str, Any]) -> QueryDict:
    """Returns the command's options as the API's parameters."""
    query = QueryDict(mutable=True)
    for name in ReportQuerySerializer().get_fields():
        if (value := options.get(name)) is not None and value is not False:
            query[name] = "true" if value is True else str(value)
    for each in options["metadata"]:
        name, _, value = each.partition("=")
        if not name or not value:
            raise CommandError("--metadata: Write it like version=4.2.")
        query[METADATA + name] = value
    return query
