"""Images in a registry as `base:`."""

import json
import tomllib
import zipfile

import pytest
from conftest import rpm_tools
from harness import DATA, Image, Project, layer_digests, podman, run, skopeo_copy
from packages import fill, make_wheel
from servers import DebianArchive


@pytest.fixture
def base(python_base, tmp_path):
    """A copy of the Python base, to change with `add` and `umoci`, and then `publish`."""
    copy = python_base.copy_to(tmp_path / "base")

    def umoci(verb, *arguments):
        run("umoci", verb, "--image", f"{copy.directory}:latest", *arguments)

    def add(files):
        tree = tmp_path / f"tree{len(copy.layers)}"
        fill(tree, files)
        umoci("insert", "--rootless", tree, "/")

    copy.umoci, copy.add = umoci, add
    return copy


def test_a_registry_base_is_pinned_and_its_layers_are_reused(project, base, registry):
    name = f"{registry.host}/base:v1"
    base.umoci("config", "--config.env=FROM=first", "--config.cmd=env")
    skopeo_copy(base.reference, f"docker://{name}", "--format=v2s2")
    project.spec.write_text(f"base: {name}\npython: 3.11\n")
    project.use_empty_cache()
    first = project.build("--push", f"{registry.host}/app")
    assert first["layers"][0]["digest"] == base.manifest["layers"][0]["digest"]
    assert first["uploaded_bytes"] < 200_000
    pinned = tomllib.loads(project.lock.read_text())["system"]["image"]
    assert pinned == registry.digest_of("base", "v1")
    assert "FROM=first\n" in project.cudaimg("run", f"{registry.host}/app").stdout
    assert project.build("--offline")["digest"] == first["digest"]

    base.umoci("config", "--config.env=FROM=second")
    skopeo_copy(base.reference, f"docker://{name}")
    project.use_empty_cache("fresh")
    again = project.build("--locked", "--push", f"{registry.host}/app")
    assert again["digest"] == first["digest"] and again["downloaded_bytes"] < 50_000
    project.resolve("--upgrade-package", "base")
    project.build()
    assert project.shell("echo $FROM") == "second\n"


@pytest.mark.parametrize("setting", ["variable", "registries.conf"])
def test_a_base_comes_through_a_mirror(project, python_base, registry, server, setting):
    skopeo_copy(python_base.reference, f"docker://{registry.host}/cache/os:1")
    origin = server.url.removeprefix("http://")
    if setting == "variable":
        project.env["CUDAIMG_REGISTRY_MIRRORS"] = f"{origin}={registry.host}/cache"
    else:
        settings = project.directory / "registries.conf"
        settings.write_text(
            f'[[registry]]\nlocation = "{origin}"\n'
            f'[[registry.mirror]]\nlocation = "{registry.host}/cache"\n'
        )
        project.env["CONTAINERS_REGISTRIES_CONF"] = str(settings)
    project.spec.write_text(f"base: {origin}/os:1\n")
    project.build()
    assert server.requests == [] and registry.host not in project.lock.read_text()


def test_packages_come_from_the_bases_own_sources_and_keys(project, base, server, key, tmp_path):
    archive = DebianArchive(server, key)
    script = "rm -r /usr/share/doc/bash; useradd --uid 900 service; touch /etc/made"
    archive.add("service", "1", "Depends: python3, helper", {"postinst": script})
    archive.add("helper", "1")
    archive.publish()
    base.umoci("insert", "--whiteout", "/etc/apt/sources.list.d/debian.sources")
    base.add({"etc/apt/sources.list": f"deb [arch=amd64] {archive.url}/ bookworm main # why\n"})
    project.spec.write_text(f"base: {base.reference}\npackages: [service, bash]\n")
    assert "no good signature" in project.build_error(1)

    base.add({"etc/apt/trusted.gpg.d/test.asc": key.gpg("--armor", "--export")})
    assert project.resolve()["packages"] == {"helper": "1", "service": "1"}
    report = project.build()
    position = [layer["name"] for layer in report["layers"]].index("OS packages")
    changes = project.image.entries(slice(position, position + 1))
    assert {"usr/share/doc/.wh.bash", "etc/made"} <= set(changes) and "usr/bin/bash" not in changes
    assert changes["etc/shadow"].gid == 42
    script = "test ! -e /usr/share/doc/bash; dpkg --audit; dpkg-query -W service; id -u service"
    assert project.shell(script) == "service\t1\n900\n"
    project.image.copy_to(tmp_path / "image")
    with podman(tmp_path) as call:
        assert (
            call("run", call("pull", "-q", "oci:image").strip(), "sh", "-ec", script)
            == "service\t1\n900\n"
        )

    base.copy_to(project.directory / "base")
    project.spec.write_text("base: oci:base\npackages: [service, bash]\n")
    project.become_ordinary_user()
    assert layer_digests(project.build("--locked")) == layer_digests(report)


