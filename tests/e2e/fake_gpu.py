"""A project that runs on fake_cuda.c. It shows how results are handled, not that a GPU works.

PYTEST_DONT_REWRITE
"""

import json
import shutil
from pathlib import Path

import pytest
from harness import Project, run

# The image's real libcudart would refuse a fake driver.
PRELOAD = "env: {LD_PRELOAD: /usr/local/nvidia/lib64/libcuda.so.1}\n"


def compile_library(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", path, input=source)
    return path


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """The directory of the fake driver's libraries."""
    directory = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("fake_cuda.c").read_text()
    library = compile_library(directory / "lib/libcuda.so.580.1", source)
    for name in ["libcuda.so.1", "libnvidia-ml.so.1"]:
        library.with_name(name).symlink_to(library.name)
    write_script(directory / "bin/nvidia-smi", "echo GPU 0; exit ${SMI_STATUS:-0}")
    return library.parent


class FakeGpuProject(Project):
    """`real_project`, on a host that has `driver`."""

    def __init__(self, directory, real_project, driver):
        super().__init__(directory)
        self.start = real_project.spec.read_text() + PRELOAD
        self.describe("")
        shutil.copy(real_project.lock, self.lock)
        self.env |= {"LD_LIBRARY_PATH": str(driver), "CUDA_VISIBLE_DEVICES": "0"}

    def describe(self, text="", **verify):
        self.spec.write_text(f"{self.start}verify: {json.dumps(verify)}\n{text}\n")

    def verify(self, *arguments, status=0, image=None):
        command = ["verify", image or self.image.reference, "--json", *arguments]
        return json.loads(self.cudaimg(*command, status=status).stdout)["probes"]


@pytest.fixture
def fake(directory, real_project, driver):
    return FakeGpuProject(directory / "it's 100%j $HOME", real_project, driver)


def rows(probes, *keys):
    """Each probe's status, or its other fields, by "[JOB ][GPU ]NAME"."""
    return {
        " ".join(str(probe[key]) for key in ["job", "gpu", "probe"] if key in probe): (
            tuple(probe[key] for key in keys) if keys else probe["status"]
        )
        for probe in probes
    }


def attestation(registry, digest):
    return json.loads(registry.artifact("app", digest, "application/vnd.in-toto+json"))
