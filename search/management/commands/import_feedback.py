from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from core.commands import add_options, printable, validate_options
from feedback.importing import importer, reports, uploads
from feedback.importing.options import OptionsSerializer
from feedback.importing.plan import Choices
from feedback.importing.readers.table import FileProblem
from feedback.models import Import
from search.embed import backlog
from search.encoders.spec import ModelError
from search.index import words
from search.management.progress import embed_with_bar, show_job
from search.registry import deployments
from workspaces.management.base import WorkspaceCommand
from workspaces.models import Workspace

REJECTIONS_SHOWN = 10


class Command(WorkspaceCommand):
    help = "Import files of feedback. The records are searchable when this returns."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        add_options(parser, OptionsSerializer())
        parser.add_argument("--no-embed", action="store_true", help="leave that to the server")

    def handle(self, *, files: list[Path], workspace: str, no_embed: bool, **options: Any) -> None:
        given = validate_options(OptionsSerializer, options)
        choices, self.flags = given.choices(), given.flags()
        target = self.workspace_to_write(workspace)
        self.bar = partial(tqdm, leave=False, disable=not options["verbosity"])
        problems = []
        for path in files:
            try:
                self.report(self.store(target, path, choices))
            except (FileProblem, OSError) as problem:
                problems.append(f"{path}: {getattr(problem, 'strerror', problem)}")
        while words.catch_up():
            pass
        if not no_embed and target.feedback.exists():
            self.embed(target, bool(options["verbosity"]))
        if problems:
            raise CommandError(printable("\n".join(problems)))

    def store(self, workspace: Workspace, path: Path, choices: Choices) -> Import:
        job = uploads.receive_file(workspace, path, choices, **self.flags)
        with self.bar(desc="Reading", unit=" rows") as bar:
            importer.run_now(job, partial(show_job, bar, job))
        return job

    def report(self, job: Import) -> None:
        counts = ", ".join(f"{count} {name}" for name, count in job.counts().items())
        lines = [f"{job.name}: {counts}"]
        lines += [f"  {label}: {'; '.join(columns)}" for label, columns in reports.roles(job)]
        lines += [f"  {note}" for note in [*job.notes, *reports.details(vars(job))]]
        for row in islice(job.rejections.order_by("id").iterator(), REJECTIONS_SHOWN):
            lines.append(f"  Rejected line {row.line}, {row.column or 'whole row'}: {row.reason}")
        if job.rejected > REJECTIONS_SHOWN:
            lines.append(f"  All the rejected rows are at {job.get_absolute_url()}")
        self.say(printable("\n".join(lines)))
        if job.rejected and job.rejected + job.skipped == sum(job.counts().values()):
            raise FileProblem("Every row with text was rejected.")

    def embed(self, workspace: Workspace, visible: bool) -> None:
        try:
            deployment = deployments.ensure(workspace)
            embed_with_bar(deployment, visible)
        except ModelError as error:
            raise CommandError(f"{error} The records are stored, and will wait.") from error
        status = backlog.status(workspace, deployment)
        failed = f"; {status.failed} could not be embedded" if status.failed else ""
        self.say(f"Searchable in '{workspace}': {status.embedded}{failed}.")
