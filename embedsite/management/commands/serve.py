import sys
import threading
import webbrowser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.core.wsgi import get_wsgi_application

from core.commands import Command as BaseCommand
from embedsite import server
from feedback import sample


class Command(BaseCommand):
    help = "Run the web server and, unless REDIS_URL is set, the worker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--demo", action="store_true", help="fill a workspace 'demo' once")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")

    def handle(self, *, host: str, port: int, demo: bool, no_browser: bool, **_: Any) -> None:
        try:
            listener, address = server.listen(host, port)
        except (OSError, OverflowError) as error:
            raise CommandError(
                f"Cannot listen on {host}:{port}. Try another --port or --host. ({error})"
            ) from error
        if demo and (workspace := sample.fill_once()):
            workspace.topics.create(name="Slow delivery", query="slow delivery")
        server.prepare_model(self.say)
        application = get_wsgi_application()
        server.start_worker()
        self.say(f"Data is kept in {settings.DATA_DIR}")
        self.say(server.greeting(address))
        if sys.stdout.isatty() and not no_browser and server.has_desktop():
            link = server.start_url(address)
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.serve(application, listener)
