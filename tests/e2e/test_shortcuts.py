"""The ways in which a build saves work give the same result as the long way."""

import os
import random
import shutil

import pytest
from harness import Project, flip_a_byte, skopeo_copy
from packages import make_wheel


def size_of(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


@pytest.fixture
def large_wheel():
    """Its members are spliced, stored and recompressed, and it has many blocks."""
    generator = random.Random(1)
    files = {f"large/part{i}.bin": generator.randbytes(3_000_000).hex() for i in range(3)}
    return make_wheel("large", "1", {**files, "large/__init__.py": "ANSWER = 42\n"})


@pytest.mark.parametrize("local", [False, True])
def test_a_pushed_layer_is_not_stored_beside_its_wheel(
    project, index, registry, large_wheel, local, tmp_path
):
    if local:
        large_wheel.save(project.directory)
    else:
        index.add(large_wheel)
    project.describe(f"pip: [{'./' + large_wheel.filename if local else 'large'}]")
    project.use_empty_cache()
    blobs = project.directory / "cache/v1/blobs"
    pushed = project.build("--push", f"{registry.host}/first")
    assert size_of(blobs) < len(large_wheel.content) * (0.1 if local else 1.1)
    skopeo_copy(f"docker://{registry.host}/first", f"dir:{tmp_path}/copy")

    # The pieces serve another repository, and become a file where one is needed.
    layer = next(layer["digest"] for layer in pushed["layers"] if layer["name"] == "large")
    registry.lose(layer)
    again = project.cudaimg("build", project.spec, "--push", f"{registry.host}/second")
    assert "Built" not in again.stderr
    assert registry.digest_of("second", "latest") == pushed["digest"]
    assert project.build()["digest"] == pushed["digest"]
    assert project.shell("python -c 'import large; print(large.ANSWER)'") == "42\n"

    project.use_empty_cache("other")
    assert project.build("--jobs=1")["digest"] == pushed["digest"]


def test_pieces_of_a_damaged_wheel_are_not_used(project, index, registry, large_wheel):
    index.add(large_wheel)
    project.describe("pip: [large]")
    project.use_empty_cache()
    pushed = project.build("--push", f"{registry.host}/app")
    flip_a_byte(max((project.directory / "cache/v1/blobs").iterdir(), key=os.path.getsize))
    report = project.build()
    assert report["digest"] == pushed["digest"]
    assert report["downloaded_bytes"] >= len(large_wheel.content)


def test_pushing_the_same_image_again_writes_nothing(project, registry):
    project.describe("pip: [pip]")
    project.build("--push", f"{registry.host}/app")
    assert project.build("--push", f"{registry.host}/app")["uploaded_bytes"] == 0


def test_a_new_system_is_kept_as_unpacking_would_give_it(directory):
    project = Project(directory / "project", "base: debian:12\n")
    project.use_empty_cache()
    trees = project.directory / "cache/v1/trees"

    def describe_root():
        (root,) = trees.glob("*/root")
        return (root.parent / "entries").read_bytes(), {
            path.relative_to(root): (
                (status := path.lstat()).st_mode,
                None if path.is_dir() else (status.st_size, status.st_mtime, status.st_nlink),
                {
                    name: os.getxattr(path, name)
                    for name in os.listxattr(path, follow_symlinks=False)
                },
            )
            for path in root.rglob("*")
        }

    project.build()
    kept = describe_root()
    shutil.rmtree(trees)
    project.spec.write_text("base: debian:12\nrun: [echo]\n")
    project.build()
    assert describe_root() == kept
    # The real library, and not the one that can replace it.
    assert "libsystemd0" in project.lock.read_text()
