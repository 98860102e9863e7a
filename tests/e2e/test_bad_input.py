"""Malformed archives and oversized documents are refused by name, quickly and harmlessly."""

import gzip
import hashlib
import io
import json
import os
import struct
import tarfile
import zipfile

import pytest
from harness import SITE_PACKAGES, Image, Project, run, skopeo_copy
from native import HardLink, Link, stack, tar_of
from packages import Wheel, make_rpm, make_wheel
from servers import FlatRepository


def capped(project):
    """Under a sanitizer, memory cannot be capped and work takes far longer."""
    if "CUDAIMG_SANITIZED" not in os.environ:
        project.launcher = ["prlimit", "--data=1500000000", "--cpu=30", *project.launcher]
    return project


@pytest.fixture
def outside(directory):
    """A directory of the host that must stay as it is."""
    place = directory / "outside"
    place.mkdir()
    (place / "kept").write_text("the host's")
    yield place
    assert [(p.name, p.read_text(), p.stat().st_nlink) for p in place.iterdir()] == [
        ("kept", "the host's", 1)
    ]


def zip_of(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for path, content in files.items():
            header = zipfile.ZipInfo(path)
            header.external_attr = (0o120777 if isinstance(content, Link) else 0o100644) << 16
            archive.writestr(header, content)
    return output.getvalue()


def header(name, size=0):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry.tobuf()


def patched(zipped, signature, offset, layout, *values):
    """Changes a field of the last record that has `signature`."""
    content = bytearray(zipped)
    struct.pack_into(layout, content, content.rindex(signature) + offset, *values)
    return bytes(content)


LOCAL, CENTRAL = b"PK\3\4", b"PK\1\2"
TWO = zip_of({"a": "x" * 999, "b": "y"})
ARCHIVES = {
    "dots": (lambda _: tar_of({"a/../../b": ""}), "`a/../../b` leads out"),
    "dots in a zip": (lambda _: zip_of({"../b": ""}), "`../b` leads out"),
    "absolute link": (lambda out: tar_of({"l": Link(out), "l/kept": ""}), "`l/kept` leads out"),
    "zipped link": (lambda out: zip_of({"l": Link(out), "l/kept": ""}), "`l/kept` leads out"),
    "two links": (
        lambda _: tar_of({"a/up": Link(".."), "l": Link("a/up/../etc"), "l/motd": ""}),
        "`l/motd` leads out",
    ),
    "hard link to a link": (
        lambda _: tar_of({"a/up": Link(".."), "l": HardLink("a/up"), "l/etc/motd": ""}),
        "`l/etc/motd` leads out",
    ),
    "hard link": (lambda out: tar_of({"h": HardLink(out / "kept")}), "archive does not hold"),
    "loop": (lambda _: tar_of({"l": Link("l"), "l/a": ""}), "form a loop"),
    "NUL in a link": (lambda _: zip_of({"l": Link("a\0b")}), "no valid target"),
    "whiteout": (lambda _: tar_of({".wh..wh..opq": ""}), "such a name deletes files"),
    "twice": (lambda _: header("a") * 2 + bytes(1024), "two files for `/data/a`"),
    "link, then file": (lambda out: tar_of({"a": Link(out / "kept"), "./a": ""}), "`a` twice"),
    "other name": (lambda _: patched(TWO, LOCAL, 30, "c", b"c"), "header disagrees"),
    "other size": (lambda _: patched(TWO, LOCAL, 22, "<I", 0), "header disagrees"),
    "overlap": (lambda _: patched(TWO, CENTRAL, 20, "<I", 999), "entries overlap"),
    "cut": (lambda _: tar_of({"a": "x" * 9999})[:5000], "the archive is damaged"),
    "deep": (lambda _: tar_of({"d/" * 200_000 + "a": ""}), "more than 4096 bytes"),
    "huge": (lambda _: header("a", 10**15), "more than 500.00 GB"),
}


@pytest.mark.parametrize("case", ARCHIVES)
def test_a_bad_archive_is_not_unpacked(project, outside, case):
    make, reason = ARCHIVES[case]
    (project.directory / "bad").write_bytes(make(outside))
    project.describe("files: [{from: bad, to: /data, unpack: true}]")
    error = capped(project).build_error(None)
    assert "`files /data`" in error and reason in error
    assert not project.image.directory.exists()


def test_odd_archives_stay_below_their_destination(project, outside):
    files = {"/absolute": "1", "in": Link("."), "in/through": "2", "out": Link(outside / "kept")}
    (project.directory / "a").write_bytes(tar_of(files))
    windows = patched(zip_of({"sub\\file": "3"}), CENTRAL, 38, "<I", 0)
    (project.directory / "b").write_bytes(windows)
    project.describe(f"files: {[{'from': name, 'to': '/data', 'unpack': True} for name in 'ab']}")
    project.build()
    assert project.shell("cd /data; cat absolute through sub/file; ! cat out") == "123"


def test_a_bases_links_lead_only_into_the_image(project, python_base, outside, directory):
    links = {"a": Link(outside), "b": Link("../" * 30 + str(outside)), "c": Link(outside / "kept")}
    writes = {"a/new": "1", "b/.wh.kept": "", "b/.wh..wh..opq": "", "c": "2"}
    base = stack(python_base, directory / "base", links, writes)
    project.spec.write_text(f"base: {base.reference}\nrun: ['cat /a/* /c > /seen']")
    project.build()
    assert project.shell("cat /seen") == "12"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda _: {"../../a": ""}, "leads out"),
        (lambda out: {"l": Link(out), "h": HardLink("l/kept")}, "No such file"),
        (lambda _: header("a", 10**15), "more than 500.00 GB"),
    ],
)
def test_a_bad_layer_of_a_base_is_named(project, python_base, outside, directory, make, reason):
    base = stack(python_base, directory / "base", make(outside))
    project.spec.write_text(f"base: {base.reference}\nrun: ['true']")
    error = capped(project).build_error(1)
    assert base.manifest["layers"][-1]["digest"] in error and reason in error


