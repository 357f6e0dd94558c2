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

from filelock import FileLock

NICENESS = 10
# Names a file that the parent keeps locked. The system frees it however the parent ends.
PARENT_LOCK = "EMBEDSITE_PARENT_LOCK"
POLL_SECONDS = 0.2


class Died(Exception):
    """The child ended abnormally. The message is fit to show to a person."""


@contextmanager
def started(
    module: str, folder: Path, variables: dict[str, str] | None = None
) -> Iterator[Iterator[Any]]:
    """Runs a module on a folder, and gives each message it reports, or None each idle second."""
    command = [sys.executable, "-m", module, str(folder)]
    lock = FileLock(folder / "parent.lock")
    env = os.environ | {
        **(variables or {}),
        PARENT_LOCK: lock.lock_file,
        # Threads that spin while they wait would take their turns from searches.
        "OMP_WAIT_POLICY": "PASSIVE",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS
    with (
        lock,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env, creationflags=flags
        ) as child,
    ):
        try:
            yield _messages(child)
        finally:
            child.kill()


def become_child() -> None:
    """Lowers this process's priority and ties its life to its parent's. Call it first."""
    if sys.platform != "win32":
        os.nice(NICENESS)

    def watch_parent() -> None:
        # Not a read of piped stdin: on Windows that deadlocks the import of NumPy and torch.
        with FileLock(os.environ[PARENT_LOCK]).acquire(poll_interval=POLL_SECONDS):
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
