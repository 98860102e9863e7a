"""Packages and Pythons from conda-forge."""

import shutil

import pytest
from channels import CondaChannel
from harness import Project, write_files
from vendoring import build_years_later, vendor

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on PATH")


@pytest.fixture
def describe(directory, python_base):
    return lambda text: Project(directory, f"base: {python_base.reference}\n{text}\n")


@pytest.mark.parametrize("python", ["3.6", "3.8", "3.13"])
def test_a_python_that_the_base_lacks_comes_from_conda(describe, python):
    project = describe(f"python: {python}\npip: [markupsafe, docopt]")
    write_files(
        project.directory,
        {
            "probe.py": """import ssl, sqlite3, sys, sysconfig, markupsafe._speedups, docopt
print(*sys.version_info[:2], sep=".")
print(sys.prefix, sysconfig.get_config_var("LIBDIR"), ssl.get_default_verify_paths().cafile)"""
        },
    )
    assert project.build()["findings"] == []
    script = "python /host/probe.py; python -v -c 'import json' 2>&1 | grep -c stale; pip check"
    output = project.shell(f"set +e; {script}", "-v", f"{project.directory}:/host").splitlines()
    assert output[:2] == [python, "/opt/venv /opt/conda/lib /opt/conda/ssl/cert.pem"]
    assert output[2:] == ["0", "No broken requirements found."]


def test_a_package_that_conda_and_pip_both_need_has_one_provider(describe):
    project = describe("conda: [tqdm, markupsafe]\npip: [jinja2]")
    before = project.resolve()
    assert set(before["wheels"]) == {"jinja2", "pip"}
    assert before["conda"]["python"].startswith("3.11.") and "pip" not in before["conda"]
    assert project.build()["findings"] == []
    script = "python -c 'import jinja2, markupsafe; print(markupsafe.__file__)'; tqdm --version"
    path, version = project.shell(script).split()
    assert path.startswith("/opt/conda/lib/python3.11/") and version == before["conda"]["tqdm"]

    conflict = describe("conda: [markupsafe]\npip: [markupsafe<1]").build_error(2)
    assert "`conda` brings `markupsafe`" in conflict
    assert "does not exist" in describe("conda: [no-such-package-here]").build_error(2)


def test_condas_cuda_packages_use_the_wheels_libraries(describe):
    locked = describe("cuda: {version: 12.8, libraries: [cudart]}\nconda: [openmm]").resolve()
    assert locked["conda"]["cuda-version"] == "12.8"
    assert not {"libcufft", "cuda-nvrtc"} & set(locked["conda"])
    assert {"nvidia-cufft-cu12", "nvidia-cuda-nvrtc-cu12"} <= set(locked["wheels"])


@pytest.fixture
def channel(tiny, server):
    served = CondaChannel(server)
    tiny.env |= served.variables
    tiny.spec.write_text("base: oci:base\nconda: [tool]\n")
    return served


def test_vendored_packages_give_the_same_digest(tiny, channel):
    channel.add("library", {"lib/data": "1"}, ending=".tar.bz2")
    channel.add("tool", {"bin/tool": "2"}, ["library"])
    digest = tiny.build()["digest"]
    assert {"opt/conda/lib/data", "opt/conda/bin/tool"} < set(tiny.image.entries(slice(1, None)))
    vendor(tiny)
    assert build_years_later(tiny)["digest"] == digest


@pytest.mark.parametrize(
    ("path", "depends", "reason"),
    [
        ("lib/.wh.data", [], "such a name deletes files"),
        ("../up", [], "leads out"),
        ("../up", ["python"], "leads out"),  # This one is read while locking.
    ],
)
def test_a_bad_entry_is_refused_with_its_packages_name(tiny, channel, path, depends, reason):
    channel.add("python", {})
    channel.add("tool", {path: ""}, depends, ".tar.bz2")
    error = tiny.build_error(1)
    assert "`tool" in error and path in error and reason in error


def test_a_lock_builds_through_another_mirror(tiny, channel, server):
    channel.add("tool", {"bin/tool": "2"})
    tiny.resolve()
    (server.root / "other").mkdir()
    channel.root.rename(server.root / "other/conda-forge")
    assert "404" in tiny.build_error(1)
    tiny.env["MAMBA_CHANNEL_ALIAS"] = f"{server.url}/other/"
    tiny.build("--locked")
    assert "opt/conda/bin/tool" in tiny.image.entries(slice(1, None))


def test_a_mirrors_login_comes_from_netrc_and_is_never_recorded(tiny, channel, server):
    channel.add("tool", {"bin/tool": "2"})
    (server.root / "t").mkdir()
    (server.root / "t/hunter2").symlink_to("..")

    def use_mirror(url):
        shutil.rmtree(tiny.env["MAMBA_ROOT_PREFIX"], ignore_errors=True)  # Its cached lists.
        tiny.env["MAMBA_CHANNEL_ALIAS"] = url

    use_mirror(f"{server.url}/t/hunter2")
    assert "put the login in ~/.netrc" in tiny.build_error(2)
    server.login = "me:hunter2"
    use_mirror(server.url.replace("://", "://me:hunter2@"))
    assert "~/.netrc" in tiny.build_error(1) and "hunter2" not in tiny.lock.read_text()

    (tiny.directory / ".netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
    tiny.env["HOME"] = str(tiny.directory)
    use_mirror(server.url)
    tiny.lock.unlink()
    tiny.build()