def test_an_image_archive_with_too_many_entries_is_refused(directory):
    entry = tarfile.TarInfo("d")
    entry.type = tarfile.DIRTYPE
    (directory / "many").write_bytes(gzip.compress(entry.tobuf() * 10_000) * 10_000)
    error = capped(Project(directory)).cudaimg("check", "oci-archive:many", status=1).stderr
    assert "more than 2000000 entries" in error


def test_a_wheels_link_becomes_a_file(project, index, outside):
    wheel = io.BytesIO(make_wheel("demo", "1").content)
    with zipfile.ZipFile(wheel, "a") as archive:
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside / "kept"))
    Wheel("demo", "demo-1-py3-none-any.whl", wheel.getvalue()).save(project.directory)
    project.describe("pip: [./demo-1-py3-none-any.whl]")
    project.build()
    assert project.image.entries()[f"{SITE_PACKAGES}/link"].isfile()


def test_a_wheels_metadata_cannot_fill_memory(project):
    wheel = make_wheel("demo", "1")
    huge = patched(wheel.content, CENTRAL, 24, "<I", 4_000_000_000)
    Wheel("demo", wheel.filename, huge).save(project.directory / "wheels")
    project.describe("pip: {packages: demo, find_links: wheels}")
    error = capped(project).build_error(1)
    assert "cannot install `demo` 1" in error and "RECORD" in error and "250.0 MB" in error


def deb_of(name, data):
    control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n"
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": gzip.compress(tar_of({"./control": control})),
        "data.tar.gz": gzip.compress(tar_of(data, format=tarfile.GNU_FORMAT)),
    }
    return b"!<arch>\n" + b"".join(
        f"{part:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode()
        + content
        + b"\n" * (len(content) % 2)
        for part, content in parts.items()
    )


