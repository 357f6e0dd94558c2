from django.contrib.auth.management.commands import createsuperuser

from core.commands import migrate


class Command(createsuperuser.Command):
    def check_migrations(self) -> None:
        migrate()
