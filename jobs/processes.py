"""Runs heavy work in a process of its own, which yields the CPU and dies with its parent."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, Queue
from typing import IO, Any

NICENESS = 10


class Died(Exception):
    """The message is fit to show."""


@contextmanager
def started(module: str, folder: Path) -> Iterator[Iterator[Any]]:
    """Gives each message that the child reports, and None for each second with none."""
    command = [sys.executable, "-m", module, str(folder)]
    # Threads that spin while they wait would take their turns from searches.
    env = os.environ | {"OMP_WAIT_POLICY": "PASSIVE", "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as child:
        try:
            yield _messages(child)
        finally:
            child.kill()


def become_child() -> None:
    """Call it first in the child."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)

    def watch_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()
    sys.stdout = sys.stderr  # What libraries print must not mix with the messages.


def report(**message: Any) -> None:
    print(json.dumps(message), file=sys.__stdout__, flush=True)


def _messages(child: "subprocess.Popen[bytes]") -> Iterator[Any]:
    lines: Queue[bytes] = Queue()
    threading.Thread(target=_read, args=[child.stdout, lines], daemon=True).start()
    while True:
        try:
            if not (line := lines.get(timeout=1)):
                break
            yield json.loads(line)
        except Empty:
            yield None
    if child.wait() < 0:
        raise Died("Its process was killed, perhaps because the machine ran out of memory.")
    if child.returncode:
        raise Died("Its process stopped on an error. The server's log has the details.")


def _read(stream: IO[bytes], lines: Queue[bytes]) -> None:
    for line in stream:
        lines.put(line)
    lines.put(b"")
