from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from core.commands import Command
from core.database import locked_transaction
from workspaces.models import DEFAULT_NAME, Workspace


class WorkspaceCommand(Command):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--workspace", metavar="NAME", default=DEFAULT_NAME)

    def workspace_to_read(self, name: str) -> Workspace:
        if workspace := Workspace.named(name).first():
            return workspace
        names = ", ".join(Workspace.objects.values_list("name", flat=True)) or "none yet"
        raise CommandError(f"There is no workspace '{name}'. Workspaces: {names}.")

    @locked_transaction("workspaces")
    def workspace_to_write(self, name: str) -> Workspace:
        if workspace := Workspace.named(name).first():
            return workspace
        workspace = Workspace(name=name)
        try:
            workspace.full_clean(exclude=["slug"])
        except ValidationError as error:
            raise CommandError(f"--workspace: {error.messages[0]}") from error
        workspace.save()
        return workspace
