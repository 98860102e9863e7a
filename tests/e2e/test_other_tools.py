"""Tools that scripts/test does not install. Each test is skipped unless its tool is on PATH.

crane, syft, cosign and apptainer are on conda-forge, and dockerd is in Debian's docker.io.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.parse

import pytest
from harness import run

IMPORT = ["python", "-c", "import numpy, os; print(os.environ['CUDA_HOME'])"]


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not on PATH")


@pytest.fixture
def pushed(real_project, registry):
    """The image's name, with its digest."""
    name = f"{registry.host}/app"
    return f"{name}@{real_project.build('--push', name)['digest']}"


@needs("crane")
def test_crane_validates_and_pulls(pushed, tmp_path):
    assert "PASS" in run("crane", "validate", "--remote", pushed).stdout
    # crane 0.21.6 hangs when it writes any image of six layers as a tarball.
    run("crane", "pull", "--format=oci", pushed, tmp_path / "image", timeout=120)


@needs("dockerd")
def test_docker_pulls_loads_and_runs(real_project, pushed):
    with tempfile.TemporaryDirectory() as state:
        host = f"--host=unix://{state}/socket"
        daemon = subprocess.Popen(
            [
                *["dockerd", host, "--bridge=none", "--iptables=false", "--ip-forward=false"],
                *[
                    f"--data-root={state}/data",
                    f"--exec-root={state}/exec",
                    f"--pidfile={state}/pid",
                ],
            ]
        )
        try:
            for _ in range(100):
                if run("docker", host, "info", status=None).returncode == 0:
                    break
                time.sleep(0.2)
            container = ["docker", host, "run", "--rm", "--network=none"]
            assert run(*container, pushed, *IMPORT).stdout == "/usr/local/cuda\n"
            run("docker", host, "rmi", pushed)

            real_project.build("-o", f"docker-archive:{state}/app.tar")
            run("docker", host, "load", "--input", f"{state}/app.tar")
            assert run(*container, "--pull=never", "app", *IMPORT).stdout == "/usr/local/cuda\n"
        finally:
            daemon.terminate()
            daemon.wait()
            run(
                "umount", "--recursive", f"{state}/exec/netns/default", f"{state}/data", status=None
            )


@needs("apptainer")
def test_apptainer_runs_the_squashfs(real_project, tmp_path):
    image = tmp_path / "app.sqsh"
    real_project.build("-o", f"squashfs:{image}")
    for verb in ["exec", "run"]:
        assert (
            run("apptainer", verb, "--userns", "--cleanenv", image, *IMPORT).stdout
            == "/usr/local/cuda\n"
        )


@needs("syft")
def test_syft_reads_the_sbom_and_finds_the_same_packages(pushed, registry, tmp_path):
    sbom = tmp_path / "sbom.json"
    sbom.write_bytes(registry.artifact("app", pushed.partition("@")[2], "application/spdx+json"))

    def packages(*arguments):
        quiet = {**os.environ, "SYFT_CHECK_FOR_APP_UPDATE": "false"}
        found = json.loads(run("syft", *arguments, "-o", "json", env=quiet).stdout)["artifacts"]
        purls = {urllib.parse.unquote(package["purl"].partition("?")[0]) for package in found}
        return {purl for purl in purls if purl.startswith(("pkg:deb/", "pkg:pypi/"))}

    listed = packages("convert", sbom)
    assert len(listed) > 100 and listed == packages("scan", "--from=registry", pushed)


@needs("cosign")
def test_cosign_signs_the_digest(pushed, tmp_path):
    options = {"cwd": tmp_path, "env": {**os.environ, "COSIGN_PASSWORD": ""}}
    run("cosign", "generate-key-pair", **options)
    local = ["--use-signing-config=false", "--tlog-upload=false", "--new-bundle-format=false"]
    run("cosign", "sign", "--yes", "--key=cosign.key", *local, pushed, **options)
    checks = ["--key=cosign.pub", "--insecure-ignore-tlog", "--new-bundle-format=false"]
    assert pushed.partition("@")[2] in run("cosign", "verify", *checks, pushed, **options).stdout
