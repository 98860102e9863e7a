"""specs/torch.yaml, from the real archives: about 3 GB of downloads."""

import collections
import re
import shutil
import time
import tomllib

from harness import BINARY, REPOSITORY, SITE_PACKAGES, Project, layer_digests, run

# Each installer writes these itself.
INSTALLERS_OWN = re.compile(
    r"\.dist-info/(INSTALLER|RECORD|REQUESTED|direct_url\.json|uv_\w+\.json)$|\.pyc$|^\S+ \./\.lock"
)
LISTING = (
    r"find . -type f -perm -u+x -printf 'executable %p\n'; find . -type f -exec sha256sum {} +"
)


def listing(text):
    lines = (" ".join(line.split()) for line in text.splitlines())
    return {line for line in lines if not INSTALLERS_OWN.search(line)}


def test_a_fresh_runner_pushes_torch_without_moving_it(directory, registry):
    spec = (REPOSITORY / "specs/torch.yaml").read_text()
    project = Project(directory, spec)
    push = ["--push", f"{registry.host}/torch"]

    def build_afresh(text, *arguments):
        shutil.rmtree(directory / "cache", ignore_errors=True)
        project.use_empty_cache()
        project.spec.write_text(text)
        start = time.monotonic()
        report = project.build(*push, *arguments)
        moved = report["downloaded_bytes"], report["uploaded_bytes"]
        print(f"{time.monotonic() - start:.2f} s; down and up: {moved}")
        return report

    first = build_afresh(spec)
    edited = build_afresh(spec + "env: {A: b}\n", "--locked")
    assert edited["downloaded_bytes"] < 5e6 and edited["uploaded_bytes"] < 1e6

    pinned = build_afresh(spec.replace("[torch]", "[torch, filelock==3.16.1]"))
    moved = dict(layer_digests(pinned).items() - layer_digests(first).items())
    print(moved)
    assert [name for name in moved if "filelock" not in name] == ["test kernel"]
    # The OS layer's Python compiles the bytecode.
    assert pinned["downloaded_bytes"] < first["layers"][0]["size"] + 10e6
    assert pinned["uploaded_bytes"] < 5e6

    other = build_afresh(spec.replace("debian:12", "debian:13"))
    nvidia = {name: digest for name, digest in layer_digests(other).items() if "nvidia" in name}
    assert len(nvidia) > 10 and nvidia.items() <= layer_digests(first).items()
    rest = sum(layer["size"] for layer in other["layers"] if layer["name"] not in nvidia)
    assert other["uploaded_bytes"] < rest + 5e6


def test_torch_has_one_cuda_and_the_files_that_uv_installs(directory):
    project = Project(directory, (REPOSITORY / "specs/torch.yaml").read_text())
    project.use_empty_cache()
    assert project.build()["findings"] == []
    output = project.shell("python -c 'import torch; print(torch.version.cuda)'; pip check")
    assert output == "13.0\nNo broken requirements found.\n"

    libraries = project.shell(
        "find /opt /usr -type f -regextype egrep -regex '.*/lib(cu|nv|nccl)[^/]*[.]so[^/]*'"
    ).split()
    copies = collections.defaultdict(list)
    for path in libraries:
        if "/triton/backends/" in path:  # Its wheel holds a private CUPTI, for its profiler.
            continue
        copies[path.rpartition("/")[2].partition(".so")[0]].append(path)
    assert {"libcudart", "libcublas", "libcudnn", "libnvrtc", "libnccl"} <= set(copies)
    assert {name: paths for name, paths in copies.items() if len(paths) > 1} == {}

    pins = tomllib.loads(project.lock.read_text())["wheels"]
    target = directory / "by-uv"
    run(
        *[BINARY.parent / "uv", "pip", "install", "--no-cache", "--no-deps", "--prefix", target],
        *["--python-version=3.11", "--python-platform=x86_64-manylinux_2_36"],
        *[f"{name}=={pin['version']}" for name, pin in pins.items()],
    )
    [site] = target.glob("lib/*/site-packages")
    ours = listing(project.shell(f"cd /{SITE_PACKAGES}; {LISTING}"))
    assert len(ours) > 10_000
    assert ours == listing(run("sh", "-c", LISTING, cwd=site).stdout)
    commands = set(project.shell("ls /opt/venv/bin").split())
    assert commands >= {
        path.name for path in (target / "bin").iterdir() if not path.name.startswith("pip3.")
    }
