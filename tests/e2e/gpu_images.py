"""The projects that test_gpu.py builds. As a program, builds them for a host without network."""

import re
import shutil

from harness import BINARY, DATA, Project, copy_of

# These come from conda-forge.
OLD = ["9.2", "10.1", "11.0.3", "11.8"]
SABOTAGE = {
    "multiply": (b"sum += tile_a[y][k]", b"sum -= tile_a[y][k]"),
    "reduce": (b"    sum += values[i];", b"    sum ^= values[i];"),
}


def gpu_project(cuda, gpu=None, sabotage=None):
    """With `sabotage`, the builder is a copy of cudaimg whose source of that kernel is wrong."""
    spec = f"base: debian:12\ncuda: {{version: {cuda}, libraries: [cudart]}}\ngpus: {gpu or ''}\n"
    project = Project(DATA / "gpu" / f"{cuda}-{gpu}-{sabotage}", spec)
    if sabotage:
        right, wrong = SABOTAGE[sabotage]
        program = BINARY.read_bytes()
        assert program.count(right) == 1
        copy = project.directory / "cudaimg"
        copy.write_bytes(program.replace(right, wrong))
        copy.chmod(0o755)
        project.launcher = [copy]
        project.env["PATH"] = f"{BINARY.parent}:{project.env['PATH']}"
    return project


def matmul_project():
    """The example, with its source as one of `verify.kernels` too, for any GPU."""
    project = copy_of("examples/matmul/matmul.yaml", DATA / "gpu/matmul")
    spec = project.spec.read_text().replace("gpus: [A100, H100]\n", "")
    project.spec.write_text(spec + "  kernels: [matmul.cu]\n")
    return project


def compiler_pins(project):
    """The part of a lock that pins the C compiler."""
    return re.search(r"\[tools\.mirrors\].*?(?=\[tools\.wheels)", project.lock.read_text(), re.S)[0]


def prepare():
    projects = [
        *[gpu_project(cuda) for cuda in [*OLD, "12.1", "12.8", "13.0"]],
        gpu_project("13.0", "sm_100"),
        *[gpu_project("13.0", None, kernel) for kernel in SABOTAGE],
        matmul_project(),
    ]
    # The images' layers and the C compiler are enough. The other inputs are many times the size.
    kept = ""
    for project in projects:
        project.build()
        shutil.rmtree(project.image.directory)
        (project.directory / "cudaimg").unlink(missing_ok=True)
        kept += project.lock.read_text().partition("[[layers]]")[2]
    kept += compiler_pins(gpu_project("13.0"))
    cache = DATA / "cache/v1"
    shutil.rmtree(cache / "trees")
    for record in (cache / "records").iterdir():
        if record.name not in kept:
            record.unlink()
    for blob in (cache / "blobs").iterdir():
        if blob.name not in kept:
            blob.unlink()


if __name__ == "__main__":
    prepare()
