"""Trusting and solving a Debian archive, on small ones that the tests sign and serve."""

import tomllib
from pathlib import Path

import pytest
from harness import Project, flip_a_byte
from native import stack
from packages import make_deb
from servers import DebianArchive, SigningKey


@pytest.fixture
def archive(server, key):
    served = DebianArchive(server, key)
    for name in ["mawk", "usr-is-merged", "apt", "ca-certificates", "netbase", "passwd", "tzdata"]:
        served.add(name, "1")
    served.add("libc6", "2.36-9")
    served.add("dpkg", "1", "Essential: yes\nPre-Depends: libc6")
    return served


@pytest.fixture
def project(directory, archive):
    made = Project(directory / "project", "base: debian:12\n")
    made.use_empty_cache()
    made.env |= archive.variables
    return made


def want(project, packages):
    project.spec.write_text(f"base: debian:12\npackages: [{packages}]\n")


def test_dependencies_are_solved_and_ordered_by_pre_depends(project, archive):
    archive.add("app", "1", "Pre-Depends: helper\nDepends: shell | other\nRecommends: other")
    archive.add("helper", "1", "Depends: cyclic")
    archive.add("cyclic", "1", "Depends: helper")
    archive.add("zsh", "1", "Provides: shell")
    archive.add("other", "1")
    archive.add("plugin", "1", "Depends: app")
    archive.publish()
    want(project, "plugin")
    project.resolve()
    debs = tomllib.loads(project.lock.read_text())["debs"]
    steps = {name: debs[name]["step"] for name in ["libc6", "dpkg", "cyclic", "app", "plugin"]}
    assert steps == {"libc6": 0, "dpkg": 0, "cyclic": 1, "app": 2, "plugin": 2}
    assert "zsh" in debs and "other" not in debs


def test_an_edit_moves_only_the_pins_that_it_must(project, archive):
    for name in ["kept", "needed"]:
        archive.add(name, "1")
    archive.publish()
    want(project, "kept, needed")
    before = project.resolve()["packages"]
    for name, version in [("kept", "2"), ("needed", "2"), ("libc6", "2.36-10")]:
        archive.add(name, version)
    archive.add("new", "1", "Depends: needed (>= 2)")
    archive.publish()

    want(project, "kept, needed, new")
    after = project.resolve()["packages"]
    assert after == before | {"needed": "2", "new": "1"}
    assert project.resolve("--upgrade-package", "kept")["packages"] == after | {"kept": "2"}
    assert project.resolve("--upgrade")["packages"]["libc6"] == "2.36-10"
    want(project, "kept=1")
    assert project.resolve("--offline")["packages"]["kept"] == "1"


@pytest.mark.parametrize(
    ("packages", "reasons"),
    [
        ("fmpeg", ["app.yaml:2:12: debian:12 has no package `fmpeg`", "did you mean `ffmpeg`?"]),
        ("ffmpeg=9", ["has no `ffmpeg` 9", "it has 5"]),
        ("ffmpeg, rival", ["cannot be installed together", "rival"]),
        ("player", ["several packages provide `player`", "ffmpeg, rival"]),
    ],
)
def test_packages_that_cannot_be_had_are_explained(project, archive, packages, reasons):
    archive.add("ffmpeg", "5", "Provides: player")
    archive.add("rival", "1", "Conflicts: ffmpeg\nProvides: player")
    archive.publish()
    want(project, packages)
    error = project.build_error(2)
    assert all(reason in error for reason in reasons), error


@pytest.mark.parametrize(
    ("fields", "is_read"),
    [
        ("", True),
        ("Architectures: all amd64\n", True),
        ("Architectures: amd64\n", False),
        ("Architectures: all amd64\nNo-Support-for-Architecture-all: Packages\n", False),
    ],
)
def test_the_list_for_all_architectures_is_read_where_apt_reads_it(
    project, archive, fields, is_read
):
    make_deb(archive.root / "common", "data", "1")
    archive.publish(fields, for_all="common")
    want(project, "data")
    error = project.cudaimg("lock", "app.yaml", status=0 if is_read else 2).stderr
    assert ("has no package `data`" in error) != is_read


