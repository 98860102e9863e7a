"""`files`, `run` and `build`."""

import hashlib
import io
import json
import os
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import layer_digests, run, skopeo_copy, write_files
from packages import make_wheel


def rebuild(project):
    """The layers that a build makes, apart from the final one, and whether it compiles."""
    progress = project.cudaimg("build", "app.yaml").stderr
    return set(re.findall(r"Built (.*) \(", progress)) - {"pins"}, "Compiling" in progress


def attributes(project, *paths):
    entries = project.image.entries()
    return [(oct(entries[path].mode), entries[path].uid, entries[path].gid) for path in paths]


def test_a_copy_follows_dockerignore_and_leaves_out_the_builds_own_files(project):
    kept = ["main.py", "data/keep.bin", "deep/notes.md", "é, x.txt"]
    dropped = ["notes.md", "data/big.bin", "deep/a.ckpt", ".git/config", "deep/.git", "a/b/c.pyc"]
    write_files(project.directory, dict.fromkeys(kept + dropped, "x"))
    ignore = "# comment\r\n*.md\r\n/data/\r\n!data/keep.bin\r\n**.pyc\r\nuv-cache\r\n"
    write_files(project.directory, {".dockerignore": ignore})
    project.describe("files: [{from: ., to: /app, exclude: ['*.ckpt']}]")
    project.use_empty_cache()
    first = project.build("--digest-file", "digest")
    assert project.build("--digest-file", "digest")["digest"] == first["digest"]
    found = project.shell("cd /app; find . -type f | cut -c3-").splitlines()
    assert sorted(found) == sorted([*kept, ".dockerignore", "app.yaml"])

    project.describe("files: [{from: notes.md, to: /app/}]")
    assert ".dockerignore" in project.build_error(2)


def test_modes_owners_and_links(project):
    write_files(project.directory, {"src/tool": "", "src/sub/data": "", "one": "1"})
    (project.directory / "src/tool").chmod(0o700)
    (project.directory / "src/sub/data").chmod(0o666)
    (project.directory / "src/out").symlink_to("/etc/shadow")
    project.describe(
        """python: 3
files:
  - {from: src, to: /srv/app, owner: 1000}
  - {from: one, to: /srv/app/sub, mode: 0600, owner: "nobody:mail"}
  - {from: one, to: /tmp/renamed}
  - {from: one, to: /lib/}
  - {from: one, to: /opt/venv/lib/python3.11/site-packages/one.py}"""
    )
    project.build()
    assert attributes(project, "srv/app", "srv/app/tool", "srv/app/sub", "srv/app/sub/data") == [
        *[("0o755", 1000, 1000)] * 3,
        ("0o644", 1000, 1000),
    ]
    assert attributes(project, "srv/app/sub/one", "tmp") == [("0o600", 65534, 8), ("0o1777", 0, 0)]
    script = "readlink /srv/app/out /lib; cat /tmp/renamed /usr/lib/one; python -c 'import one'"
    assert project.shell(script) == "/etc/shadow\nusr/lib\n11"


