"""Starts the web server and its worker, for `serve` and `runserver`."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from embedsite import http_server
from feedback.importing.readers.table import FILE_BYTES
from jobs import worker
from search.encoders.spec import ModelError
from search.models import ModelVersion
from search.registry import deployments, encoder_cache, model_versions
from workspaces import first_admin


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket, and the URL at which a browser on this machine reaches it."""
    ipv6 = ":" in host
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
    )
    name = f"[{host}]" if ipv6 else host
    if host in ("0.0.0.0", "::"):
        name = "localhost"
    settings.ALLOWED_HOSTS.append(name)
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def prepare_model(say: Callable[[str], None]) -> None:
    """Download and load the default model in the foreground, where its progress can be seen."""
    if not ModelVersion.objects.filter(name=(name := model_versions.default_name())).exists():
        say(f"Getting the model {name} ready. This happens once.")
    try:
        encoder_cache.encoder(deployments.default_version())
    except ModelError as error:
        say(f"{error}\nEmbedsite will keep trying. Until then, search matches words only.")


def start_worker() -> None:
    """Start the worker in this process, unless separate workers take tasks from Redis."""
    if not settings.REDIS_URL:
        worker.start_on_thread()


def serve(application: WSGIHandler, listener: socket.socket) -> None:
    """Serve requests until Ctrl-C or SIGTERM, and then end the process."""
    # An import's thread would otherwise hold up a search for 5 ms at each of its queries.
    sys.setswitchinterval(0.0002)
    # Each full collection would otherwise pause a request to visit all that has been imported.
    gc.freeze()
    # Just over the largest file, so that it is we who say why a larger one is refused.
    limit = FILE_BYTES + 2**28
    options: dict[str, Any] = {"threads": 8, "ident": "Embedsite", "max_request_body_size": limit}
    if settings.BEHIND_TLS:
        options["trusted_proxy"] = "*"
        options["trusted_proxy_headers"] = {"x-forwarded-proto", "x-forwarded-for"}
    # On an interrupt, waitress gives the requests in progress five seconds. A second ends that.
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        http_server.create(application, listener, **options).run()
    worker.exit_process()


def start_url(address: str) -> str:
    """Return the link that creates the first account or, once there is one, the home page."""
    return address + (first_admin.path() if first_admin.is_needed() else "/")


def greeting(address: str) -> str:
    if first_admin.is_needed():
        return f"Embedsite is running. Create the first account at\n\n    {start_url(address)}\n"
    return f"Embedsite is running at {start_url(address)}"


def has_desktop() -> bool:
    """Tell whether there is a display. Without one, `webbrowser` takes over the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
