"""What only a real GPU can show. scripts/test-gpu runs these."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import host_image
import pytest
from gpu_images import OLD, gpu_project, matmul_project
from harness import DATA, Project, run

pytestmark = pytest.mark.skipif(
    not Path("/dev/nvidiactl").exists() and not os.environ.get("CUDAIMG_REQUIRE_GPU"),
    reason="this host has no GPU",
)


def ask_host(field):
    query = run("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
    return query.stdout.splitlines()[0].strip()


def verify(project, *arguments, status=0):
    """The probes by name."""
    command = ["verify", project.image.reference, "--json", *arguments]
    probes = json.loads(project.cudaimg(*command, status=status).stdout)["probes"]
    for probe in probes:
        print(*(probe[key] for key in ["status", "seconds", "probe", "version", "detail", "path"]))
    return {probe["probe"]: probe for probe in probes}


def passed(probes):
    return {name for name, probe in probes.items() if probe["status"] == "passed"}


@pytest.mark.parametrize("cuda", ["12.1", "12.8", "13.0"])
def test_a_build_verifies_itself_and_says_what_it_ran_on(cuda):
    project = gpu_project(cuda)
    build = project.cudaimg("build", "app.yaml", "--json")
    assert json.loads(build.stdout)["verification"] == "passed"

    probes = verify(project)
    assert probes["device"]["detail"].startswith(ask_host("name"))
    assert probes["driver"]["version"] == ask_host("driver_version")
    assert probes["driver"]["path"] == "/usr/local/nvidia/lib64/libcuda.so.1"
    assert probes["cudart"]["version"] == cuda
    assert re.fullmatch(rf"/opt/venv/\S+/libcudart\.so\.{cuda[:2]}", probes["cudart"]["path"])
    assert passed(probes) >= {"PTX", "nvidia-smi"}


@pytest.mark.parametrize("cuda", OLD)
def test_an_old_cuda_passes(cuda):
    project = gpu_project(cuda)
    project.build()
    probes = verify(project)
    assert probes["cudart"]["version"] == cuda.removesuffix(".3") and "PTX" in passed(probes)


def test_doctor_says_which_cudas_run(directory):
    print(Project(directory).cudaimg("doctor").stdout)
    gpu = json.loads(Project(directory).cudaimg("doctor", "--json").stdout)["gpus"][0]
    assert gpu["name"] == ask_host("name")
    assert {"10.1", "12.8"} <= {*gpu["cuda"], *gpu["cuda_through_ptx"]}


def test_a_program_from_the_build_stage_and_the_users_kernel_run():
    project = matmul_project()
    project.build()
    probes = verify(project)
    assert passed(probes) >= {"run matmul", "kernel matmul"}
    assert project.shell("matmul") == "0 of 65536 elements differ from the CPU's\n"


def test_a_gpu_outside_gpus_is_an_unsuitable_host():
    other = "sm_90" if ask_host("compute_cap").startswith("10.") else "sm_100"
    project = gpu_project("13.0", other)
    assert "this host cannot run the image" in project.build_error(4)
    report = project.cudaimg("verify", project.image.reference, status=4).stdout
    print(report)
    assert f"not among the image's gpus: {other}" in report


@pytest.mark.parametrize(
    ("kernel", "symptom"),
    [("multiply", "the matrix product at"), ("reduce", "the reduction gives")],
)
def test_a_kernel_that_computes_wrongly_fails(kernel, symptom):
    project = gpu_project("13.0", sabotage=kernel)
    shutil.rmtree(project.image.directory, ignore_errors=True)
    assert "was not written" in project.build_error(3)
    assert not project.image.directory.exists()

    project.build()
    probes = verify(project, status=3)
    for name in ["machine code", "PTX"]:
        assert probes[name]["status"] == "failed" and symptom in probes[name]["detail"]


@pytest.mark.skipif(not shutil.which("docker-registry"), reason="docker-registry is not on PATH")
def test_a_tag_moves_only_after_a_pass(registry):
    name = f"{registry.host}/app"
    digest = gpu_project("13.0").cudaimg("build", "app.yaml", "--push", name).stdout.strip()
    gpu_project("13.0", sabotage="multiply").build_error(3, "--push", name)
    assert registry.digest_of("app", "latest") == digest
    assert gpu_project("13.0").cudaimg("verify", name).stdout.endswith("passed\n")


def test_a_hidden_gpu_is_no_gpu():
    project = gpu_project("13.0")
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "not verified" in project.cudaimg("build", "app.yaml").stderr
    project.cudaimg("verify", project.image.reference, status=5)


def test_an_ordinary_user_verifies_and_runs_with_the_gpu(directory):
    built = gpu_project("13.0")
    built.build()
    project = Project(directory)
    built.image.copy_to(project.image.directory)
    if (DATA / "lib").exists():
        libraries = shutil.copytree(DATA / "lib", directory / "lib")
        project.env["LD_LIBRARY_PATH"] += f":{libraries}"
    smi = Path(shutil.which("nvidia-smi")).parent
    project.become_ordinary_user()
    project.env["PATH"] += f":{smi}"
    assert project.cudaimg("verify", project.image.reference).stdout.endswith("passed\n")
    assert ask_host("name") in project.shell("nvidia-smi -L")


@pytest.fixture(scope="module")
def frameworks():
    """A project with the frameworks that this Python has, and the probes that it should pass."""
    torch = host_image.installed("torch")
    if not torch or not host_image.installed("cuda-toolkit") or not shutil.which("dpkg-query"):
        pytest.skip("this needs a Python with torch 2.11 or newer, on Debian or Ubuntu")
    cuda = host_image.installed("cuda-toolkit").version.split(".")[0]
    optional = {
        "cupy": f"cupy-cuda{cuda}x",
        "jax": f"jax-cuda{cuda}-plugin",
        "numba": "numba-cuda",
        "onnxruntime": "onnxruntime-gpu",
        "pycuda": "pycuda",
        "tensorflow": "tensorflow",
    }
    present = {name: package for name, package in optional.items() if host_image.installed(package)}
    # Numba is often installed beside a NumPy that is too new for it.
    launch = "from numba import cuda; cuda.jit(lambda: None)[1, 1]()"
    if run(sys.executable, "-c", launch, status=None).returncode != 0:
        present.pop("numba", None)
    requirements = ["torch", *present.values(), *(["jax"] if "jax" in present else [])]

    shutil.rmtree(DATA / "frameworks", ignore_errors=True)
    project = Project(DATA / "frameworks")
    base = host_image.make_base(project.directory / "base")
    project.packages = host_image.make_wheels(requirements, project.directory / "wheels")
    project.spec.write_text(
        f"""base: oci:base
