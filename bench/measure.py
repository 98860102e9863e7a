"""Runs contenders in turn, and reports their times."""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Word = str | Path


def execute(*command: Word, env: dict[str, str] | None = None) -> int:
    """Returns the peak resident memory of the command's largest process."""
    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("r") as peak:
        # A direct child would start with this process's own peak.
        timed: list[Word] = ["time", "--format=%M", "--output", peak.name, *command]
        if subprocess.call(timed, stdout=log, stderr=log, env={**os.environ, **(env or {})}) != 0:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-4000:]}")
        return int(peak.read()) * 1024


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def empty(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory.resolve()


def enter(directory: Path) -> None:
    """Works in a directory that is new, or that a benchmark has used: files in it get deleted."""
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / "inputs-cache").exists() and any(directory.iterdir()):
        sys.exit(f"{directory} is not empty")
    os.chdir(directory)


@dataclass
class Contender:
    name: str
    #: The timed work. It returns its peak memory, where that can be known.
    run: Callable[[], int | None]
    prepare: Callable[[], object] = lambda: None
    #: The compressed size of what it made.
    image_size: Callable[[], int] = lambda: 0


@dataclass
class Run:
    seconds: float
    memory: int
    disk: int
    image: int


def measure(contender: Contender) -> Run:
    contender.prepare()
    os.sync()
    used = [shutil.disk_usage(".").used]
    done = threading.Event()

    def watch_disk() -> None:
        while not done.wait(0.1):
            used.append(shutil.disk_usage(".").used)

    threading.Thread(target=watch_disk, daemon=True).start()
    start = time.monotonic()
    memory = contender.run()
    seconds = time.monotonic() - start
    done.set()
    return Run(seconds, memory or 0, max(used) - used[0], contender.image_size())


def megabytes(count: int) -> str:
    return f"{count / 1e6:.0f} MB" if count >= 1e6 else ""


def compare(title: str, contenders: Sequence[Contender], runs: int) -> None:
    """Prints a Markdown table. Ratios are to the first contender's median."""
    results: dict[str, list[Run]] = {contender.name: [] for contender in contenders}
    for _ in range(runs):
        for contender in contenders:
            results[contender.name].append(measure(contender))
            print(title, contender.name, results[contender.name][-1], file=sys.stderr)
    print(f"\n| {title} | Median | Range | Ratio | Peak memory | Peak disk | Image |")
    print("|---" * 7 + "|")
    first = statistics.median(run.seconds for run in results[contenders[0].name])
    for name, own in results.items():
        times = sorted(run.seconds for run in own)
        median = statistics.median(times)
        cells = [
            name,
            f"{median:.3g} s",
            f"{times[0]:.3g} to {times[-1]:.3g}",
            f"{median / first:.1f}",
            megabytes(max(run.memory for run in own)),
            megabytes(max(run.disk for run in own)),
            megabytes(own[0].image),
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
