from django.contrib.auth.management.commands import createsuperuser

from workspaces.management.base import migrate


class Command(createsuperuser.Command):
    def check_migrations(self) -> None:
        migrate()
