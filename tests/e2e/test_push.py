"""Pushing to Debian's docker-registry, and reusing what it holds."""

import json
import random

from harness import Project, layer_digests, podman, run, skopeo_copy
from packages import make_wheel


def test_peers_pull_what_is_pushed(real_project, registry, tmp_path):
    name = f"{registry.host}/team/app"
    digest_file = tmp_path / "digest"
    report = real_project.build(
        "--push", f"{name}:v1", "--push", name, "--digest-file", digest_file
    )
    digest = real_project.image.index["manifests"][0]["digest"]
    assert digest == report["digest"] == digest_file.read_text()
    assert [registry.digest_of("team/app", tag) for tag in ["v1", "latest"]] == [digest, digest]
    assert report["uploaded_bytes"] >= sum(layer["size"] for layer in report["layers"])

    skopeo_copy(f"docker://{name}:v1", f"dir:{tmp_path}/copy")
    with podman(tmp_path) as call:
        call("pull", "--tls-verify=false", f"{name}:v1")
        assert call("run", f"{name}:v1", "python", "-c", "import numpy; print(1)") == "1\n"
    fresh = Project(tmp_path / "fresh", cache=tmp_path / "cache")
    assert fresh.cudaimg("run", f"{name}@{digest}", "--", "pip", "check").stdout.startswith(
        "No broken"
    )
    assert (
        json.loads(fresh.cudaimg("verify", name, "--json", status=None).stdout)["digest"] == digest
    )

    again = fresh.cudaimg("push", real_project.image.reference, f"{name}:v2", "--json")
    assert json.loads(again.stdout)["uploaded_bytes"] < 10_000
    assert registry.digest_of("team/app", "v2") == digest


def test_the_sbom_lists_what_dpkg_and_pip_list(real_project, registry):
    real_project.cudaimg("push", real_project.image.reference, f"{registry.host}/app")
    digest = registry.digest_of("app", "latest")
    sbom = json.loads(registry.artifact("app", digest, "application/spdx+json"))
    listed = {(package["name"], package["versionInfo"]) for package in sbom["packages"][1:]}
    installed = real_project.shell(
        r"dpkg-query -Wf '${Package}==${Version}\n'; pip list --format=freeze | tr _ -"
    )
    assert listed == {tuple(line.split("==")) for line in installed.split()}
    purls = [package["externalRefs"][0]["referenceLocator"] for package in sbom["packages"][1:]]
    assert any(purl.startswith("pkg:deb/debian/bash@5.") for purl in purls)
    assert any(purl.startswith("pkg:pypi/numpy@2.") for purl in purls)


def large_project(project, index):
    noise = {"big.py": "", "big.bin": random.Random(1).randbytes(6_000_000)}
    for wheel in [make_wheel("big", "1", noise), make_wheel("demo", "1"), make_wheel("demo", "2")]:
        index.add(wheel)
    project.describe("pip: [big, demo==1]")


def test_a_fresh_runner_moves_only_what_changed(project, index, registry, server):
    large_project(project, index)
    push = ["--push", f"{registry.host}/app"]
    first = project.build(*push)
    assert not project.image.directory.exists()

    project.use_empty_cache("second")
    project.describe("pip: [big, demo==1]\nenv: {A: b}")
    lock = project.lock.read_text()
    second = project.build("--locked", *push)
    assert layer_digests(second) == layer_digests(first) and project.lock.read_text() == lock
    assert second["downloaded_bytes"] < 20_000 and second["uploaded_bytes"] < 100_000

    project.use_empty_cache("third")
    project.describe("pip: [big, demo==2]")
    project.resolve()
    server.requests.clear()
    third = project.build("--locked", *push)
    assert [path.rpartition("/")[2] for _, path in server.requests] == ["demo-2-py3-none-any.whl"]
    assert third["downloaded_bytes"] < 200_000 and third["uploaded_bytes"] < 100_000
    project.use_empty_cache("fourth")
    assert project.build("--locked")["digest"] == third["digest"]


