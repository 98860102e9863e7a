#!/usr/bin/env python3
"""Times cudaimg and its peers side by side. docs/performance.md has the method and the command."""

import argparse
import itertools
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlretrieve

from builders import Buildah, Builder, BuildKit, Cudaimg, Script
from floor import build_floor, inflate, on_every_processor
from measure import Contender, compare, empty, enter, execute
from services import FILES, REGISTRY, file_server, layers_of, registry
from stacks import BASE, BUILD, REQUIREMENTS, SMALL_VERSIONS, Stack, cudaimg, make_base, read_lock


@dataclass
class Bench:
    runs: int
    bytecode: bool
    only: list[str]
    serving: ExitStack = field(default_factory=ExitStack)

    def wanted(self, name: str) -> bool:
        return not self.only or name in self.only

    def compare(self, title: str, contenders: list[Contender]) -> None:
        compare(title, [each for each in contenders if self.wanted(each.name)], self.runs)

    def empty_registry(self) -> None:
        """Leaves it with the base image alone."""
        self.serving.close()
        self.serving.enter_context(registry(Path("state/registry")))
        cudaimg("push", "oci:base", BASE)

    def stack(self, name: str, served: bool = False) -> Stack:
        self.empty_registry()
        stack = Stack(name, self.bytecode, served)
        stack.prepare()
        return stack

    @contextmanager
    def builders(self, stack: Stack, *kinds: type[Builder]) -> Iterator[list[Builder]]:
        with ExitStack() as opened:
            yield [
                opened.enter_context(closing(kind(stack)))
                for kind in kinds
                if self.wanted(kind.name)
            ]


def cache_in_memory(files: list[Path]) -> None:
    execute("sh", "-c", 'cat "$@" >/dev/null', "sh", *files)


def layout_of(stack: Stack) -> list[Path]:
    """Builds the stack into state/layout, and returns its layers, the base's first."""
    cache = empty(Path("state/layout-cache"))
    layout = empty(Path("state/layout"))
    cudaimg("build", stack.spec, "--locked", "--verify=off", "-o", f"oci:{layout}", cache=cache)
    shutil.rmtree(cache)

    def blob(descriptor: dict[str, str]) -> Path:
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    manifest = blob(json.loads((layout / "index.json").read_text())["manifests"][0])
    return [blob(layer) for layer in json.loads(manifest.read_text())["layers"]]


def cold(name: str, bench: Bench) -> None:
    """From an empty cache to a pushed image."""
    stack = bench.stack(name)
    layers = layout_of(stack)[1:] if bench.wanted("Floor") else []
    with bench.builders(stack, Cudaimg, Buildah, BuildKit, Script) as builders:

        def prepare(builder: Builder | None) -> None:
            for other in builders:
                other.close()
            if builder:
                builder.forget()
            bench.empty_registry()
            cache_in_memory(stack.wheels() + ([] if builder else layers))

        def size(builder: Builder) -> int:
            return sum(layer["size"] for layer in layers_of(builder.repository))

        contenders = [
            Contender(each.name, each.build, partial(prepare, each), partial(size, each))
            for each in builders
        ]
        floor = partial(build_floor, stack.wheels(), layers)
        title = name if bench.bytecode else f"{name}, no bytecode"
        bench.compare(title, [*contenders, Contender("Floor", floor, partial(prepare, None))])


def rebuilds(bench: Bench) -> None:
    stack = bench.stack("torch", served=True)
    versions = SMALL_VERSIONS[1 : bench.runs + 1]
    for version in versions:
        stack.download(version)
    with bench.builders(stack, Cudaimg, Buildah, BuildKit) as builders:
        for builder in builders:
            builder.caching = True
            builder.forget()
            builder.build()
        bench.compare("Nothing changed", [Contender(each.name, each.build) for each in builders])

        def pin_next(left: Iterator[str]) -> None:
            stack.pin_small(next(left))

        bench.compare(
            "One small pin changed",
            [
                Contender(each.name, each.build, partial(pin_next, iter(versions)))
                for each in builders
            ],
        )
        edits = itertools.count(1)

        def edit(builder: Builder) -> None:
            builder.forget()
            stack.edit_source(next(edits))

        bench.compare(
            "Empty cache, one source file changed",
            [Contender(each.name, each.build, partial(edit, each)) for each in builders],
        )