@pytest.mark.parametrize(
    "sources",
    [
        {"a.list": "deb [arch=all check-valid-until=no] URL/$(ARCH) bookworm/updates main"},
        {
            "a.sources": "Types: deb\nURIs:\n# why\n\tURL/$(ARCH)\nSuites: bookworm\n"
            "Components: main\nCheck-Valid-Until: false\n\n"
            "Types: deb\nURIs: URL/gone\nSuites: /\nEnabled: False\n",
            "b.list": "deb [arch=amd64v3] URL/gone /",
        },
    ],
)
def test_a_bases_sources_are_read_as_apt_reads_them(
    project, python_base, archive, server, key, sources
):
    archive.add("data", "1")
    archive.publish("Valid-Until: Sat, 01 Jan 2022 00:00:00 UTC\n")
    (server.root / "amd64").symlink_to(archive.root)
    (archive.root / "dists/bookworm/updates").symlink_to(".")
    files = {"etc/apt/trusted.gpg.d/a.asc": key.armoured}
    for name, text in sources.items():
        files[f"etc/apt/sources.list.d/{name}"] = text.replace("URL", server.url)
    base = stack(python_base, project.directory / "base", {"etc/apt/.wh.sources.list.d": ""}, files)
    project.spec.write_text(f"base: {base.reference}\npackages: [data]\n")
    assert project.resolve()["packages"] == {"data": "1"}


def edit_release(archive, edit):
    release = archive.root / "dists/bookworm/InRelease"
    release.write_text(edit(release.read_text()))


def sign_with_a_stranger(archive):
    archive.key = SigningKey(archive.root / "stranger")
    archive.publish()
    archive.key.close()


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (sign_with_a_stranger, "no good signature"),
        (lambda a: edit_release(a, lambda text: text.replace("SHA256:", "X: y\nSHA256:")), "BAD"),
        (lambda a: edit_release(a, lambda text: text[text.index("Codename") :]), "no good"),
        (
            lambda a: edit_release(
                a, lambda _: (a.root / "dists/bookworm-updates/InRelease").read_text()
            ),
            "describes `bookworm-updates`, not `bookworm`",
        ),
        (lambda a: a.publish("Valid-Until: Sat, 01 Jan 2022 00:00:00 UTC\n"), "expired on"),
        (
            lambda a: flip_a_byte(a.root / "dists/bookworm/main/binary-amd64/Packages.xz"),
            "is not the expected file",
        ),
    ],
)
def test_an_archive_that_cannot_be_trusted_is_refused(project, archive, tamper, reason):
    archive.publish()
    tamper(archive)
    assert reason in project.build_error(1)
    assert not project.lock.exists()


def test_an_expired_key_does_not_vouch_for_a_release(project, archive, directory):
    archive.key = SigningKey(directory / "old", expired=True)
    archive.publish()
    archive.key.close()
    project.env["CUDAIMG_DEBIAN_KEYRING"] = str(archive.key.keyring)
    assert f"the key {archive.key.id}, which has expired" in project.build_error(1)


def test_a_changed_or_vanished_package_is_refused(project, archive):
    archive.publish()
    project.resolve()
    flip_a_byte(archive.root / "pool/apt_1.deb")
    error = project.build_error(1)
    assert "cannot fetch the package `apt` 1" in error and "is not the expected file" in error
    (archive.root / "pool/apt_1.deb").unlink()
    assert "--upgrade-package apt" in project.build_error(1)


def test_package_scripts_run_apart_from_the_host(directory, server, key):
    """The real archive supplies the system, and the loopback one stands in for its security one."""
    archive = DebianArchive(server, key)
    secret = directory / "secret"
    secret.write_text("")
    script = f"""
        useradd --system --uid 900 service; mkdir /srv/state; chown service:mail /srv/state
        touch /srv/copy; chown --reference=/srv/state /srv/copy; mv /srv/copy /srv/moved
        touch /srv/reused; chown 5 /srv/reused; rm /srv/reused; touch /srv/fresh; chmod 0 /srv/fresh
        ln -s state /srv/link; chown -h 7:8 /srv/link
        test ! -e '{secret}'; test "$(grep -c : /proc/net/dev)" = 1
        ! cat /proc/*/environ 2>/dev/null | grep -q HOST_SECRET || exit 1"""
    archive.add("service", "1", "Depends: passwd", {"postinst": script})
    archive.add("failing", "1", scripts={"postinst": "echo out of cheese; exit 1"})
    archive.publish()
    keyring = directory / "both.gpg"
    debian = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
    keyring.write_bytes(debian.read_bytes() + key.keyring.read_bytes())
    project = Project(directory / "project")
    project.env |= {
        "CUDAIMG_DEBIAN_SECURITY_MIRROR": archive.url,
        "CUDAIMG_DEBIAN_KEYRING": str(keyring),
        "HOST_SECRET": "1",
    }
    want(project, "service")
    project.build()
    entries = project.image.entries()
    owners = {
        name: (entries[f"srv/{name}"].uid, entries[f"srv/{name}"].gid)
        for name in ["state", "moved", "fresh", "link"]
    }
    assert owners == {"state": (900, 8), "moved": (900, 8), "fresh": (0, 0), "link": (7, 8)}
    assert entries["srv/fresh"].mode == 0

    want(project, "failing")
    assert "out of cheese" in project.build_error(1)