def test_a_lost_blob_is_rebuilt(project, index, registry):
    large_project(project, index)
    push = ["--push", f"{registry.host}/app"]
    first = project.build(*push)
    registry.lose(layer_digests(first)["big"])
    project.use_empty_cache()
    second = project.build("--locked", *push)
    assert second["digest"] == first["digest"]
    assert 6_000_000 < second["uploaded_bytes"] < 6_100_000


def test_cache_from_serves_a_lock_without_layers(project, index, registry, server):
    large_project(project, index)
    project.resolve()
    earlier = ["--locked", "--cache-from", f"{registry.host}/earlier"]
    first = project.build(*earlier, "--push", f"{registry.host}/earlier")
    assert "[[layers]]" not in project.lock.read_text()

    server.requests.clear()
    project.use_empty_cache("second")
    second = project.build(*earlier, "--push", f"{registry.host}/other")
    assert registry.digest_of("other", "latest") == first["digest"]
    assert second["downloaded_bytes"] < 20_000 and second["uploaded_bytes"] < 100_000

    project.use_empty_cache("third")
    assert project.build(*earlier)["digest"] == first["digest"]
    assert project.shell("python -c 'import big, demo; print(demo.version)'") == "1\n"
    assert server.requests == []


def test_a_blob_in_another_repository_is_mounted(project, index, registry):
    large_project(project, index)
    project.build("--push", f"{registry.host}/one")
    assert project.build("--push", f"{registry.host}/two")["uploaded_bytes"] < 20_000


def test_archives_load_in_podman_and_read_back(project, tmp_path):
    project.describe("python: 3\ncmd: [python, -c, print(7)]")
    digest = project.build("-o", f"docker-archive:{tmp_path}/docker.tar")["digest"]
    for _ in range(2):
        assert project.build("-o", f"oci-archive:{tmp_path}/oci.tar:v1")["digest"] == digest
    skopeo_copy(f"oci-archive:{tmp_path}/oci.tar:v1", f"docker-archive:{tmp_path}/theirs.tar:a:b")
    with podman(tmp_path) as call:
        call("pull", "docker-archive:docker.tar")
        assert call("run", "--pull=never", "docker.io/library/app:latest") == "7\n"
    for reference in [
        "docker-archive:docker.tar",
        "oci-archive:oci.tar:v1",
        "docker-archive:theirs.tar",
    ]:
        assert project.cudaimg("run", reference, cwd=tmp_path).stdout == "7\n"


def test_zstd_layers_hold_the_same_files(project, index, tmp_path):
    large_project(project, index)
    project.build()
    diff_ids = project.image.config["rootfs"]["diff_ids"]
    project.build("--compression=zstd")
    assert project.image.config["rootfs"]["diff_ids"] == diff_ids
    assert project.image.manifest["layers"][-1]["mediaType"].endswith("tar+zstd")
    assert project.shell("python -c 'import big; print(1)'") == "1\n"
    project.image.copy_to(tmp_path / "image")
    with podman(tmp_path) as call:
        name = call("pull", "--quiet", "oci:image").strip()
        assert call("run", name, "python", "-c", "import big; print(1)") == "1\n"


def test_a_squashfs_carries_the_environment_and_command(project, tmp_path):
    project.describe("""env: {TEXT: "a 'b' $(c)"}\nentrypoint: [printenv]\ncmd: [TEXT]""")
    project.build("-o", f"squashfs:{tmp_path}/app.sqsh")
    run("unsquashfs", "-d", tmp_path / "root", tmp_path / "app.sqsh", ".singularity.d", "etc")
    script = ". .singularity.d/env/*.sh; .singularity.d/runscript; sh etc/rc LANG"
    assert run("sh", "-c", script, cwd=tmp_path / "root").stdout == "a 'b' $(c)\nC.UTF-8\n"
    assert "TEXT=a 'b' $(c)\n" in (tmp_path / "root/etc/environment").read_text()
