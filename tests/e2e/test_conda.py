"""Packages and Pythons from conda-forge."""

import shutil

import pytest
from harness import Project, write_files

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
