"""Images for arm64, and indexes. qemu is slow, so their base is only BusyBox and glibc."""

import json
import shutil
import tomllib
import urllib.request

import pytest
from harness import BINARY, DATA, Image, Project, podman, run, skopeo_copy
from packages import make_wheel

BOTH = "platforms: [linux/amd64, linux/arm64]\n"
ARM = "platforms: linux/arm64\n"


def add_busybox(layout, architecture, locked, scratch):
    root = scratch / architecture
    for name in ["libc6", "busybox"]:
        pin = locked["debs"][name]
        assert pin["path"].endswith(f"_{architecture}.deb")
        deb, _ = urllib.request.urlretrieve(
            f"{locked['mirrors'][pin['archive']]}/{pin['path']}", scratch / "deb"
        )
        run("dpkg-deb", "--extract", deb, root)
    for name in ["sh", "chown", "stat", "uname", "cat"]:
        (root / "bin" / name).symlink_to("busybox")
    tagged = ["--image", f"{layout.directory}:{architecture}"]
    run("umoci", "new", *tagged)
    run("umoci", "insert", "--rootless", *tagged, root, "/")
    run("umoci", "config", *tagged, "--architecture", architecture)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """An index that podman has made."""
    scratch = tmp_path_factory.mktemp("base")
    debian = Project(DATA / "busybox", f"base: debian:12\npackages: [busybox]\n{BOTH}")
    debian.resolve()
    locked = tomllib.loads(debian.lock.read_text())["images"]
    layout = Image(scratch / "parts")
    run("umoci", "init", "--layout", layout.directory)
    with podman(scratch) as call:
        call("manifest", "create", "base")
        for architecture in ["arm64", "amd64"]:
            add_busybox(layout, architecture, locked[f"linux/{architecture}"], scratch)
            call("manifest", "add", "base", f"{layout.reference}:{architecture}")
        call("manifest", "push", "--all", "base", f"oci:{scratch}/index")
    return Image(scratch / "index")


@pytest.fixture
def app(directory, base):
    made = Project(directory / "project")
    made.use_empty_cache()
    made.describe = lambda text: made.spec.write_text(f"base: {base.reference}\n{text}\n")
    made.root = base.directory.parent
    return made


def test_steps_run_under_qemu_and_keep_their_owners(app):
    app.describe(ARM + "run: ['uname -m >/made; chown 7:8 /made; stat -c %u /made >>/made']")
    digest = app.build()["digest"]
    assert app.image.config["architecture"] == "arm64"
    assert app.shell("cat /made").split() == ["aarch64", "7"]
    entries = app.image.entries(slice(1, None))
    assert (entries["made"].uid, entries["made"].gid) == (7, 8)
    assert not [path for path in entries if "qemu" in path]

    shutil.copytree(app.root / "index", app.directory / "base")
    app.spec.write_text("base: oci:base\n" + app.spec.read_text().partition("\n")[2])
    app.become_ordinary_user()
    assert app.build("--locked", "-o", "oci:again")["digest"] == digest


def test_without_qemu_only_what_runs_foreign_code_fails(app):
    loader = app.root / "arm64/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1"
    if run("sh", "-c", '"$0" --version', loader, status=None).returncode == 0:
        pytest.skip("this host has qemu registered")
    app.env["PATH"] = str(BINARY.parent)
    app.describe(ARM)
    app.build()
    reason = "cannot run linux/arm64 programs: `qemu-aarch64-static` is not on PATH"
    assert reason in app.cudaimg("run", "oci:app.oci", "--", "sh", status=1).stderr
    app.describe(ARM + "run: [uname]")
    error = app.build_error(1)
    assert reason in error and "install qemu-user-static" in error


