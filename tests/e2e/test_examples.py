"""The specs in examples/ and specs/, from the real archives."""

import os
import re

import pytest
from harness import REPOSITORY, copy_of, layer_digests, machine_code_in

# Makes a step new, and shifts the process ids that nvcc names its temporary files by.
NOISE = f"/bin/echo {os.urandom(4).hex()}"


@pytest.mark.parametrize(
    "spec", sorted(REPOSITORY.glob("specs/*.yaml")), ids=lambda spec: spec.stem
)
def test_a_ready_spec_locks(spec, directory):
    wheels = copy_of(spec, directory).resolve()["wheels"]
    assert any(name.startswith(spec.stem) for name in wheels) and "cuda-toolkit" in wheels


def test_the_readmes_example_builds(directory):
    spec = REPOSITORY / "examples/cupy.yaml"
    assert spec.read_text() in (REPOSITORY / "README.md").read_text()
    project = copy_of(spec, directory)
    project.use_empty_cache()
    assert [finding["id"] for finding in project.build()["findings"]] == ["optional-library"]
    output = project.shell(
        """python -c 'import ctypes, cupy, numpy
print(ctypes.CDLL("libcudnn.so.9").cudnnGetVersion() // 10000, cupy.cuda.nvrtc.getVersion())'
        pip check; ls /opt/cudaimg/kernels/sm_90.cubin"""
    )
    assert output.splitlines()[:2] == ["9 (13, 0)", "No broken requirements found."]


def test_the_service_example_builds(directory):
    project = copy_of(REPOSITORY / "examples/service/service.yaml", directory)
    project.build()
    assert "usage:" in project.cudaimg("run", project.image.reference).stdout.lower()
    kernels = project.shell("cd /opt/cudaimg/kernels; ls *.ptx *.cubin").split()
    assert kernels == ["compute_80.ptx", "sm_80.cubin", "sm_89.cubin", "sm_90.cubin"]


def test_the_cmake_example_keeps_one_binary_and_builds_alike_twice(directory):
    project = copy_of("examples/matmul/matmul.yaml", directory)
    first = layer_digests(project.build())
    script = "matmul || true; ls /src /usr/bin/g++ /usr/local/cuda/bin/nvcc /opt/venv/bin || true"
    assert re.fullmatch("CUDA failed: .*\n|0 of 65536 .*\n", project.shell(script))
    assert machine_code_in(project, "/usr/local/bin/matmul") == {80, 90}

    project.spec.write_text(
        project.spec.read_text().replace("cmake --build", f"{NOISE}; cmake --build")
    )
    assert layer_digests(project.build())["build"] == first["build"]
