"""The work that no builder can avoid, done on a finished image with every processor."""

import hashlib
import http.client
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import isal_zlib
from measure import hash_file
from services import REGISTRY

PIECE = 256 << 10


def on_every_processor(jobs: Iterable[tuple[Callable[[Path], object], Path]]) -> None:
    largest_first = sorted(jobs, key=lambda job: -job[1].stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda job: job[0](job[1]), largest_first))


def inflate(path: Path, sink: Callable[[bytes], object] = len) -> None:
    stream = isal_zlib.decompressobj(wbits=31)
    with path.open("rb") as file:
        while piece := file.read(PIECE):
            sink(stream.decompress(piece))


def hash_contents(path: Path) -> None:
    inflate(path, hashlib.sha256().update)


def upload(path: Path) -> None:
    digest = hash_file(path)
    connection = http.client.HTTPConnection(REGISTRY)
    connection.request("POST", "/v2/floor/blobs/uploads/")
    with connection.getresponse() as started, path.open("rb") as file:
        started.read()
        size = {"Content-Length": str(path.stat().st_size)}
        connection.request(
            "PUT", f"{started.headers['location']}&digest=sha256:{digest}", None, size
        )
        connection.sock.sendfile(file)
    if connection.getresponse().status != 201:
        raise RuntimeError(f"the registry refused {path}")


def build_floor(wheels: list[Path], layers: list[Path]) -> None:
    """Hashes the wheels. Inflates the layers, hashes them both ways, and uploads them."""
    on_every_processor(
        [(hash_file, wheel) for wheel in wheels]
        + [(work, layer) for layer in layers for work in (hash_contents, upload)]
    )
