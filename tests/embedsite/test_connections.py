"""The web server, as its own process, with many idle connections."""

import os
import resource
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.site import MANAGE

pytestmark = pytest.mark.slow

# What `embedsite serve` does, less the model and the worker.
SERVE = """
import resource, select, signal
from django.core.wsgi import get_wsgi_application
application = get_wsgi_application()
from embedsite import server
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
{prepare}
listener, _ = server.listen("127.0.0.1", 0)
print(listener.getsockname()[1], flush=True)
server.serve(application, listener)
"""


@pytest.fixture(autouse=True)
def _many_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@contextmanager
def server_with_idle_connections(folder, prepare, count):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "embedsite.settings",
        "EMBEDSITE_DATA_DIR": str(folder),
    }
    command = [sys.executable, "-c", SERVE.format(prepare=prepare)]
    with ExitStack() as stack:
        process = subprocess.Popen(command, cwd=MANAGE.parent, env=env, stdout=subprocess.PIPE)
        stack.enter_context(process)
        stack.callback(process.kill)
        address = ("127.0.0.1", int(process.stdout.readline()))
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(count)]
        with closing(HTTPConnection(*address, timeout=60)) as connection:
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b"ok"
        yield process, idle


def is_served(connection):
    connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return connection.recv(4096).startswith(b"HTTP/1.1 200")


def test_over_a_thousand_idle_connections_are_held_and_sigterm_stops_the_server(tmp_path):
    like_macos = "resource.setrlimit(resource.RLIMIT_NOFILE, (256, 4096))"
    with server_with_idle_connections(tmp_path, like_macos, 1_100) as (process, idle):
        assert is_served(idle[0])
        assert is_served(idle[-1])
        process.terminate()
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("prepare", "count"),
    [("resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))", 300), ("del select.poll", 600)],
    ids=["hard limit", "no poll"],
)
def test_a_full_server_drops_the_longest_idle_and_ctrl_c_stops_it(tmp_path, prepare, count):
    with server_with_idle_connections(tmp_path, prepare, count) as (process, idle):
        assert idle[0].recv(1) == b""
        assert is_served(idle[-1])
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
