"""Each way to turn a stack into a pushed image."""

import shutil
import socket
import subprocess
from abc import ABC, abstractmethod
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from measure import Word, empty, execute
from services import REGISTRY, daemon, listens
from stacks import Stack, cudaimg


class Builder(ABC):
    """Pushes to the repository of its own name."""

    name: str

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.repository = self.name.lower()
        self.image = f"{REGISTRY}/{self.repository}"
        self.state = Path("state", self.repository).resolve()
        #: Whether builds leave a cache, locally and in the registry, and use it.
        self.caching = False

    def forget(self) -> None:
        """Becomes a fresh runner."""
        self.close()
        empty(self.state)

    def close(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)

    @abstractmethod
    def build(self) -> int | None: ...


class Cudaimg(Builder):
    name = "cudaimg"

    def build(self) -> int:
        options = ["--cache-from", self.image] if self.caching else ["--locked"]
        return cudaimg(
            "build",
            self.stack.spec,
            "--verify=off",
            "--push",
            self.image,
            *options,
            cache=self.state,
        )


class Buildah(Builder):
    name = "Buildah"

    def close(self) -> None:
        subprocess.run(["umount", self.state / "root/overlay"], capture_output=True)
        # It remembers there which blobs a registry has.
        Path("/var/lib/containers/cache/blob-info-cache-v1.boltdb").unlink(missing_ok=True)
        super().close()

    def storage(self) -> list[Word]:
        state = self.state
        return ["--root", state / "root", "--runroot", state / "run", "--storage-driver=overlay"]

    def build(self) -> int:
        build: list[Word] = ["buildah", *self.storage(), "build", "--isolation=chroot"]
        build += ["--tls-verify=false", "--file", self.stack.directory / "Containerfile"]
        if not self.caching:
            # The quickest way: one layer, compressed on its way to the registry.
            return execute(
                *build,
                "--disable-compression=false",
                f"--tag=docker://{self.image}",
                self.stack.name,
            )
        cache = [f"--cache-from={self.image}-cache", f"--cache-to={self.image}-cache"]
        return max(
            execute(*build, "--layers", *cache, "--tag", self.image, self.stack.directory),
            execute("buildah", *self.storage(), "push", "--tls-verify=false", self.image),
        )


class BuildKit(Builder):
    name = "BuildKit"

    def __init__(self, stack: Stack) -> None:
        super().__init__(stack)
        self.running = ExitStack()
        self.host = f"--host=unix://{self.state}/socket"

    def close(self) -> None:
        self.running.close()
        super().close()

    def forget(self) -> None:
        super().forget()
        command: list[Word] = ["dockerd", self.host, "--bridge=none", "--iptables=false"]
        command += ["--ip-forward=false", f"--pidfile={self.state}/pid"]
        command += [f"--data-root={self.state}/data", f"--exec-root={self.state}/exec"]
        ready = partial(listens, socket.AF_UNIX, f"{self.state}/socket")
        self.running.enter_context(daemon(command, ready))
        execute("docker", self.host, "info")

    def build(self) -> None:
        cache = ["--build-arg=BUILDKIT_INLINE_CACHE=1", f"--cache-from={self.image}"]
        execute(
            *["docker", self.host, "build", "--network=host", "--tag", self.image],
            *(cache if self.caching else []),
            self.stack.directory,
            env={"DOCKER_BUILDKIT": "1"},
        )
        execute("docker", self.host, "push", self.image)


class Script(Builder):
    name = "Script"

    def build(self) -> int:
        script = Path(__file__).with_name("by_hand.sh")
        return execute(script, self.stack.directory, self.state, REGISTRY, *self.stack.flags)
