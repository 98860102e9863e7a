"""Turns what this host has installed into an image's inputs, so that a GPU host without network
can build with real frameworks: its Python's OS packages into a base, and its Python packages into
wheels."""

import csv
import hashlib
import io
import json
import os
import re
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from gpu_images import compiler_pins
from harness import run
from packages import make_wheel
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def os_packages(names):
    """These packages of dpkg's, and the installed ones that they depend on."""
    listing = run("dpkg-query", "--show", "--showformat=${Package} ${Pre-Depends}, ${Depends}\n")
    needs = {}
    for line in listing.stdout.splitlines():
        name, *others = re.findall(r"(?:^|(?<= ))[a-z][\w.+-]+", line) or [""]
        needs[name] = others
    found = [name for name in names if name in needs]
    for name in found:
        found += [other for other in set(needs[name]) if other in needs and other not in found]
    return found


def make_base(directory):
    """An OCI layout with this host's C and C++ runtimes, shell and Python. Returns its digest."""
    python = f"python3.{sys.version_info.minor}"
    names = ["base-files", "dash", "coreutils", "libc-bin", "libstdc++6", "python3", python]
    listed = run("dpkg-query", "--listfiles", *os_packages(names)).stdout.splitlines()
    paths = {Path(p).parent.resolve() / Path(p).name for p in listed if os.path.lexists(p)}
    paths |= {
        Path(p) for p in ["/etc/passwd", "/etc/group", "/usr/bin/sh", "/lib64", "/lib", "/bin"]
    }
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        for path in sorted(paths):
            if not re.match(r"/$|/(proc|sys|dev|usr/share/(doc|man|locale))\b", str(path)):
                tar.add(path, recursive=False)
    return write_layout(directory, layer.getvalue())


def write_layout(directory, layer):
    blobs = directory / "blobs/sha256"
    blobs.mkdir(parents=True)

    def add(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        name = hashlib.sha256(content).hexdigest()
        (blobs / name).write_bytes(content)
        kind = f"application/vnd.oci.image.{kind}"
        return {"mediaType": kind, "digest": f"sha256:{name}", "size": len(content)}

    tar = add("layer.v1.tar", layer)
    files = {"type": "layers", "diff_ids": [tar["digest"]]}
    config = add("config.v1+json", {"architecture": "amd64", "os": "linux", "rootfs": files})
    manifest = add("manifest.v1+json", {"schemaVersion": 2, "config": config, "layers": [tar]})
    (directory / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
    (directory / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return manifest["digest"]


def installed(name):
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None


def python_packages(requirements):
    """The installed distributions that these need, by name."""
    found = {}
    pending = [Requirement(text) for text in requirements]
    for requirement in pending:
        distribution = installed(requirement.name)
        found[canonicalize_name(requirement.name)] = distribution
        for need in map(Requirement, distribution and distribution.requires or []):
            wanted = not need.marker or any(
                need.marker.evaluate({"extra": extra}) for extra in ["", *requirement.extras]
            )
            if wanted and need not in pending:
                pending.append(need)
    return {name: distribution for name, distribution in found.items() if distribution}


def repack(name, distribution, directory, without=None):
    """A wheel of an installed distribution, less the file named `without`. It requires nothing,
    since what is installed together need not resolve together."""
    tag = re.findall(r"Tag: (\S+)", distribution.read_text("WHEEL"))[-1]
    wheel = directory / f"{name.replace('-', '_')}-{distribution.version}-{tag}.whl"
    left_out = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", without}
    rows = io.StringIO()
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        for file in distribution.files:
            if file.name in left_out or file.suffix == ".pyc" or file.parts[0] == "..":
                continue
            if file.match("*.dist-info/METADATA") and len(file.parts) == 2:
                record = file.with_name("RECORD")
                archive.writestr(str(file), re.sub(r"Requires-Dist:.*\n", "", file.read_text()))
            elif file.locate().is_file():
                archive.write(file.locate(), str(file))
            digest = f"{file.hash.mode}={file.hash.value}" if file.hash else ""
            csv.writer(rows).writerow([file, digest, file.size])
        archive.writestr(str(record), f"{rows.getvalue()}{record},,\n")


def repack_compilers(version, directory):
    """What JAX and Numba compile with, where a toolkit supplies that and no package does."""
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    patterns = ["nvvm/lib*/*", "lib/libnvvm.so*", "bin/ptxas", "bin/nvlink"]
    paths = [path for pattern in patterns for path in home.glob(pattern)]
    files = {f"nvidia/host/{path.relative_to(home)}": path.read_bytes() for path in paths}
    wheel = make_wheel("nvidia-nvvm", version, files, executable=files, method=zipfile.ZIP_STORED)
    wheel.save(directory)


def make_wheels(requirements, directory):
    """Returns the requirements that name every one of them."""
    directory.mkdir(parents=True)
    packages = python_packages([*requirements, "pip"])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: repack(name, packages[name], directory), packages))
    if {"nvidia-cuda-nvcc", "nvidia-nvvm"} & packages.keys():
        return list(packages)
    repack_compilers(packages["nvidia-cuda-runtime"].version, directory)
    return [*packages, "nvidia-nvvm"]


def borrow_compiler_pins(project, base_digest, donor):
    """Starts a project's lock with the C compiler of another's, so that it needs no archive."""
    pins = compiler_pins(donor)
    project.lock.write_text(
        f'format = 1\npins = {pins.count("sha256")}\n[request]\nbase = ["{base_digest}"]\n'
        f'[system]\nglibc = "2"\n{pins}'
    )
