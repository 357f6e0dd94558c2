from django.core.management.commands import runserver

from core.commands import migrate
from embedsite import server


class Command(runserver.Command):
    help = "Run Django's development server and, unless REDIS_URL is set, the worker."
    addr: str

    def check_migrations(self) -> None:
        migrate()

    def on_bind(self, server_port: int) -> None:
        server.start_worker()
        host = f"[{self.addr}]" if ":" in self.addr else self.addr
        self.stdout.write(server.greeting(f"http://{host}:{server_port}"))
        self.stdout.flush()