@pytest.fixture
def install(project, python_base, server, key, directory):
    """Builds with one .deb, from the only repository, and returns the messages."""
    base = stack(python_base, directory / "base", {"etc/apt/.wh.sources.list.d": ""})
    repository = FlatRepository(server, key)
    repository.root.mkdir()

    def build(status, package, debs):
        for number, deb in enumerate(debs):
            (repository.root / f"{number}.deb").write_bytes(deb)
        repository.publish()
        source = {"url": repository.url, "key": str(key.keyring)}
        project.spec.write_text(
            f"base: {base.reference}\nrepositories: {source}\npackages: {package}"
        )
        return project.build_error(status)

    return build


def test_a_debs_links_lead_only_into_the_image(project, install, outside):
    install(0, "odd", [deb_of("odd", {"./l": Link(outside), "./up": Link("../" * 30)})])
    assert project.shell("! cat /l/kept; readlink -f /up") == "/\n"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("./.wh.etc", "cannot hold `/.wh.etc`"),
        ("./.wh.a/b", "cannot hold"),
        ("./../a", "leads out"),
    ],
)
def test_a_debs_bad_entry_is_refused_with_its_name(install, path, reason):
    error = install(1, "odd", [deb_of("odd", {path: ""})])
    assert "cannot install `odd` 1" in error and reason in error


def test_a_packages_name_is_never_a_path(install, outside):
    name = "../" * 30 + f"{outside}/evil\nProvides: odd"
    assert "/evil` is not a valid name" in install(1, "odd", [deb_of(name, {})])


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_a_bad_installer_is_not_unpacked(project, outside, directory, kind):
    if kind == "deb":
        package = deb_of("odd", {"l": Link(outside), "l/kept": "", "../../up": ""})
    else:
        plain = "%define _binary_payload w0.ufdio"
        rpm = make_rpm(directory, "odd", "1", plain, files={"aa/bb/up": ""})
        assert "./aa/bb/up" in run("rpm2cpio", rpm).stdout
        package = rpm.read_bytes().replace(b"./aa/bb/up", b"./../../up")
    (project.directory / "installer").write_bytes(package)
    project.describe("cuda: {version: 13.0, installer: {path: installer}}")
    error = project.build_error(1)
    assert "`cuda.installer`" in error and "../../up` leads out" in error


BASE = "base: debian:12\n"
LAUGHS = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
SPECS = {
    "large": (BASE + "#" * 2_000_000, "more than 1.0 MB"),
    "aliases of aliases": ("a0: &a0 x\n" + LAUGHS, "more than 20000 values"),
    "aliases of text": (f"run: [&a {'x' * 500_000}{', *a' * 9000}]", "more than 1.0 MB"),
    "an alias of itself": (BASE + "env: &a {<<: *a}", "inside its own anchor"),
    "nested": ("pip: " + "[" * 400_000, "more than 64 levels"),
    "indented": ("- " * 400_000, "more than 64 levels"),
    "a stray comma": ("{base: debian:12},", "a stray `,`"),
    "one long line": (f"{BASE}pip: [{('x' * 40 + ', ') * 19_000}]\nuser: []", "a single value"),
    "a long word": (f"base: {'a-' * 400_000}", "is not an image reference"),
    "many keys": ("".join(f"k{n}: 1\n" for n in range(9000)), "unknown key `k0`"),
}


@pytest.mark.parametrize("case", SPECS)
def test_a_spec_cannot_take_all_memory_or_time(directory, case):
    text, reason = SPECS[case]
    error = capped(Project(directory, text)).build_error(2, "--offline")
    assert "app.yaml" in error and reason in error


def test_a_huge_requirements_file_is_not_read(directory):
    with open(directory / "r.txt", "wb") as sparse:
        sparse.truncate(10**10)
    error = capped(Project(directory, BASE + "pip: -r r.txt")).build_error(2, "--offline")
    assert "r.txt` has more than 100.0 MB" in error


