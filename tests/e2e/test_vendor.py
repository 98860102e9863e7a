"""Building after the inputs have vanished."""

import shutil

import pytest
from harness import Project, flip_a_byte, skopeo_copy
from packages import make_wheel
from servers import DebianArchive, FlatRepository
from sources import GitRepository, backend_wheel, make_sdist, source_files
from vendoring import build_years_later, vendor


def test_every_kind_of_input_is_saved(project, python_base, index, server, registry, key):
    skopeo_copy(python_base.reference, f"docker://{registry.host}/base:1")
    index.add(backend_wheel())
    index.add(make_wheel("demo", "1"))
    index.add(make_sdist("packed", "1"))
    git = GitRepository(server, "cloned")
    git.commit(source_files("cloned"), tag="v1")
    local = make_wheel("local", "1").save(project.directory / "../wheels")
    (server.root / "note").write_text("downloaded")
    repository = FlatRepository(server, key)
    repository.add("extra", "1", files={"usr/bin/extra": "echo extra"})
    repository.publish()
    (project.directory / "key.asc").write_text(key.armoured)
    project.spec.write_text(
        f"""base: {registry.host}/base:1
repositories: [{{url: "{repository.url}", key: key.asc}}]
packages: [extra]
pip: [demo, packed, "git+{git.url}@v1", ../wheels/{local.name}]
files: [{{url: "{server.url}/note", to: /note}}, {{from: ., to: /app, exclude: [uv-cache]}}]"""
    )
    digest = project.build()["digest"]
    vendor(project)
    local.unlink()
    assert build_years_later(project)["digest"] == digest


def test_another_spec_of_the_same_name_does_not_replace_the_inputs(tiny):
    tiny.spec.write_text("base: oci:base\n")
    (tiny.directory / "other").mkdir()
    (tiny.directory / "other" / tiny.spec.name).write_text("base: oci:../base\n")
    for _ in range(2):
        tiny.cudaimg("vendor", tiny.spec.name, "inputs")
    refused = tiny.cudaimg("vendor", f"other/{tiny.spec.name}", "inputs", status=2)
    assert "under the same name" in refused.stderr


def test_a_local_base_and_every_variant_are_saved(tiny):
    tiny.spec.write_text(
        """base: oci:base
matrix:
  size:
    small: {pip: {packages: [demo], bytecode: false}}
    big: {pip: {packages: [large], bytecode: false}}"""
    )
    digests = [variant["digest"] for variant in tiny.build()["variants"]]
    vendor(tiny)
    shutil.rmtree(tiny.directory / "base")
    assert [variant["digest"] for variant in build_years_later(tiny)["variants"]] == digests


def test_the_directory_follows_the_lock_and_is_checked(tiny):
    assert (
        "name a new or empty directory"
        in tiny.cudaimg("vendor", "app.yaml", "src", status=2).stderr
    )
    assert "cannot read the inputs" in tiny.build_error(2, "--from", "src")
    assert vendor(tiny)["bytes"] > 4_000_000
    tiny.spec.write_text(tiny.spec.read_text().replace(", large", ""))
    assert vendor(tiny)["bytes"] < 1_000_000
    skopeo_copy(f"oci:{tiny.directory}/vendor:inputs-app", f"oci:{tiny.directory}/moved:inputs-app")
    shutil.rmtree(tiny.cache)
    tiny.build("--offline", "--from", "moved")

    wheel = max(tiny.directory.glob("vendor/blobs/sha256/*"), key=lambda path: path.stat().st_size)
    assert wheel.read_bytes().startswith(b"PK")
    for damage, reason in [(flip_a_byte, "is damaged"), (type(wheel).unlink, "is missing")]:
        shutil.rmtree(tiny.cache)
        damage(wheel)
        error = tiny.build_error(1, "--offline", "--from", "vendor")
        assert "`demo` 1" in error and reason in error


@pytest.mark.parametrize("time", ["20250301T091500Z", "20250302T091500Z"])
def test_a_deb_that_has_left_the_pool_comes_from_the_snapshot_service(directory, server, key, time):
    archive = DebianArchive(server, key)
    for name in ["mawk", "usr-is-merged", "apt", "ca-certificates", "netbase", "passwd", "tzdata"]:
        archive.add(name, "1")
    archive.publish("Label: Debian\nDate: Sat, 01 Mar 2025 09:15:00 UTC\n")
    project = Project(directory / "project", "base: debian:12\n")
    project.use_empty_cache()
    project.env |= archive.variables | {"CUDAIMG_DEBIAN_SNAPSHOTS": f"{server.url}/then/"}
    project.resolve()

    kept = server.root / "then/debian" / time / "pool/apt_1.deb"
    kept.parent.mkdir(parents=True)
    content = (archive.root / "pool/apt_1.deb").rename(kept).read_bytes()
    flip_a_byte(kept)
    assert (
        "cannot fetch the package `apt`"
        in project.cudaimg("vendor", "app.yaml", "out", status=1).stderr
    )
    kept.write_bytes(content)
    vendor(project, "out")
    assert content in [blob.read_bytes() for blob in project.directory.glob("out/blobs/sha256/*")]
    assert {path.rpartition("/")[2] for _, path in server.requests if "/then/" in path} == {
        kept.name
    }