def test_an_index_keeps_its_digest_wherever_it_goes(app, registry):
    app.describe(BOTH + "run: [uname -m >/made]")
    name = f"{registry.host}/app"
    report = app.build("-o", "oci-archive:app.tar", "--push", name)
    members = {image["platform"]: image["digest"] for image in report["platforms"]}
    assert registry.digest_of("app", "latest") == report["digest"] not in members.values()
    for digest in members.values():
        assert b"SPDX" in registry.artifact("app", digest, "application/spdx+json")

    skopeo_copy(f"docker://{name}", f"oci:{app.directory}/pulled", "--all")
    skopeo_copy(
        f"oci-archive:{app.directory}/app.tar", app.image.reference, "--override-arch=arm64"
    )
    assert app.image.index["manifests"][0]["digest"] == members["linux/arm64"]
    assert app.cudaimg("push", "oci:pulled", f"{name}2").stdout.strip() == report["digest"]
    pushed = app.cudaimg("push", "oci:pulled", "--platform=linux/arm64", f"{name}3")
    assert pushed.stdout.strip() == members["linux/arm64"]

    for options, machine in [([], "x86_64"), (["--platform=linux/arm64"], "aarch64")]:
        assert (
            app.cudaimg("run", *options, f"{name}2", "--", "cat", "/made").stdout == f"{machine}\n"
        )
    checked = app.cudaimg("check", "--json", "--platform=linux/arm64", "oci-archive:app.tar")
    assert json.loads(checked.stdout) == {"digest": members["linux/arm64"], "findings": []}

    assert app.build("--platform=linux/arm64")["digest"] == members["linux/arm64"]
    assert "can hold only one platform" in app.build_error(2, "-o", "docker-archive:docker.tar")
    app.use_empty_cache("another")
    app.lock.unlink()
    result = app.cudaimg("build", "app.yaml", "--cache-from", name)
    assert "Built" not in result.stderr and result.stdout.strip() == report["digest"]


def test_a_program_for_the_other_platform_is_an_error(app):
    shutil.copy(app.root / "amd64/bin/busybox", app.directory / "tool")
    app.describe(BOTH + "files: [{from: tool, to: /usr/local/bin/tool}]")
    assert (
        "/usr/local/bin/tool is for linux/amd64, and the image is for linux/arm64"
        in app.build_error(3)
    )
    assert not app.image.directory.exists()


def test_each_platform_gets_its_own_wheels(directory, index):
    for machine in ["x86_64", "aarch64"]:
        index.add(make_wheel("native", "1", tag=f"py3-none-manylinux2014_{machine}"))
    index.add(make_wheel("native", "2", tag="py3-none-manylinux2014_x86_64"))
    index.add(make_wheel("neon", "1"))
    requirements = ["native", "neon; platform_machine == 'aarch64'"]
    app = Project(directory / "app", f"base: debian:12\n{BOTH}pip: {json.dumps(requirements)}\n")
    app.use_index(index.url)
    images = app.resolve()["images"]
    assert images["linux/amd64"]["wheels"] == {"native": "2", "pip": "1.0"}
    assert images["linux/arm64"]["wheels"] == {"native": "1", "neon": "1", "pip": "1.0"}
    assert "native-1-py3-none-manylinux2014_aarch64.whl" in app.lock.read_text()


def test_graph_diff_and_vendor_cover_every_variant_and_platform(app, registry):
    skopeo_copy(f"oci:{app.root}/index", f"docker://{registry.host}/base", "--all")
    steps = "matrix: {step: {one: {run: uname -m >/one}, two: {run: uname -m >/two}}}"
    app.spec.write_text(f"base: {registry.host}/base\n{BOTH}{steps}\n")
    labels = [f"{name} linux/{kind}" for name in ["one", "two"] for kind in ["amd64", "arm64"]]
    digests = [report["digest"] for report in app.build()["variants"]]

    graph = app.cudaimg("graph", "app.yaml").stdout
    locks = app.cudaimg("diff", "/dev/null", "app.lock").stdout
    assert all(label in graph and label in locks for label in labels)
    files = app.cudaimg("diff", "oci:app.oci:one", "oci:app.oci:two", "--files").stdout
    assert "linux/arm64" in files and files.count("/two") >= 2

    app.cudaimg("vendor", "app.yaml", "inputs")
    app.use_empty_cache("another")
    offline = app.build("--offline", "--from=inputs")["variants"]
    assert [report["digest"] for report in offline] == digests