def image_with(directory, edit):
    """A project with the layout `image`, whose one descriptor `edit` makes."""
    blobs = directory / "image/blobs/sha256"
    blobs.mkdir(parents=True)

    def add(kind, document):
        content = (document if isinstance(document, str) else json.dumps(document)).encode()
        name = hashlib.sha256(content).hexdigest()
        (blobs / name).write_bytes(content)
        media_type = f"application/vnd.oci.image.{kind}.v1+json"
        return {"mediaType": media_type, "digest": f"sha256:{name}", "size": len(content)}

    def manifest(config=(), **more):
        usual = {"os": "linux", "architecture": "amd64", "rootfs": rootfs(0)}
        described = add("config", config if isinstance(config, str) else usual | dict(config))
        return add("manifest", {"config": described, "layers": []} | more)

    (directory / "image/index.json").write_text(json.dumps({"manifests": [edit(add, manifest)]}))
    return capped(Project(directory))


def rootfs(layers, kind="layers"):
    return {"type": kind, "diff_ids": ["sha256:" + "0" * 64] * layers}


def nested(add, descriptor, depth):
    for _ in range(depth):
        descriptor = add("index", {"manifests": [{"mediaType": "text/x-other"}, descriptor]})
    return descriptor


IMAGES = {
    "large": (lambda _, made: made({"a": "x" * 17_000_000}), "more than 16.0 MB"),
    "deep": (lambda _, made: made('{"config":' + "[" * 10**6 + "]" * 10**6 + "}"), "64 levels"),
    "indexes": (lambda add, made: nested(add, made(), 5000), "64 levels"),
    "layers": (
        lambda add, made: made({"rootfs": rootfs(9000)}, layers=[add("layer", "")] * 9000),
        "more than 1000 layers",
    ),
    "not JSON": (lambda _, made: made("{"), "not valid JSON"),
    "two meanings": (lambda _, made: made(manifests=[]), "an index too"),
    "an artifact": (
        lambda add, _: add("manifest", {"config": add("chart", "{}"), "layers": []}),
        "it is not an image",
    ),
    "no layers": (lambda _, made: made({"rootfs": rootfs(0, "other")}), "not made of layers"),
}


@pytest.mark.parametrize("case", IMAGES)
def test_a_bad_manifest_is_refused(directory, case):
    edit, reason = IMAGES[case]
    result = image_with(directory, edit).cudaimg("check", "oci:image", status=None)
    assert result.returncode in [1, 2] and "image" in result.stderr and reason in result.stderr


def test_an_index_need_not_name_platforms(directory):
    project = image_with(directory, lambda add, made: nested(add, made({"a": '"[' * 99}), 2))
    project.cudaimg("check", "oci:image")


def two_platforms(made):
    kinds = [{"os": "linux", "architecture": name} for name in ["amd64", "arm64"]]
    return [made(kind, schemaVersion=2) | {"platform": kind} for kind in kinds]


def within_its_platform(add, made):
    amd64, arm64 = two_platforms(made)
    return add("index", {"manifests": [amd64 | add("index", {"manifests": [amd64]}), arm64]})


def around_both_platforms(add, made):
    return nested(add, add("index", {"schemaVersion": 2, "manifests": two_platforms(made)}), 2)


@pytest.mark.parametrize("edit", [within_its_platform, around_both_platforms])
def test_nested_indexes_are_pushed_with_every_platform(directory, registry, edit):
    image_with(directory, edit).cudaimg("push", "oci:image", f"{registry.host}/app")
    skopeo_copy(f"docker://{registry.host}/app", f"oci:{directory}/copy", "--all")
    members = Image(directory / "copy").manifest["manifests"]
    assert [member["platform"]["architecture"] for member in members] == ["amd64", "arm64"]


def test_an_image_for_every_processor_is_preferred(directory, registry):
    plain = {}

    def edit(add, made):
        plain.update(two_platforms(made)[0])
        newer = made({"variant": "v3"}) | {"platform": plain["platform"] | {"variant": "v3"}}
        return add("index", {"manifests": [newer, plain]})

    pushed = image_with(directory, edit).cudaimg("push", "oci:image", f"{registry.host}/app")
    assert pushed.stdout.strip() == plain["digest"]


def test_a_name_from_an_archive_cannot_drive_the_terminal(project):
    (project.directory / "bad").write_bytes(tar_of({"../\x1b[2J": ""}))
    project.describe("files: [{from: bad, to: /data, unpack: true}]")
    assert "`../?[2J` leads out" in project.build_error(1)
