"""One digest wherever CI runs: as root, as an ordinary user, and in an unprivileged container."""

import json
import os
import shutil

import pytest
from harness import NOBODY, Project, processes_in
from packages import make_wheel

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="each setting is made by root")

STEPS = """pip: [demo]
workdir: /work
user: me
run:
  - useradd -m -u 1000 me; cd /home; touch given; chown me:mail given; stat -c %U given > owner
  - |
    uname -n > host; readlink /proc/self/exe > exe; grep -c ^MemTotal /proc/meminfo > memory
    bash -c 'cat <(echo substituted)' > piped; echo through | cat /dev/stdin >> piped
    tar -C /etc -c skel | tar -xp; test -c /dev/null; ls /tmp > tmp
    python -c 'import multiprocessing, demo; multiprocessing.Lock()'
    rm -r /usr/share/doc; setsid sleep 600 &
  - {command: test -s /etc/hosts; echo $token | wc -c > n, network: true, secrets: [token]}
  - |
    mkdir -m 555 shut reopened; touch hidden; chown me hidden; chmod 0 hidden
    echo a > one; chown me one; ln one two; mkdir old new; touch old/f; chown me old/f
    ln -sf /run/resolver/resolv.conf /etc/resolv.conf
  - rm -r old; touch new/f; ln -s new old; stat -c '%a %U' shut hidden > seen
  - command: |
      touch shut/f; chmod 755 reopened; echo b >> two; echo x >> new/f
      ln -s /run/secrets/token link; test "$(cat link)" = "$token"; rm link
    network: true
    secrets: [token]
"""


def mode_of(project, status=0):
    return json.loads(project.cudaimg("doctor", "--json", status=status).stdout)["sandbox"]


def test_steps_give_one_digest_in_every_setting(project, index, python_base, directory):
    index.add(make_wheel("demo", "7"))
    python_base.copy_to(project.directory / "base")
    project.spec.write_text(f"base: oci:base\n{STEPS}")
    project.env["TOKEN"] = "hush-hush"
    digest = project.build()["digest"]
    entries = project.image.entries()
    found = {
        name: entries[f"work/{name}"] for name in ["shut", "reopened", "hidden", "two", "new/f"]
    }
    assert {name: (entry.mode, entry.uid) for name, entry in found.items()} == {
        "shut": (0o555, 0),
        "reopened": (0o755, 0),
        "hidden": (0, 1000),
        "two": (0o644, 1000),
        "new/f": (0o644, 0),
    }
    assert project.shell("cat seen one two") == "555 root\n0 me\na\na\nb\n"
    launcher = project.launcher

    project.confine("docker")
    cache = project.use_empty_cache()
    assert mode_of(project) == "chroot"
    assert project.build("--locked")["digest"] == digest
    assert processes_in(cache) == []
    script = "id -un; cat host exe piped /home/owner; readlink /proc/self/exe"
    assert project.shell(script).split() == [
        *["me", "localhost", "/usr/bin/readlink", "substituted", "through"],
        *["me", "/usr/bin/readlink"],
    ]
    volume = ["run", "-v", ".:/here", project.image.reference, "--", "true"]
    assert "cannot be a volume" in project.cudaimg(*volume, status=1).stderr

    project.launcher = launcher
    project.become_ordinary_user()
    user = [
        "setpriv",
        f"--reuid={NOBODY}",
        f"--regid={NOBODY}",
        "--clear-groups",
        *project.launcher,
    ]
    project.options = {}
    for name, ids in {"without": "", "with": "nobody:200000:65536\n"}.items():
        (directory / name).write_text(ids)
        mount = 'mount --bind "$0" /etc/subuid; mount --bind "$0" /etc/subgid; exec "$@"'
        project.launcher = ["unshare", "--mount", "sh", "-ec", mount, directory / name, *user]
        project.use_empty_cache(name)
        assert mode_of(project) in ["overlay", "copy"]
        assert project.build("--locked")["digest"] == digest


def test_a_chroot_gives_the_same_system_and_kernels(real_project, directory):
    project = Project(directory, real_project.spec.read_text())
    shutil.copy(real_project.lock, project.lock)
    project.confine("docker")
    report = project.build("--check-reproducible")
    assert report["digest"] == real_project.image.index["manifests"][-1]["digest"]
    assert report["findings"] == []


def test_a_step_in_a_chroot_sees_nothing_of_the_host(project, server, directory):
    project.confine("docker")
    project.env["HOST_ONLY"] = "visible"
    looks = [
        "env | grep HOST_ONLY",
        f"ls '{directory}'",
        f"ls '/proc/self/root/{directory}'",
        "cat /proc/$PPID/cmdline",
        "mknod /zero c 1 5",
        f"python3 -c \"import urllib.request as r; r.urlopen('{server.url}')\"",
    ]
    step = "".join(f"if {look}; then exit 1; fi\n" for look in looks) + "exit 42"
    project.describe(f"run: [{json.dumps(step)}]")
    error = project.build_error(1)
    assert "status 42" in error and "unreachable" in error


def test_root_that_may_not_mount_takes_a_chroot(directory):
    project = Project(directory)
    project.confine("no-mounts")
    assert mode_of(project) == "chroot"


def test_without_a_sandbox_only_what_needs_one_stops(project, python_base, registry):
    python_base.copy_to(project.directory / "base")
    project.become_ordinary_user()
    project.confine("no-mounts")
    assert mode_of(project, status=1) == "none"

    project.spec.write_text("base: oci:base\nfiles: [{from: app.yaml, to: /app/}]\n")
    project.build()
    project.cudaimg("check", project.image.reference)
    project.cudaimg("push", project.image.reference, f"{registry.host}/app")

    project.spec.write_text("base: oci:base\nrun: [touch /made]\n")
    run = project.cudaimg("run", project.image.reference, "--", "true", status=1).stderr
    for error in [project.build_error(1), run]:
        [hint] = [line for line in error.splitlines() if "hint:" in line]
        assert "sysctl kernel.apparmor_restrict_unprivileged_userns=0" in hint
