from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from rest_framework.renderers import JSONRenderer
from tqdm import tqdm

from core.api import validated
from core.commands import add_options, printable, validate_options
from core.errors import Inadvisable, Refused
from evaluation import comparisons, set_files
from evaluation.models import Comparison
from evaluation.serializers import ComparisonRequestSerializer, ComparisonSerializer
from feedback.importing.readers.table import FileProblem
from jobs.locks import exclusive
from jobs.runner import lock_name
from modeladmin import activation, candidates, plain_text, steps
from modeladmin.serializers import (
    ActivationSerializer,
    BudgetSerializer,
    CandidateSerializer,
    ThresholdSerializer,
)
from search.encoders import catalogue
from search.encoders.spec import ModelError
from search.management.progress import embed_with_bar, show_job
from search.models import Deployment
from search.registry import lifecycle
from workspaces.management.base import WorkspaceCommand
from workspaces.models import Workspace

STEPS = {
    "catalogue": "list suggested models",
    "list": "list the workspace's models and their progress",
    "add": "check a model and embed the workspace with it",
    "pause": "pause a backfill",
    "resume": "carry on with a backfill",
    "split": "accept the cost of splitting a hosted model's records into statements",
    "compare": "measure the model in use beside those that are ready",
    "activate": "switch to a model",
    "rollback": "switch back to the model that was in use before",
    "threshold": "fix a model's threshold, or make it automatic",
    "remove": "remove a model and its vectors",
}


class Command(WorkspaceCommand):
    help = "Add a model, compare it on your own data, switch to it, roll back and clean up."

    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(dest="step", required=True, metavar="STEP")
        step: dict[str, Any] = {
            name: subparsers.add_parser(name, help=STEPS[name]) for name in STEPS
        }
        for each in step.values():
            super().add_arguments(each)
        for name in ["pause", "resume", "split", "activate", "threshold", "remove"]:
            step[name].add_argument("model", metavar="MODEL", help="its name, or its number")
        step["add"].add_argument(
            "model",
            metavar="MODEL",
            help="a name or address on huggingface.co, provider:model or a folder",
        )
        step["add"].add_argument("--dry-run", action="store_true", help="only check and estimate")
        add_options(step["add"], CandidateSerializer(), "model")
        add_options(step["resume"], BudgetSerializer())
        for name in ["add", "resume", "split"]:
            step[name].add_argument(
                "--no-embed", action="store_true", help="leave it to the server"
            )
        for name in ["activate", "rollback"]:
            add_options(step[name], ActivationSerializer())
        step["threshold"].add_argument("threshold", metavar="THRESHOLD", help="a cosine, or auto")
        add_options(step["compare"], ComparisonRequestSerializer())
        step["compare"].add_argument("--file", type=Path, help="searches and their expected IDs")
        step["compare"].add_argument("--json", action="store_true", help="as the API gives it")

    def handle(self, *, step: str, workspace: str, **options: Any) -> None:
        if step == "catalogue":
            self.say(plain_text.catalogue())
            return
        self.options = options
        target = (self.workspace_to_write if step == "add" else self.workspace_to_read)(workspace)
        try:
            if step != "list":
                getattr(self, step)(target)
        except Inadvisable as reason:
            raise CommandError(printable(f"{reason} Add --force to switch anyway.")) from None
        except (Refused, ModelError, FileProblem, OSError) as reason:
            raise CommandError(printable(str(reason))) from None
        if step != "compare" and not options.get("dry_run"):
            self.say(printable(plain_text.deployed(target)))

    def add(self, workspace: Workspace) -> None:
        if (folder := Path(self.options["model"])).is_dir():
            self.options["model"] = str(folder.resolve())
        options = validate_options(CandidateSerializer, self.options).validated_data
        candidate = candidates.check(workspace, options, any_folder=True)
        self.say(printable(plain_text.candidate(candidate)))
        if not self.options["dry_run"]:
            deployment, _ = candidates.add(workspace, candidate, options)
            self.embed(deployment)

    def pause(self, workspace: Workspace) -> None:
        lifecycle.pause(self.named(workspace))

    def resume(self, workspace: Workspace) -> None:
        deployment, budget = self.named(workspace), validate_options(BudgetSerializer, self.options)
        steps.resume(deployment, budget.validated_data)
        self.embed(deployment)

    def split(self, workspace: Workspace) -> None:
        lifecycle.split(deployment := self.named(workspace))
        self.embed(deployment)

    def compare(self, workspace: Workspace) -> None:
        if path := self.options["file"]:
            with path.open("rb") as file:
                stored = set_files.read(workspace, path.name, iter(partial(file.read, 2**20), b""))
            self.options["evaluation_set"] = stored.pk
        hidden = not self.options["verbosity"]
        with (
            exclusive(lock_name(Comparison, workspace.pk)),
            tqdm(unit=" searches", leave=False, disable=hidden) as bar,
        ):
            options = validate_options(ComparisonRequestSerializer, self.options).validated_data
            job = comparisons.start_requested(workspace, **options)
            comparisons.run(job, partial(show_job, bar, job))
        if not job.report:
            raise CommandError(printable(job.error) or "The comparison was cancelled.")
        if self.options["json"]:
            self.say(JSONRenderer().render(ComparisonSerializer(job).data).decode())
        else:
            self.say(printable(plain_text.comparison(workspace, job.report, job.k)))
            self.say(f"\nThe whole report is at {job.get_absolute_url()}")

    def activate(self, workspace: Workspace, deployment: Deployment | None = None) -> None:
        deployment = deployment or self.named(workspace)
        if deployment.state in (Deployment.State.READY, Deployment.State.RETIRED):
            self.embed(deployment)
        self.say(printable("\n".join(activation.activate(deployment, self.options["force"]))))

    def rollback(self, workspace: Workspace) -> None:
        if not (earlier := lifecycle.previous(workspace)):
            raise CommandError("There is no earlier model to go back to.")
        self.activate(workspace, earlier)

    def threshold(self, workspace: Workspace) -> None:
        value = None if self.options["threshold"] == "auto" else self.options["threshold"]
        options = validated(ThresholdSerializer(data={"threshold": value}))
        self.say(printable(steps.set_threshold(self.named(workspace), options["threshold"])))

    def remove(self, workspace: Workspace) -> None:
        lifecycle.remove(deployment := self.named(workspace))
        while lifecycle.delete_some_vectors(workspace.pk, deployment.version_id):
            pass

    def embed(self, deployment: Deployment) -> None:
        if not self.options.get("no_embed"):
            embed_with_bar(deployment, bool(self.options["verbosity"]))

    def named(self, workspace: Workspace) -> Deployment:
        """Returns the deployment that the command line names by its number, name or address."""
        name = self.options["model"]
        deployed = workspace.deployments.select_related("version")
        found = [
            each
            for each in deployed
            if name in (str(each.pk), each.version.name, each.version.title)
        ] or list(deployed.filter(version__name=catalogue.full_name(name)))
        if len(found) != 1:
            listed = printable(plain_text.deployed(workspace))
            raise CommandError(f"Give the number of one of this workspace's models.\n{listed}")
        return found[0]