def test_python_is_installed_on_a_base_that_lacks_it(directory, registry):
    bare = Project(DATA / "bare", "base: debian:11\n")
    bare.build("--push", f"{registry.host}/bare")
    project = Project(directory, f"base: {registry.host}/bare\npip: [six]\npackages: [hello]\n")
    project.build()
    output = project.shell("hello; pip check; python -c 'import six, sys; print(sys.version[:3])'")
    assert output == "Hello, world!\nNo broken requirements found.\n3.9\n"


def test_a_bases_cuda_is_used_and_never_doubled(base, real_project, tmp_path):
    """The base is laid out as NVIDIA's images are, with the real runtime."""
    wheels = tomllib.loads(real_project.lock.read_text())["wheels"]
    with zipfile.ZipFile(
        DATA / "cache/v1/blobs" / wheels["nvidia-cuda-runtime"]["sha256"]
    ) as wheel:
        runtime = wheel.read("nvidia/cu13/lib/libcudart.so.13")
    base.add(
        {f"usr/local/cuda/lib64/libcudart.so.{version}": runtime for version in ["13", "13.0.96"]}
    )
    base.umoci("config", "--config.env=LD_LIBRARY_PATH=/usr/local/cuda/lib64")
    project = Project(tmp_path / "project")

    def describe(text):
        project.spec.write_text(f"base: {base.reference}\n{text}\n")

    describe("cuda: 13.0\npip: [six]")
    assert not [name for name in layer_digests(project.build()) if "nvidia" in name]
    assert "=> /usr/local/cuda/lib64/libcudart.so.13 " in project.shell("ldd /opt/cudaimg/verify")
    for text, reason in [
        ("cuda: 12.8", "the base has CUDA 13.0"),
        ("cuda: 13.0\ncudnn: 9", "with no cuDNN"),
        ("cuda: {version: 13, libraries: [cufft]}", "without libcufft"),
        ("pip: [nvidia-cuda-runtime]", "the `pip` packages bring another"),
        ("pip: [cupy-cuda12x]", "CUDA 13: the base"),
    ]:
        describe(text)
        assert reason in project.build_error(2)


def test_the_bases_python_packages_are_visible_and_listed(project, base, index, registry):
    site = "usr/local/lib/python3.11/dist-packages"
    base.add(
        {
            f"{site}/inherited.py": "",
            f"{site}/inherited-2.dist-info/METADATA": "Name: Inherited\nVersion: 2\n",
            "opt/conda/conda-meta/lib-x-1.5-h123_0.json": "{}",
        }
    )
    index.add(make_wheel("demo", "1"))
    project.spec.write_text(f"base: {base.reference}\npip: [demo]\n")
    digest = project.build("--push", f"{registry.host}/app", "-o", "oci:app.oci")["digest"]
    project.shell("python -c 'import demo, inherited'")
    sbom = json.dumps(json.loads(registry.artifact("app", digest, "application/spdx+json")))
    for purl in ["pkg:pypi/inherited@2", "pkg:pypi/demo@1", "pkg:conda/lib-x@1.5?build=h123_0"]:
        assert f'"{purl}"' in sbom


def test_a_bases_rpm_packages_are_listed(tmp_path):
    """The database is made by a real rpm, from Debian's archive."""
    tools = rpm_tools()
    (tmp_path / "rpm").mkdir()
    tools.shell(
        """printf 'Name: demo\\nVersion: 1.2\\nRelease: 3\\nSummary: s\\nLicense: MIT\\n' >demo.spec
        printf '%%description\\n%%files\\n' >>demo.spec; rpmbuild -bb demo.spec
        rpm --dbpath /out --install --justdb --force-debian ~/rpmbuild/RPMS/*/*.rpm""",
        *["-v", f"{tmp_path}/rpm:/out"],
    )
    base = tools.image.copy_to(tmp_path / "base")
    tagged = f"{base.directory}:latest"
    run("umoci", "insert", "--rootless", "--image", tagged, tmp_path / "rpm", "/var/lib/rpm")
    project = Project(tmp_path, "base: oci:base\n")
    project.build()
    assert "pkg:rpm/debian/demo@1.2-3?arch=x86_64" in project.shell("cat /opt/cudaimg/packages")


def test_a_base_without_glibc_or_for_another_processor_is_refused(project, registry, tmp_path):
    image = Image(tmp_path / "musl")
    tagged = ["--image", f"{image.directory}:latest"]
    run("umoci", "init", "--layout", image.directory)
    run("umoci", "new", *tagged)
    run("umoci", "insert", "--rootless", *tagged, "/bin/true", "/lib/ld-musl-x86_64.so.1")
    project.spec.write_text(f"base: {registry.host}/os\n")
    assert "has no `latest`" in project.build_error(2)
    for architecture, reason in [("amd64", "it has no glibc"), ("arm64", "it is for linux/arm64")]:
        run("umoci", "config", *tagged, "--architecture", architecture)
        skopeo_copy(image.reference, f"docker://{registry.host}/os")
        assert reason in project.build_error(2)
