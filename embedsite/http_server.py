"""Runs waitress so that idle connections cannot keep new ones out."""

import select
import socket
import sys
from typing import Any, cast
from wsgiref.types import WSGIApplication

from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server

# Waitress visits every connection at each event, so each one adds a little to every request.
MAX_CONNECTIONS = 2_000
MAX_CONNECTIONS_WITHOUT_POLL = 500  # On Windows, select() takes 512 sockets.
OPEN_FILES = 10_240  # The most that every macOS allows.
# Waitress counts its own two sockets, and connections that are about to close.
SPARE_SOCKETS = 8


class EvictingChannel(HTTPChannel):
    """A connection that, on a full server, takes the place of the one that is longest idle."""

    def __init__(self, server: BaseWSGIServer, *args: Any, **kwargs: Any) -> None:
        # Waitress's type stubs give this dictionary the wrong type.
        channels = cast(dict[int, HTTPChannel], server.active_channels).values()
        if len(channels) >= server.adj.connection_limit - SPARE_SOCKETS:
            idle = [each for each in channels if not each.requests and not each.writable()]
            if idle:
                min(idle, key=lambda each: each.last_activity).will_close = True
        super().__init__(server, *args, **kwargs)


def create(application: WSGIApplication, listener: socket.socket, **options: Any) -> BaseWSGIServer:
    """Return a waitress server that holds as many connections as the platform allows."""
    defaults: dict[str, Any] = {
        "sockets": [listener],
        "connection_limit": _max_connections() + SPARE_SOCKETS,
        "asyncore_use_poll": True,  # select() fails on a descriptor above 1,023.
        "recv_bytes": 2**18,  # Each read is an event, so small ones would slow uploads.
    }
    server = cast(BaseWSGIServer, create_server(application, **defaults, **options))
    server.channel_class = EvictingChannel
    return server


def _max_connections() -> int:
    wanted = MAX_CONNECTIONS if hasattr(select, "poll") else MAX_CONNECTIONS_WITHOUT_POLL
    # A quarter of the descriptors are left for the database, models and uploads.
    return min(wanted, _raise_open_files_limit() * 3 // 4)


def _raise_open_files_limit() -> int:
    """Raise the soft limit towards OPEN_FILES, and return how many of those may be open."""
    if sys.platform == "win32":  # It has no such limit on sockets.
        return OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (OSError, ValueError):
            return soft
    return wanted