def test_a_url_is_locked_by_its_hash_and_can_be_unpacked(project, server):
    with tarfile.open(server.root / "a.tar.gz", "w:gz") as tar:
        for name in ["top/kept", "top/skipped.log"]:
            header = tarfile.TarInfo(name)
            header.size, header.uid = 3, 77
            tar.addfile(header, io.BytesIO(b"tar"))
    with zipfile.ZipFile(server.root / "b.zip", "w") as archive:
        archive.writestr("inner/file", "zip")
        archive.mkdir("empty")
        link = zipfile.ZipInfo("inner/link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "file")
    (server.root / "c.txt").write_text("plain")
    project.describe(
        f"""files:
  - {{url: "{server.url}/a.tar.gz", to: /data, unpack: true, exclude: ["*.log"]}}
  - {{url: "{server.url}/b.zip", to: /data, unpack: true, owner: 5}}
  - {{url: "{server.url}/c.txt?token=hush", to: /data/}}"""
    )
    project.build()
    assert project.shell("cd /data/empty/..; cat top/* inner/link c.txt") == "tarzipplain"
    assert attributes(project, "data/top/kept", "data/inner") == [("0o644", 0, 0), ("0o755", 5, 5)]
    lock = project.lock.read_text()
    assert hashlib.sha256(b"plain").hexdigest() in lock and "hush" not in lock

    (server.root / "c.txt").write_text("other")
    project.use_empty_cache()
    assert "is not the expected file" in project.build_error(1)
    project.describe(f"files: [{{url: '{server.url}/c.txt', sha256: '{'0' * 64}', to: /c}}]")
    assert "is not the expected file" in project.build_error(1)


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_a_sparse_file_is_unpacked_with_its_holes(project, server, tmp_path, form):
    with open(tmp_path / "holes", "wb") as file:
        for place in [1 << 20, 3 << 20]:
            file.seek(place)
            file.write(b"data")
        file.truncate(5 << 20)
    (tmp_path / "plain").write_text("plain")
    run("tar", "-cSf", server.root / "a.tar", f"--format={form}", "-C", tmp_path, "holes", "plain")
    assert (server.root / "a.tar").stat().st_size < 1 << 20
    project.describe(f"files: [{{url: '{server.url}/a.tar', to: /data, unpack: true}}]")
    project.build()
    expected = hashlib.sha256((tmp_path / "holes").read_bytes() + b"plain").hexdigest()
    assert project.shell("cat /data/* | sha256sum").split()[0] == expected


STEPS = """pip: [demo]
env: {GREETING: hello}
workdir: /work
user: me
run:
  - useradd -m -u 1000 me
  - python -c 'import demo; print(demo.version)' > version; echo $GREETING > greeting
  - rm -r /usr/share/doc /etc/issue /opt/venv/lib/python/site-packages/demo.py
  - mkdir /usr/share/doc; chown -R me /usr/share/doc /opt; chmod 604 version"""


def test_steps_change_own_and_delete_files(project, index, directory):
    index.add(make_wheel("demo", "7"))
    project.describe(STEPS)
    project.build()
    script = "id -un; cat version greeting; ls -A /usr/share/doc; stat -c %U . /opt /home/me"
    assert project.shell(script).split() == ["me", "7", "hello", "me", "me", "me"]
    assert project.shell("test -e /etc/issue || python -c 'import demo' || echo gone") == "gone\n"
    assert attributes(project, "etc/shadow") == [("0o640", 0, 42)]

    skopeo_copy(project.image.reference, f"oci:{directory}/copy:x")
    run("umoci", "unpack", "--rootless", "--image", f"{directory}/copy:x", directory / "bundle")
    root = directory / "bundle/rootfs"
    assert not (root / "etc/issue").exists() and not list((root / "usr/share/doc").iterdir())


def test_steps_give_one_digest_for_any_user_with_or_without_an_overlay(project, index, python_base):
    index.add(make_wheel("demo", "7"))
    python_base.copy_to(project.directory / "base")
    project.spec.write_text(f"base: oci:base\n{STEPS}")
    digest = project.build()["digest"]
    if os.geteuid() == 0:
        launcher = project.launcher
        # An overlay cannot hold another's changes.
        mount = """mkdir lower upper work merged
            mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged
            exec "$@" """
        project.launcher = ["unshare", "--mount", "sh", "-ec", mount, "sh", *launcher]
        project.use_empty_cache("merged/cache")
        assert project.build()["digest"] == digest
    project.become_ordinary_user()
    assert project.build("--locked")["digest"] == digest


def test_no_change_and_no_owner_is_lost(project):
    many = {f"many/{number}": "" for number in range(600)}
    write_files(project.directory, {"a/env": "DEBUG=1", "b/env": "DEBUG=0", **many})
    project.describe(
        """files: [{from: a, to: /a}, {from: b, to: /b}, {from: many, to: /many, owner: 7}]
run:
  - cp -a /b/. /a/; chown -R 8 /many
  - ln /many/0 /linked; mv /many/1 /moved; echo x >> /many/2; cp -a /many/3 /kept
  - python3 -c "import shutil; shutil.copy2('/many/4', '/copied')" """
    )
    project.launcher = ["prlimit", "--nofile=400", *project.launcher]
    project.build()
    assert project.shell("cat /a/env") == "DEBUG=0"
    owners = attributes(project, "linked", "moved", "many/2", "kept", "copied")
    assert [owner[1:] for owner in owners] == [(8, 7)] * 4 + [(0, 0)]


def test_a_build_takes_nothing_stale_for_current(project):
    makefile = "out: main.o; cat in > out; wc -c < main.o >> out\nmain.o: in; : > main.o\n"
    write_files(project.directory / "src", {"Makefile": makefile, "out": "", "main.o": "\x7fELF"})
    steps = "[make, 'find . -exec touch -d @$SOURCE_DATE_EPOCH {} +']"
    project.describe(f"build: {{source: src, run: {steps}, keep: {{out: /out}}}}")
    for word in [os.urandom(4).hex(), os.urandom(4).hex()]:
        write_files(project.directory, {"src/in": word})
        project.build()
        assert project.shell("cat /out") == f"{word}0\n"


def test_a_step_sees_the_network_only_if_it_asks_and_nothing_else_of_the_host(project, server):
    (server.root / "page").write_text("fetched")
    fetch = f"python3 -c \"import urllib.request as r; r.urlretrieve('{server.url}/page', '/p')\""
    project.describe(f"run: [{json.dumps(fetch)}]")
    error = project.build_error(1)
    assert "app.yaml:2, which has no network," in error and "unreachable" in error

    project.env["HOST_ONLY"] = "visible"
    project.describe(f"run: [{{command: {json.dumps(fetch + '; env > /e')}, network: true}}]")
    project.build()
    assert project.shell("cat /p; grep -c HOST_ONLY /e || true") == "fetched0\n"
    assert set(project.image.entries(slice(-2, -1))) == {"p", "e"}


def test_writing_to_dev_stderr_neither_loses_output_nor_splits_a_secret(project):
    project.env["TOKEN"] = "s3cr3t-" + os.urandom(8).hex()
    command = "echo first; echo $token > /dev/stderr; echo last; false"
    project.describe(f"run: [{{command: '{command}', secrets: [token]}}]")
    printed = project.cudaimg("build", "app.yaml", "-v", status=1).stderr
    assert "| first" in printed and "| last" in printed
    assert project.env["TOKEN"][-6:] not in printed


def test_a_secret_reaches_no_layer_key_or_log(project):
    secret = "s3cr3t-" + os.urandom(4).hex()
    cache = project.use_empty_cache()

    def describe(command):
        project.describe(f"run: [{{command: '{command}', secrets: [token]}}]")

    describe('test "$token" = "$(cat /run/secrets/token)"; echo ${#token} > /length')
    assert "the secret `token` is not given" in project.build_error(2)
    (project.directory / "file").write_text(secret + "\n")
    digest = project.build("--secret", "token=file")["digest"]
    assert project.shell("cat /length; ls /run/secrets || true") == f"{len(secret)}\n"
    project.env["TOKEN"] = "another value"
    assert project.build()["digest"] == digest

    project.describe("files: [{from: ., to: /app, exclude: [uv-cache]}]")
    project.build("--secret", "token=file")
    assert project.shell("ls /app") == "app.yaml\n"

    project.env["TOKEN"] = f"machine example.org\n{secret}"
    for command in ["tail -1 /run/secrets/token > /root/.netrc", "touch $token"]:
        describe(command)
        error = project.build_error(1)
        assert "the secret `token` would reach the image" in error and secret not in error
    describe("echo using ${token##*org}; exit 7")
    error = project.build_error(1)
    assert "status 7" in error and "using ***" in error
    assert Path(re.search("the whole log is (.*)", error)[1]).read_text() == "using ***\n"
    assert run("grep", "-rlF", "-Dskip", secret, cache, project.lock, status=None).stdout == ""


def test_a_secret_that_holds_another_is_masked_whole(project):
    project.env |= {"A": "deploy", "B": "deploy:hunter2pass"}
    project.describe("run: [{command: 'echo got $B.; false', secrets: [A, B]}]")
    assert "got ***." in project.build_error(1)


def test_a_piped_secret_serves_every_step(project):
    step = f"{{command: 'test $t = piped # {os.urandom(4).hex()}', secrets: [t]}}"
    project.describe(f"run: [{step}, {step}]")
    project.cudaimg("build", "app.yaml", "--secret", "t=/dev/stdin", input="piped")


def test_a_secrets_file_is_not_copied_through_a_link(project, directory):
    write_files(directory / "elsewhere", {"token": "hush", "settings": ""})
    (project.directory / "conf").symlink_to(directory / "elsewhere")
    project.describe("files: [{from: conf, to: /app}]")
    project.build("--secret", "token=conf/token")
    assert project.shell("ls /app") == "settings\n"


def test_a_copy_through_a_system_link_keeps_its_directorys_owner(project):
    write_files(project.directory, {"tree/a": "", "b": ""})
    project.describe("files: [{from: tree, to: /usr/lib/app, owner: 7}, {from: b, to: /lib/app/b}]")
    project.build()
    assert attributes(project, "usr/lib/app") == [("0o755", 7, 7)]


BUILD = """build:
  source: .
  env: {WORD: kept}
  run: ['g++ -DWORD="\\"$WORD\\"" -o out main.cpp', mkdir share, cp note share]
  keep: {out: /usr/local/bin/tool, share: /usr/local/share/tool}
files:
  - {from: scripts, to: /app}
  - {from: note, to: /note}
run: [cp /app/main.sh /copy]"""


def test_a_build_keeps_only_what_it_names_and_an_edit_rebuilds_only_what_it_must(project):
    source = '#include <cstdio>\nint main() { std::puts(WORD "%s"); }\n'
    unique = os.urandom(4).hex()
    files = {"main.cpp": source % unique, "note": "n", "scripts/main.sh": "1"}
    write_files(project.directory, {**files, ".dockerignore": "uv-cache"})
    project.describe(BUILD)
    before = layer_digests(project.build())
    script = "tool; cat /usr/local/share/tool/note; ls -d /src /usr/bin/g++ || true"
    assert project.shell(script) == f"kept{unique}\nn"

    write_files(project.directory, {"scripts/main.sh": unique})
    step = "run cp /app/main.sh /copy"
    assert rebuild(project) == ({"build", "files /app", step}, False)
    after = layer_digests(project.build())
    assert {name for name in after if after[name] != before[name]} == {"files /app", step}

    write_files(project.directory, {"main.cpp": source % f"{unique}!"})
    assert rebuild(project) == ({"build", step}, True)
    assert project.shell("tool") == f"kept{unique}!\n"

    write_files(project.directory, {"main.cpp": "int main() { return missing; }"})
    assert re.search(r"main.cpp:1:\d+: error: .missing. was not declared", project.build_error(1))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("files: [{from: nowhere, to: /a}]", "there is no `nowhere`"),
        ("files: [{from: app.yaml, to: a}]", "not an absolute path"),
        ("files: [{from: app.yaml}]", "needs `to`"),
        ("files: [{from: app.yaml, to: /a, mode: rwx}]", "not a mode"),
        ("files: [{from: app.yaml, to: /a, owner: me}]", "no user named `me`"),
        ("files: [{from: app.yaml, to: /etc/passwd/a}]", "`/etc/passwd` is a file"),
        ("run:\n  - echo a: b", "quote a command"),
        ("build: {run: [make]}", "needs both `run` and `keep`"),
        ("build: {run: ['true'], keep: {out: /out}}", "have made no `/src/out`"),
    ],
)
def test_a_mistake_is_named(project, text, reason):
    project.describe(text)
    assert reason in project.build_error(2)
