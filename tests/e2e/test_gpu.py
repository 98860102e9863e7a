"""What only a real GPU can show. scripts/test-gpu runs these."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from gpu_images import gpu_project
from harness import DATA, Project, run

pytestmark = pytest.mark.skipif(
    not Path("/dev/nvidiactl").exists() and not os.environ.get("CUDAIMG_REQUIRE_GPU"),
    reason="this host has no GPU",
)


def ask_host(field):
    query = run("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
    return query.stdout.splitlines()[0].strip()


@pytest.mark.parametrize("cuda", ["12.1", "12.8", "13.0"])
def test_a_build_verifies_itself_and_says_what_it_ran_on(cuda):
    project = gpu_project(cuda)
    build = project.cudaimg("build", "app.yaml", "--json")
    assert json.loads(build.stdout)["verification"] == "passed"

    report = project.cudaimg("verify", project.image.reference).stdout
    print(report)
    assert ask_host("name") in report
    assert f"driver   {ask_host('driver_version')}" in report
    assert f"CUDA     {cuda}" in report
    assert re.search(r"PTX +compute_\d+ +matrix multiply and reduction match the CPU", report)
    assert re.search(rf"library  /opt/venv/\S+/libcudart\.so\.{cuda[:2]}\n", report)
    assert "library  /usr/local/nvidia/lib64/libcuda.so" in report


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
    report = project.cudaimg("verify", project.image.reference, status=3).stdout
    print(report)
    assert re.search(f"machine code .*FAILED: {symptom}", report)
    assert re.search(f"PTX .*FAILED: {symptom}", report)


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
