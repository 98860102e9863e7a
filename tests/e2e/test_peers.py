"""Other tools accept a real image, and the same checks reject a damaged one."""

import hashlib
import json
import os
import tarfile

import pytest
from harness import Image, Project, flip_a_byte, podman, run, skopeo_copy


def skopeo_copies(image, scratch):
    skopeo_copy(image.reference, f"dir:{scratch}/copy")


def umoci_unpacks(image, scratch):
    rootless = [] if os.geteuid() == 0 else ["--rootless"]
    run("umoci", "unpack", *rootless, "--image", f"{image.directory}:latest", scratch / "bundle")
    assert (scratch / "bundle/rootfs/opt/cudaimg/verify").is_file()


def podman_runs(image, scratch):
    with podman(scratch) as call:
        name = call("pull", "--quiet", "oci:image").strip()
        assert (
            call("run", name, "python", "-c", "import numpy; print(numpy.eye(3).sum())") == "3.0\n"
        )
        assert call("run", name, "pip", "check") == "No broken requirements found.\n"
        assert "no NVIDIA driver" in call("run", name, "/opt/cudaimg/verify", status=5)


def gnu_tar_reads(image, _):
    for layer in image.layers:
        listing = run("tar", "-tzf", layer)
        paths = listing.stdout.splitlines()
        assert paths and len(set(paths)) == len(paths) and not listing.stderr


def tarfile_streams(image, _):
    """A streaming reader sees every byte that the diff ID covers."""
    for layer, diff_id in zip(image.layers, image.config["rootfs"]["diff_ids"], strict=True):
        with tarfile.open(layer, "r|gz") as tar:
            assert sum(len(tar.extractfile(file).read()) for file in tar if file.isreg()) > 0
        with tarfile.open(layer, "r:gz") as tar:
            tar.fileobj.seek(0)
            assert "sha256:" + hashlib.file_digest(tar.fileobj, "sha256").hexdigest() == diff_id


def cudaimg_runs(image, scratch):
    Project(scratch).cudaimg("run", image.reference, "--", "python", "-c", "import numpy")


CHECKS = [skopeo_copies, umoci_unpacks, podman_runs, gnu_tar_reads, tarfile_streams, cudaimg_runs]


@pytest.fixture
def image(real_project, tmp_path):
    return real_project.image.copy_to(tmp_path / "image")


@pytest.mark.parametrize("check", CHECKS)
def test_the_image_is_accepted(image, tmp_path, check):
    check(image, tmp_path)


@pytest.mark.parametrize("check", CHECKS)
def test_a_damaged_image_is_rejected(image, tmp_path, check):
    names = [layer["annotations"]["dev.cudaimg.layer"] for layer in image.manifest["layers"]]
    flip_a_byte(image.layers[names.index("numpy")])
    with pytest.raises(Exception, match="(?i)digest|crc|decompress|invalid|corrupt|tar: "):
        check(image, tmp_path)


def test_pip_check_rejects_an_image_that_lacks_a_package(real_project):
    output = real_project.shell(
        """cd /opt/venv/lib/python3.11/site-packages
        sed -i '1a Requires-Dist: absent' numpy-*.dist-info/METADATA; pip check""",
        status=1,
    )
    assert "requires absent, which is not installed" in output


def test_the_configuration_is_what_nvidias_runtime_reads(real_project):
    inspected = run("skopeo", "inspect", real_project.image.reference).stdout
    assert set(json.loads(inspected)["Env"]) >= {
        "NVIDIA_VISIBLE_DEVICES=all",
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility",
        "NVIDIA_REQUIRE_CUDA=cuda>=13.0",
        "CUDA_HOME=/usr/local/cuda",
    }
    assert "LD_LIBRARY_PATH" not in inspected


def test_the_loader_cache_is_the_one_that_ldconfig_would_write(real_project):
    before, after = real_project.shell(
        "ldconfig -p | grep '=>'; echo ---; ldconfig; ldconfig -p | grep '=>'"
    ).split("---\n")
    assert "libcudart.so.13 (libc6,x86-64) => /usr/local/cuda/lib64/libcudart.so.13" in before
    assert before == after


def test_an_image_in_dockers_format_is_a_base(real_project, python_base, tmp_path):
    """It is converted by skopeo, and gets a layer with a whiteout from umoci."""
    base = Image(tmp_path / "base")
    skopeo_copy(
        python_base.reference,
        f"docker-archive:{tmp_path}/base.tar",
    )
    skopeo_copy(
        f"docker-archive:{tmp_path}/base.tar",
        f"{base.reference}:v1",
    )
    tagged = f"{base.directory}:v1"
    run("umoci", "insert", "--image", tagged, "--whiteout", "/etc/os-release")
    run("umoci", "config", "--image", tagged, "--config.env=FROM=base", "--config.exposedports=80")

    project = Project(tmp_path, real_project.spec.read_text().replace("debian:12", "oci:base:v1"))
    built = project.build()
    assert project.image.manifest["layers"][0]["digest"] == base.manifest["layers"][0]["digest"]
    assert project.image.config["config"]["ExposedPorts"] == {"80": {}}
    assert (
        project.shell("test ! -e /etc/os-release; python -c 'import numpy'; echo $FROM") == "base\n"
    )
    umoci_unpacks(project.image, tmp_path)

    shared = {layer["digest"] for layer in real_project.image.manifest["layers"]}
    reused = {layer["name"] for layer in built["layers"] if layer["digest"] in shared}
    assert reused >= {"nvidia-cuda-runtime", "numpy", "numpy bytecode"}

    run("umoci", "config", "--image", tagged, "--config.env=FROM=changed")
    assert "is stale: `base` changed" in project.build_error(2, "--locked")
    run("umoci", "config", "--image", tagged, "--architecture=arm64")
    assert "it is for linux/arm64" in project.build_error(2)


def test_a_base_with_its_own_environment_is_refused(real_project, tmp_path):
    project = Project(tmp_path, f"base: {real_project.image.reference}\npip: [six]\n")
    assert "it has a /opt/venv of its own" in project.build_error(2)
