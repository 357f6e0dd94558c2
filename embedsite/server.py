"""What `serve` and `runserver` do before they take requests."""

import os
import socket
import sys
from collections.abc import Callable
from typing import Any

import waitress
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from feedback.importing.readers.table import FILE_BYTES
from jobs import worker
from search.encoders.spec import ModelError
from search.models import ModelVersion
from search.registry import deployments, encoder_cache, model_versions
from workspaces import first_admin


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and the address at which a browser on this machine reaches it."""
    ipv6 = ":" in host
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
    )
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ipv6 else host
    settings.ALLOWED_HOSTS.append(name)
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def prepare_model(say: Callable[[str], None]) -> None:
    """Do the download where its progress can be seen. Without it, words can still be searched."""
    if not ModelVersion.objects.filter(name=(name := model_versions.default_name())).exists():
        say(f"Getting the model {name} ready. This happens once.")
    try:
        encoder_cache.encoder(deployments.default_version())
    except ModelError as error:
        say(f"{error}\nEmbedsite will keep trying. Until then, search matches words only.")


def start_worker() -> None:
    if not settings.REDIS_URL:
        worker.start_on_thread()


def serve(application: WSGIHandler, listener: socket.socket) -> None:
    # An import's thread would otherwise hold up a search for 5 ms at each of its queries.
    sys.setswitchinterval(0.0002)
    # Just over the largest file, so that it is we who say why a larger one is refused.
    limit = FILE_BYTES + 2**28
    options: dict[str, Any] = {"threads": 8, "ident": "Embedsite", "max_request_body_size": limit}
    if settings.BEHIND_TLS:
        options["trusted_proxy"] = "*"
        options["trusted_proxy_headers"] = {"x-forwarded-proto", "x-forwarded-for"}
    waitress.serve(application, sockets=[listener], **options)
    # Work resumes at the next start, so there is no reason to wait for the worker's threads.
    os._exit(0)


def way_in(address: str) -> str:
    return address + (first_admin.path() if first_admin.is_needed() else "/")


def greeting(address: str) -> str:
    if first_admin.is_needed():
        return f"Embedsite is running. Create the first account at\n\n    {way_in(address)}\n"
    return f"Embedsite is running at {way_in(address)}"


def has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser on top of our output."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
