"""The servers on loopback that the builders share."""

import http.server
import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from measure import Word, empty

REGISTRY = "127.0.0.1:5871"
FILES = "127.0.0.1:5872"


def listens(family: socket.AddressFamily, address: str | tuple[str, int]) -> bool:
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


def split(host: str) -> tuple[str, int]:
    name, port = host.split(":")
    return name, int(port)


@contextmanager
def daemon(command: list[Word], ready: Callable[[], bool]) -> Iterator[None]:
    if ready():
        raise RuntimeError(f"something else has the address of {command[0]}")
    with open(f"{command[0]}.log", "w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        while not ready():
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} did not start: see {log.name}")
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def registry(storage: Path) -> Iterator[None]:
    settings = {
        "version": 0.1,
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(empty(storage))}},
        "http": {"addr": REGISTRY},
    }
    Path("registry.yml").write_text(json.dumps(settings))
    ready = partial(listens, socket.AF_INET, split(REGISTRY))
    with daemon(["docker-registry", "serve", "registry.yml"], ready):
        yield


def layers_of(image: str) -> list[dict[str, Any]]:
    kinds = "application/vnd.oci.image.manifest.v1+json"
    kinds += ", application/vnd.docker.distribution.manifest.v2+json"
    request = Request(f"http://{REGISTRY}/v2/{image}/manifests/latest", headers={"Accept": kinds})
    with urlopen(request) as response:
        return list(json.load(response)["layers"])


class FileHandler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def copyfile(self, source: object, _: object) -> None:
        self.connection.sendfile(source)


@contextmanager
def file_server() -> Iterator[None]:
    """Serves the working directory."""
    http.server.ThreadingHTTPServer.request_queue_size = 128
    with http.server.ThreadingHTTPServer(split(FILES), FileHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
