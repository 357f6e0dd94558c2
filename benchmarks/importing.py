"""Time and memory of reading and storing 100,000 and 1,000,000 rows, beside embedding."""

import csv
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import datasets, harness

SIZES = [100_000, 1_000_000]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--without-ids", action="store_true")
    arguments = parser.parse_args()
    harness.start(None)
    from django.conf import settings

    rows = datasets.banking77(arguments.data)
    seconds, memory = [], []
    for size in SIZES:
        file = Path(settings.DATA_DIR, f"{size}.csv")
        _write(file, rows, size, with_ids=not arguments.without_ids)
        took, peak = _import(file)
        seconds.append(took)
        memory.append(peak)
        print(f"{size:,} rows: {took:.1f} s, {size / took:.0f} rows/s, peak {peak / 1024:.0f} MiB")

    records = [{"text": text} for text, _ in rows]
    harness.workspace("warm-up", records[:100])
    embedding = len(records) / harness.seconds(lambda: harness.workspace("embedding", records))
    growth, speed = memory[1] / memory[0], SIZES[1] / seconds[1] / embedding
    print(f"memory {growth:.2f}×, {harness.verdict(growth <= 1.5)}")
    print(f"time {seconds[1] / seconds[0]:.1f}× for 10× the rows")
    print(f"{speed:.1f}× embedding's {embedding:.0f} rows/s, {harness.verdict(speed >= 5)}")


def _write(file: Path, rows: datasets.Labelled, size: int, with_ids: bool) -> None:
    chance, start = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    with file.open("w", newline="", encoding="utf-8") as output:
        writer = csv.writer(output)
        writer.writerow(
            ["date", "rating", "category", "plan", "text", *(["id"] if with_ids else [])]
        )
        for number in range(size):
            text, category = chance.choice(rows)
            moment = start + timedelta(seconds=31 * number)
            details = [f"{moment:%Y-%m-%d %H:%M:%S}", chance.randint(1, 5), category, "basic"]
            writer.writerow([*details, text, *([f"T-{number}"] if with_ids else [])])


def _import(file: Path) -> tuple[float, int]:
    """The whole command, in a new data folder: its seconds and its peak memory in KiB."""
    command = [sys.executable, "-m", "embedsite", "import_feedback", "--no-embed", "-v0", str(file)]
    environment = os.environ | {"EMBEDSITE_DATA_DIR": str(file.with_suffix(""))}
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss


if __name__ == "__main__":
    main()
