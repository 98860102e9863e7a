"""What must hold after a build has been stopped, and a sweep of the moments at which it can be."""

import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import tarfile
import time
import tomllib
from pathlib import Path

from harness import processes_in


def start_build(project, *arguments):
    command = [*project.launcher, "build", project.spec.name, "--verify=off", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        command, cwd=project.directory, env=project.env, process_group=0, **pipes
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_nothing_is_partial(project):
    layout, archive = project.image.directory, project.directory / "app.tar"
    for blob in [*project.cache.glob("v1/blobs/*"), *layout.glob("blobs/sha256/*")]:
        assert hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name
    if (layout / "index.json").exists():
        assert project.image.config and all(layer.exists() for layer in project.image.layers)
    if archive.exists():
        with tarfile.open(archive) as tar:
            manifest = json.load(tar.extractfile("index.json"))["manifests"][0]["digest"]
            layers = json.load(tar.extractfile(f"blobs/sha256/{manifest[7:]}"))["layers"]
            assert {f"blobs/sha256/{layer['digest'][7:]}" for layer in layers} < set(tar.getnames())
    if project.lock.exists():
        lock = tomllib.loads(project.lock.read_text())
        assert len(lock["wheels"]) + 1 == lock["pins"]


def assert_nothing_runs(project):
    wait_until(lambda: processes_in(project.directory) == [])
    assert project.directory.parent.name[-8:] not in Path("/proc/self/mounts").read_text()


def litter(project):
    return [
        *project.directory.glob(".tmp-*"),
        *project.directory.glob("app.oci/**/.tmp-*"),
        *project.cache.glob("v1/*/.tmp-*"),
    ]


def sweep(project, number, count):
    """Stops `count` builds with the signal `number`, each at a seeded moment and from a seeded
    state. Ctrl-C goes to the whole group, as a terminal sends it; SIGKILL to cudaimg alone."""
    project.resolve()
    lock = project.lock.read_text()
    shutil.rmtree(project.cache)
    start = time.monotonic()
    digest = project.build()["digest"]
    duration = time.monotonic() - start
    launcher = project.launcher
    seed = stopped = 0
    while stopped < count:
        seed += 1
        assert seed < 20 * count, "the builds end before they can be stopped"
        choose = random.Random(seed)
        shutil.rmtree(project.cache)
        project.lock.write_text(lock)
        if choose.random() < 0.2:
            project.lock.unlink()
        if choose.random() < 0.7:
            shutil.rmtree(project.image.directory, ignore_errors=True)
            (project.directory / "app.tar").unlink(missing_ok=True)
        project.launcher = launcher
        if os.geteuid() == 0 and choose.random() < 0.3:
            project.confine("docker")
        output = choose.choice(["oci:app.oci", "oci:app.oci", "oci-archive:app.tar"])

        with start_build(project, "-o", output) as build:
            wait_until(lambda: project.cache.exists() or build.poll() is not None)
            time.sleep(choose.random() * duration)
            (os.killpg if number == signal.SIGINT else os.kill)(build.pid, number)
            errors = build.communicate()[1]
        print(f"seed {seed}: {build.returncode}")
        assert build.returncode in (0, -number, 128 + number), errors
        stopped += build.returncode != 0
        # The moments should cover the whole build, however busy the machine is.
        duration *= 0.8 if build.returncode == 0 else 1.02
        assert_nothing_runs(project)
        assert_nothing_is_partial(project)
        assert number == signal.SIGKILL or litter(project) == []
        assert project.build("-o", output)["digest"] == digest
        assert litter(project) == []