def reading(bench: Bench) -> None:
    """Unpacking an image from the registry, and checking one from a layout."""
    stack = bench.stack("torch")
    layers = layout_of(stack)
    image = f"{REGISTRY}/torch"
    cudaimg("push", "oci:state/layout", image)
    with closing(Cudaimg(stack)) as ours, closing(Buildah(stack)) as podman:
        unpack = partial(cudaimg, "run", image, "--", "true", cache=ours.state)
        pull = partial(execute, "podman", *podman.storage(), "pull", "--tls-verify=false", image)
        bench.compare(
            "Unpacking",
            [Contender("cudaimg", unpack, ours.forget), Contender("podman", pull, podman.forget)],
        )

        def prepare() -> None:
            ours.forget()
            # As in anyone else's layout, the blobs are not known to match their digests.
            execute("touch", *layers)
            cache_in_memory(layers)

        check = partial(cudaimg, "check", "oci:state/layout", cache=ours.state)
        floor = partial(on_every_processor, [(inflate, layer) for layer in layers])
        bench.compare(
            "check", [Contender("Floor", floor, prepare), Contender("cudaimg", check, prepare)]
        )


def debian(bench: Bench) -> None:
    """Debian 12 with Python, from a copy of its packages on loopback."""
    lock = read_lock(Path("base.lock"))
    for pin in lock["debs"].values():
        deb = Path("mirror", pin["path"])
        if not deb.exists():
            deb.parent.mkdir(parents=True, exist_ok=True)
            urlretrieve(f"{lock['mirrors'][pin['archive']]}/{quote(pin['path'])}", deb)
    index = "dists/bookworm/main/binary-amd64"
    script = f"cd mirror && mkdir -p {index} && apt-ftparchive packages pool >{index}/Packages"
    script += " && apt-ftparchive -oAPT::FTPArchive::Release::Codename=bookworm"
    execute("sh", "-c", script + " release dists/bookworm >dists/bookworm/Release")

    state = Path("state/debian")
    mirror = f"http://{FILES}/mirror"
    ours = partial(
        cudaimg,
        *["build", "base.yaml", "--locked", "-o", f"oci:{state}/out"],
        cache=state,
        CUDAIMG_DEBIAN_MIRROR=mirror,
        CUDAIMG_DEBIAN_SECURITY_MIRROR=mirror,
    )
    theirs = partial(
        execute,
        *["mmdebstrap", "--variant=apt", f"--include={','.join(lock['debs'])}", "bookworm"],
        "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr",
        *[f"{state}/root.tar.gz", f"deb [trusted=yes] {mirror} bookworm main"],
    )
    prepare = partial(empty, state)
    bench.compare(
        "Debian 12 with Python",
        [Contender("cudaimg", ours, prepare), Contender("mmdebstrap", theirs, prepare)],
    )


def lock(bench: Bench) -> None:
    """The repository's own torch spec, with the indexes cached."""
    spec = Path(shutil.copy(BUILD.parent / "specs/torch.yaml", "locked.yaml"))
    ours = partial(cudaimg, "lock", spec)
    asked = ["torch", "pip", "cuda-toolkit[cublas,cudart,nvrtc]==13.0.*", "nvidia-cudnn-cu13==9.*"]
    Path("torch.in").write_text("\n".join(asked))
    theirs = partial(
        execute,
        *[f"{BUILD}/uv", "pip", "compile", "torch.in", "--python=/usr/bin/python3"],
        *["--python-platform=x86_64-manylinux_2_36", "-o", "pylock.toml"],
    )
    ours()
    theirs()
    bench.compare(
        "lock",
        [
            Contender("uv", theirs, Path("pylock.toml").unlink),
            Contender("cudaimg", ours, spec.with_suffix(".lock").unlink),
        ],
    )


ROWS: dict[str, Callable[[Bench], None]] = {
    **{name: partial(cold, name) for name in REQUIREMENTS},
    **{row.__name__: row for row in (rebuilds, reading, debian, lock)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the inputs and builds; about 50 GB")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--only", nargs="+", default=[], metavar="CONTENDER")
    parser.add_argument("--no-bytecode", action="store_true")
    parser.add_argument("--runs", type=int, default=3, choices=range(1, len(SMALL_VERSIONS)))
    arguments = parser.parse_args()

    enter(arguments.directory)
    make_base()
    bench = Bench(arguments.runs, not arguments.no_bytecode, arguments.only)
    with file_server(), bench.serving:
        for row in arguments.rows:
            ROWS[row](bench)
    shutil.rmtree("state")


if __name__ == "__main__":
    main()
