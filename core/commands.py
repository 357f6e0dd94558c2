"""The base class of commands, and options that mirror a serializer."""

import re
from typing import Any, TypeVar

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from rest_framework.exceptions import ValidationError as InvalidOptions
from rest_framework.serializers import BooleanField, ListField, Serializer

from core.api import first_error
from core.database import dialect
from core.signals import already_migrated

S = TypeVar("S", bound=Serializer[Any])

POSITIONAL = {"q": "QUERY", "model": "MODEL", "threshold": "THRESHOLD"}


def migrate() -> None:
    """Apply new migrations, and let apps update what they keep outside migrations."""
    # The receivers of post_migrate run last, so a run that was killed has to be repeated.
    unfinished = settings.DATA_DIR / "migrating"
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if unfinished.exists() or executor.migration_plan(executor.loader.graph.leaf_nodes()):
            unfinished.touch()
            call_command("migrate", interactive=False, verbosity=0)
            unfinished.unlink()
        else:
            already_migrated.send(None, using=connection.alias)


class Command(BaseCommand):
    """A command that brings the database up to date first, and fails with a plain message."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            migrate()
            return super().execute(*args, **options)
        except InvalidOptions as error:
            name, message = first_error(error)
            raise CommandError(f"{POSITIONAL.get(name) or _flag(name)}: {message}") from None
        except DatabaseError as error:
            raise CommandError(f"The database {dialect().location()} failed: {error}") from error

    def say(self, message: str) -> None:
        self.stdout.write(message)
        self.stdout.flush()


def printable(text: str) -> str:
    """Return the text without control characters.

    A customer's text could drive a terminal through them.
    """
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def add_options(parser: CommandParser, serializer: Serializer[Any], *excluded: str) -> None:
    """Add an option for each serializer field, so that a command takes what the API does."""
    for name, field in serializer.fields.items():
        action = "append" if isinstance(field, ListField) else "store"
        text = str(field.help_text or "")
        if isinstance(field, BooleanField):
            # A filter has no default, and must not be applied as false when it is left out.
            default = False if field.default is False else None
            parser.add_argument(_flag(name), action="store_true", default=default, help=text)
        elif name not in excluded:
            parser.add_argument(_flag(name), action=action, metavar="X", help=text)


def validate_options(serializer_class: type[S], options: dict[str, Any]) -> S:
    """Return a serializer that has validated the command's options."""
    fields = serializer_class().fields
    given = {name: value for name, value in options.items() if name in fields and value is not None}
    serializer = serializer_class(data=given)
    serializer.is_valid(raise_exception=True)
    return serializer


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
