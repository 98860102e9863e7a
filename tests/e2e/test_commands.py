"""The command line, `run`, and `verify` without a GPU."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import Project, run

without_gpu = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this host has a GPU")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["biuld", "app.yaml"], "did you mean `build`?"),
        (["build"], "SPEC is required"),
        (["build", "other.yaml"], "there is no file `other.yaml`"),
        (["build", "app.yaml", "--verify", "maybe"], "auto,required,off"),
        (["build", "app.yaml", "--jobs", "0"], "--jobs"),
        (["build", "app.yaml", "-o", "out/image"], "oci:DIR"),
        (["build", "app.yaml", "-o", "oci:."], "exists and is not an OCI layout"),
        (["build", "app.yaml", "-o", "oci-archive:app.yaml"], "exists and is not an image"),
        (["build", "app.yaml", "--push", "oci:out"], "is not in a registry"),
        (["build", "app.yaml", "--offline", "-o", "docker-out/app"], "names no registry"),
        (["verify", "oci:nowhere"], "there is no OCI layout at `nowhere`"),
    ],
)
def test_a_wrong_call_exits_2(directory, arguments, reason):
    project = Project(directory, "base: debian:12\n")
    result = project.cudaimg(*arguments, status=2)
    assert reason in result.stderr and result.stdout == ""
    assert os.listdir(directory) == ["app.yaml"]


def test_json_is_one_object_even_on_failure(directory):
    result = Project(directory, "bse: debian:12").cudaimg("build", "app.yaml", "--json", status=2)
    assert "unknown key `bse`" in json.loads(result.stdout)["error"]


def test_the_spec_configures_the_container(project):
    project.describe(
        """name: other
python: 3
user: 1000:mail
workdir: /var/mail/new/../app/
env: {GREETING: "a 'b' $(c)"}
entrypoint: [sh, -c]
cmd: ['touch x; echo "$GREETING" $(id -u) $(id -g) $PWD']
labels: {team: speech}"""
    )
    digest = project.cudaimg("build", "app.yaml").stdout
    project.image = type(project.image)(project.directory / "other.oci")
    assert digest == project.image.index["manifests"][0]["digest"] + "\n"
    assert project.image.config["config"]["Labels"] == {"team": "speech"}
    parent = project.image.entries()["var/mail"]
    assert (parent.mode, parent.gid) == (0o2775, 8)
    output = project.cudaimg("run", project.image.reference).stdout
    assert output == "a 'b' $(c) 1000 8 /var/mail/app\n"

    assert project.cudaimg("run", project.image.reference, "--", "-u", "echo hi").stdout == "hi\n"

    script = "touch ~/x; python -c 'import getpass; print(getpass.getuser())'"
    assert project.shell(script) == "user1000\n"

    project.describe("user: nobdy")
    assert "did you mean `nobody`?" in project.build_error(2)


def test_a_workdir_under_a_link_leaves_the_link_alone(project):
    project.describe("workdir: /lib/app")
    project.build()
    assert project.shell("readlink /lib; pwd -P").split() == ["usr/lib", "/usr/lib/app"]


def test_a_layout_keeps_its_other_tags_and_drops_what_is_unused(project):
    for tag, value in [("kept", 1), ("moving", 2), ("moving", 3)]:
        project.describe(f"workdir: /{value}")
        project.build("-o", f"oci:app.oci:{tag}")
    for tag, value in [("kept", "/1\n"), ("moving", "/3\n")]:
        assert project.cudaimg("run", f"oci:app.oci:{tag}", "--", "pwd").stdout == value
    blobs = project.image.directory / "blobs/sha256"
    before = sorted(blobs.iterdir())
    run("umoci", "gc", "--layout", project.image.directory)
    assert sorted(blobs.iterdir()) == before
    assert "did you mean `kept`?" in project.cudaimg("run", "oci:app.oci:kpt", status=2).stderr


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_run_shares_only_what_it_is_told_to(real_project, directory, ordinary_user):
    project = Project(directory)
    real_project.image.copy_to(project.image.directory)
    (directory / "volume").mkdir()
    if ordinary_user:
        project.become_ordinary_user()
    project.env |= {"PASSED": "yes", "HIDDEN": "yes"}
    output = project.shell(
        f"""echo "$PASSED,$HIDDEN,$SET,$PWD,$(cat)"; test ! -e '{directory}'
        touch made /etc/thrown-away; rm -r /opt/cudaimg; ! touch /shelf/x 2>/dev/null""",
        *["-v", "volume:/lib/data", "-v", "volume:/shelf:ro", "-w", "/lib/data"],
        *["-e", "PASSED", "-e", "SET=a=b"],
        input="typed",
    )
    assert output == "yes,,a=b,/usr/lib/data,typed\n"
    assert os.listdir(directory / "volume") == ["made"]
    project.shell("test ! -e /etc/thrown-away; test -e /opt/cudaimg; exit 42", status=42)

    command = ["run", project.image.reference, "--"]
    assert project.cudaimg(*command, "echo", "-v", "[a,b]", "", "--").stdout == "-v [a,b]  --\n"
    assert "cannot run absent" in project.cudaimg(*command, "absent", status=127).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
def test_run_works_where_overlays_do_not(real_project, tmp_path):
    """An overlay, such as a Docker container's root, cannot hold another's changes."""
    project = Project(tmp_path, cache=tmp_path / "merged")
    mount = """mkdir lower upper work merged
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged; exec "$@" """
    project.launcher = ["unshare", "--mount", "sh", "-ec", mount, "sh", *project.launcher]
    project.image = real_project.image
    assert project.shell("python -c 'import numpy; print(1)'") == "1\n"


def test_run_passes_on_a_request_to_terminate(real_project):
    script = "trap 'exit 9' TERM; echo ready; sleep 60 & wait"
    command = [
        *real_project.launcher,
        "run",
        real_project.image.reference,
        "--",
        "sh",
        "-c",
        script,
    ]
    with subprocess.Popen(command, env=real_project.env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 9


@without_gpu
def test_no_gpu_is_never_a_pass(real_project, directory):
    result = real_project.cudaimg("verify", real_project.image.reference, "--json", status=5)
    assert json.loads(result.stdout)["verification"] == "not-run"

    output = ["-o", f"oci:{directory}/out"]
    real_project.cudaimg("build", "app.yaml", "--verify", "required", *output, status=5)
    result = real_project.cudaimg("build", "app.yaml", "--json", *output)
    assert json.loads(result.stdout)["verification"] == "not-run"
    assert "not verified" in result.stderr and f"cudaimg verify '{output[1]}'" in result.stderr


@without_gpu
def test_a_driver_that_is_too_old_is_an_unsuitable_host(real_project, directory):
    """The image's real libcudart meets a stand-in for an old driver."""
    source = "int cuDriverGetVersion(int* version) { *version = 11040; return 0; }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", directory / "libcuda.so.1", input=source)
    project = Project(directory)
    project.env["LD_LIBRARY_PATH"] = str(directory)
    result = project.cudaimg("verify", real_project.image.reference, status=4)
    assert "cudaErrorInsufficientDriver" in result.stdout
    assert "this host cannot run the image" in result.stderr