user: 2345
pip: {{packages: {project.packages}, find_links: [wheels], bytecode: false}}
verify:
  imports: [torch.nn]
  run: ["python -c 'import torch; assert torch.ones(2).cuda().sum() == 2'"]
"""
    )
    project.env |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1"}
    donor = gpu_project("13.0")
    donor.build()
    host_image.borrow_compiler_pins(project, base, donor)
    yield project, {"torch", *present}
    shutil.rmtree(project.directory)


def test_real_libraries_and_frameworks_pass(frameworks):
    project, names = frameworks
    project.build()
    probes = verify(project)
    libraries = {"cuBLAS", "cuDNN", "cuFFT", "NVRTC", "NCCL"}
    assert passed(probes) >= {*names, *libraries, "import torch.nn"}
    assert all(probes[name]["path"].startswith("/opt/venv/") for name in names | libraries)
    assert probes["torch"]["version"].startswith(host_image.installed("torch").version)


def test_a_missing_part_of_cudnn_is_named(frameworks):
    project, _ = frameworks
    part = "libcudnn_engines_precompiled.so.9"
    [name] = [name for name in project.packages if re.fullmatch(r"nvidia-cudnn-cu\d+", name)]
    host_image.repack(name, host_image.installed(name), project.directory / "wheels", without=part)
    assert f"needs {part}, which the loader cannot find" in project.build_error(3)
    project.spec.write_text(project.spec.read_text() + "  allow: [missing-library]\n")
    project.build()
    probes = verify(project, status=3)
    assert probes["cuDNN"]["status"] == "failed" and part in probes["cuDNN"]["detail"]
    assert passed(probes) >= {"machine code", "cuBLAS", "cuFFT"}
