import os
import platform
import subprocess
import sys

import pytest

# glibc's report has a heading for each arena.
THREADS = """
import ctypes, threading
from embedsite import allocator
allocator.tune()
together = threading.Barrier(6)
def work():
    held = bytearray(10_000)
    together.wait()
threads = [threading.Thread(target=work) for _ in range(6)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has arenas.")
@pytest.mark.parametrize(("chosen", "arenas"), [({}, 2), ({"MALLOC_ARENA_MAX": "4"}, 4)])
def test_threads_share_two_arenas_unless_the_operator_chooses(chosen, arenas):
    env = {name: value for name, value in os.environ.items() if "MALLOC" not in name} | chosen
    ended = subprocess.run([sys.executable, "-c", THREADS], env=env, capture_output=True, text=True)
    assert ended.stderr.count("Arena ") == arenas
