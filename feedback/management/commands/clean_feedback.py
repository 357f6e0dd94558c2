from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from core.commands import printable
from feedback.models import Cleanup
from feedback.privacy import cleanup
from jobs.locks import exclusive
from jobs.models import State
from jobs.runner import lock_name
from workspaces.management.base import WorkspaceCommand


class Command(WorkspaceCommand):
    help = "Clean the stored records, for good. The server's worker then embeds those that changed."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        for flag, text in {
            "--html": "turn HTML into readable text",
            "--quotes": "fold quoted mail and signatures",
            "--mask": "mask what the workspace masks in new feedback",
            "--personal-fields": "remove the fields that look like people's names or addresses",
        }.items():
            parser.add_argument(flag, action="store_true", help=text)
        parser.add_argument("--field", action="append", default=[], help="remove it; repeatable")

    def handle(self, *, workspace: str, verbosity: int, **options: Any) -> None:
        target = self.workspace_to_read(workspace)
        if not any(
            options[name] for name in ["html", "quotes", "mask", "personal_fields", "field"]
        ):
            raise CommandError("Give --html, --quotes, --mask, --personal-fields or --field.")
        personal = cleanup.personal_fields(target) if options["personal_fields"] else []
        job = Cleanup(
            workspace=target,
            converts_html=options["html"],
            folds_quotes=options["quotes"],
            masks=options["mask"],
            removes_fields=[*personal, *options["field"]],
        )
        with exclusive(lock_name(Cleanup, target.pk)):
            cleanup.start(job)
            with tqdm(total=job.total, unit=" records", leave=False, disable=not verbosity) as bar:
                cleanup.run(job, lambda: bar.update(job.done - bar.n))
        if job.state != State.DONE:
            raise CommandError(job.error)
        summary = f"Records changed: {job.changed:,} of {job.total:,}."
        if job.removes_fields:
            summary += f" Fields removed: {', '.join(job.removes_fields)}."
        self.say(printable(summary))
