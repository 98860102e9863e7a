#!/usr/bin/env python3
"""Times cold builds as the image grows, or as a spec is given more jobs."""

import argparse
import json
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from large_wheels import Content, repeated, write_wheel
from measure import Contender, compare, empty, enter
from stacks import CUDAIMG, cudaimg

Wheels = Iterator[dict[str, Content]]


def machine_code() -> bytes:
    """Compresses about as well as CUDA's libraries."""
    code = CUDAIMG.read_bytes()[: 1 << 20]
    return code + os.urandom(len(code) // 2)


def many_bytes(gigabytes: int) -> Wheels:
    sample = machine_code()
    library = repeated(sample, 250_000_000 // len(repeated(sample).piece))
    for _ in range(gigabytes * 2):
        yield {"one.bin": library, "two.bin": library}


def one_file(gibibytes: int) -> Wheels:
    sample = machine_code()
    yield {"weights.bin": repeated(sample, (gibibytes << 30) // len(sample))}


def many_files(count: int) -> Wheels:
    text = Path(argparse.__file__).read_bytes()
    for _ in range(count // 5000):
        yield {f"part{i // 50}/file{i}.txt": repeated(text[i * 8 :][:2000]) for i in range(5000)}


SIZES = {
    "3 GB": partial(many_bytes, 3),
    "30 GB": partial(many_bytes, 30),
    "a file of 1 GiB": partial(one_file, 1),
    "a file of 10 GiB": partial(one_file, 10),
    "50,000 files": partial(many_files, 50_000),
    "500,000 files": partial(many_files, 500_000),
}


def cold_build(name: str, spec: Path, *options: str) -> Contender:
    def prepare() -> None:
        empty(Path("state"))
        # The downloads that locking needed, which a host without network cannot repeat.
        shutil.copytree("inputs-cache/v1/blobs", "state/v1/blobs")

    build = ["build", str(spec), "--locked", "--verify=off", "-o", "oci:state/out", *options]
    return Contender(name, partial(cudaimg, *build, cache="state"), prepare)


def grow(base: Path, runs: int) -> None:
    for title, wheels in SIZES.items():
        directory = empty(Path("wheels"))
        names = []
        for number, files in enumerate(wheels()):
            names.append(f"package{number}")
            write_wheel(directory, names[-1], {f"{names[-1]}/{p}": c for p, c in files.items()})
        pip = {"packages": [*names, "--no-index"], "find_links": ["wheels"]}
        Path("grown.yaml").write_text(json.dumps({"base": f"oci:{base}", "pip": pip}))
        Path("grown.lock").unlink(missing_ok=True)
        cudaimg("lock", "grown.yaml")
        compare(title, [cold_build("cudaimg", Path("grown.yaml"))], runs)
        shutil.rmtree("state")
    shutil.rmtree("wheels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the inputs and builds; up to 62 GB")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--grow", type=Path, metavar="LAYOUT", help="a base image with Python")
    subject.add_argument("--jobs", type=Path, metavar="SPEC", help="with its wheels on local disk")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    subject_path = (arguments.grow or arguments.jobs).resolve()

    enter(arguments.directory)
    if arguments.grow:
        grow(subject_path, arguments.runs)
        return
    cudaimg("lock", subject_path)
    processors = sorted(os.sched_getaffinity(0))
    counts = [1 << power for power in range(len(processors).bit_length())]
    for count in counts:
        # Helper threads would otherwise run on the processors beyond the jobs.
        os.sched_setaffinity(0, processors[:count])
        compare(f"{count} jobs", [cold_build("cudaimg", subject_path)], arguments.runs)


if __name__ == "__main__":
    main()
