#!/usr/bin/env python3
"""Times cudaimg and Buildah on the same image, side by side. Run it as root, after
`scripts/setup --tests`. docs/performance.md explains the method.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote
from urllib.request import urlretrieve

REPOSITORY = Path(__file__).resolve().parents[1]
CUDAIMG = REPOSITORY / "build/cudaimg"

CONTAINERFILE = """\
FROM oci:base
RUN --mount=type=bind,source=wheels,target=/wheels --mount=type=bind,source=tools,target=/tools \\
    /tools/uv venv --no-cache /opt/venv && \\
    /tools/uv pip install --python /opt/venv --no-cache --no-index --no-deps {flags} /wheels/*.whl
ENV PATH=/opt/venv/bin:$PATH
"""


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    image_bytes: int


def execute(*command: str | Path) -> int:
    """Returns the peak resident memory of the command's largest process."""
    environment = {**os.environ, "CUDAIMG_CACHE_DIR": "state/cache"}
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return usage.ru_maxrss * 1024


def prepare(requirements: list[str], cuda: str, bytecode: bool) -> None:
    """Makes the base image, the directory of wheels, and each builder's description."""
    Path("base.yaml").write_text("base: debian:12\npackages: [python3]\n")
    execute(CUDAIMG, "build", "base.yaml", "-o", "oci:base")

    def lock(name: str, pip: dict[str, object]) -> None:
        spec = {"base": "oci:base", "cuda": cuda, "cudnn": "9", "pip": pip}
        Path(f"{name}.yaml").write_text(json.dumps(spec))
        execute(CUDAIMG, "lock", f"{name}.yaml")

    lock("remote", {"packages": requirements})
    Path("wheels").mkdir(exist_ok=True)
    for pin in tomllib.loads(Path("remote.lock").read_text())["wheels"].values():
        wheel = Path("wheels", unquote(pin["source"].rpartition("/")[2]))
        if not wheel.exists() or wheel.stat().st_size != pin["size"]:
            urlretrieve(pin["source"], wheel)
    local = [*requirements, "--no-index"]
    lock("local", {"packages": local, "find_links": ["wheels"], "bytecode": bytecode})

    Path("tools").mkdir(exist_ok=True)
    shutil.copy(REPOSITORY / "build/uv", "tools")
    flags = "--compile-bytecode" if bytecode else ""
    Path("Containerfile").write_text(CONTAINERFILE.format(flags=flags))


def build_with_cudaimg() -> int:
    return execute(
        CUDAIMG, "build", "local.yaml", "--locked", "--verify=off", "-o", "oci:state/out"
    )


def build_with_buildah() -> int:
    state = Path("state").resolve()
    return execute(
        "buildah",
        *["--root", f"{state}/root", "--runroot", f"{state}/run", "--storage-driver", "overlay"],
        *["build", "--isolation", "chroot", "--disable-compression=false"],
        *["--tag", f"oci:{state}/out", "."],
    )


def measure(build: Callable[[], int]) -> Run:
    """One build from an empty cache, with its inputs in the page cache."""
    subprocess.run(["umount", "state/root/overlay"], capture_output=True)
    shutil.rmtree("state", ignore_errors=True)
    Path("state").mkdir()
    execute("sh", "-c", "cat wheels/* >/dev/null && sync")
    start = time.monotonic()
    peak = build()
    seconds = time.monotonic() - start

    blobs = Path("state/out/blobs/sha256")
    digest = json.loads(Path("state/out/index.json").read_text())["manifests"][0]["digest"]
    layers = json.loads((blobs / digest.removeprefix("sha256:")).read_text())["layers"]
    if not all(layer["mediaType"].endswith("+gzip") for layer in layers):
        sys.exit(f"{build.__name__} did not write gzip layers")
    return Run(seconds, peak, sum(layer["size"] for layer in layers))


def report(results: dict[str, list[Run]]) -> None:
    print("| Builder | Median | Range | Peak memory | Image |\n|---|---|---|---|---|")
    medians = {}
    for name, runs in results.items():
        times = [run.seconds for run in runs]
        medians[name] = statistics.median(times)
        print(
            f"| {name} | {medians[name]:.1f} s | {min(times):.1f} to {max(times):.1f} s "
            f"| {max(run.peak_bytes for run in runs) / 1e6:.0f} MB "
            f"| {runs[0].image_bytes / 1e6:.0f} MB |"
        )
    print(f"\ncudaimg is {medians['Buildah'] / medians['cudaimg']:.1f} times as fast.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the inputs and builds; about 25 GB")
    parser.add_argument("--pip", nargs="+", default=["torch"])
    parser.add_argument("--cuda", default="13.0")
    parser.add_argument("--no-bytecode", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    arguments.directory.mkdir(parents=True, exist_ok=True)
    marker = arguments.directory / "base.yaml"
    if not marker.exists() and any(arguments.directory.iterdir()):
        sys.exit(f"{arguments.directory} is not empty")
    os.chdir(arguments.directory)
    prepare(arguments.pip, arguments.cuda, not arguments.no_bytecode)
    builders = {"Buildah": build_with_buildah, "cudaimg": build_with_cudaimg}
    results: dict[str, list[Run]] = {name: [] for name in builders}
    for _ in range(arguments.runs):
        for name, build in builders.items():
            results[name].append(measure(build))
            print(name, results[name][-1], file=sys.stderr)
    shutil.rmtree("state")
    report(results)


if __name__ == "__main__":
    main()
