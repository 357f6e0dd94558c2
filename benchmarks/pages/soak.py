"""Eight clients that search, read and write with no pause, and the server's memory meanwhile."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import harness
from benchmarks.pages import calls
from benchmarks.pages.sites import Site

CLIENTS, READINGS = 8, 10
READS = [path for path in calls.HEADLINE.values() if path.startswith("search")] * 4
READS += [path for path in calls.HEADLINE.values() if not path.startswith("search")]


def run(site: Site, asked: list[str], size: int, seconds: float) -> tuple[int, list[int]]:
    """Returns the number of calls, and the megabytes after each tenth. Any error stops it.

    One call in five adds, changes or deletes a record.
    """

    def client(seed: int) -> int:
        chance, made = random.Random(seed), 0
        own: list[int] = []
        for given in calls.values(chance.sample(asked, len(asked)), size, [0] * 10, 0):
            if time.monotonic() > end:
                break
            turn, made = chance.randrange(15), made + 1
            text = {"text": f"{chance.choice(usual)['text']} {made}"}
            if turn > 2:
                server.fetch(calls.API + chance.choice(READS).format(**given))
            elif turn == 0 or not own:
                own.append(server.send("POST", "feedback/", text)["id"])
            elif turn == 1:
                server.send("PATCH", f"feedback/{chance.choice(own)}/", text)
            else:
                server.send("DELETE", f"feedback/{own.pop()}/")
        for pk in own:
            server.send("DELETE", f"feedback/{pk}/")
        return made

    with site.server() as server, ThreadPoolExecutor(CLIENTS) as pool:
        usual = server.get("feedback/", page_size=1_000)["results"]
        end, memory = time.monotonic() + seconds, []
        made = pool.map(client, range(CLIENTS))
        for _ in range(READINGS):
            time.sleep(seconds / READINGS)
            memory.append(harness.private_bytes(server.process.pid) // 10**6)
        return sum(made), memory
