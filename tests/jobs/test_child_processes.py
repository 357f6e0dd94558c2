import subprocess
import sys

import pytest
from filelock import FileLock

from jobs import processes

CHILD = """
import sys, time
from filelock import FileLock
from jobs import processes

processes.become_child()
with FileLock(sys.argv[1] + "/alive.lock"):
    processes.report(stdin=sys.stdin.read())
    time.sleep(60)
"""
PARENT = """
import pathlib, sys
sys.path.append(sys.argv[1])
from jobs import processes

with processes.started("child", pathlib.Path(sys.argv[1])) as messages:
    for message in filter(None, messages):
        print(message, flush=True)
"""


def test_a_child_needs_no_pipe_to_die_with_a_parent_that_is_killed(tmp_path, pytestconfig):
    (tmp_path / "child.py").write_text(CHILD, "utf-8")
    command, alive = [sys.executable, "-c", PARENT, tmp_path], FileLock(tmp_path / "alive.lock")
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as parent:
        try:
            assert parent.stdout.readline().strip() == b"{'stdin': ''}"
            with pytest.raises(TimeoutError):
                alive.acquire(timeout=2 * processes.POLL_SECONDS)
        finally:
            parent.kill()
    with alive.acquire(timeout=20):
        assert alive.is_locked
