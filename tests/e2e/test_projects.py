"""The heavy examples, the ready specs and arm64 images, from the real archives."""

import shutil

import pytest
from harness import REPOSITORY, Project, copy_of, machine_code_in, write_files

HELLO = r"""#include <cublas_v2.h>
#include <thrust/version.h>
#include <cstdio>
__global__ void nothing() {}
int main() {
  int major = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  std::printf("cuBLAS %d\n", major);
}
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(hello CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(hello hello.cu)
target_link_libraries(hello CUDA::cublas)
"""


@pytest.mark.parametrize("spec", sorted(REPOSITORY.glob("specs/*.yaml")), ids=lambda s: s.stem)
def test_a_ready_spec_builds_without_findings_and_its_framework_imports(spec, directory):
    project = copy_of(spec, directory)
    assert project.build()["findings"] == []
    assert project.shell(f"python -c 'import {spec.stem}; print(1)'") == "1\n"


@pytest.mark.parametrize(("base", "cuda", "gcc"), [(12, "13.0", 12), (13, "12.4", 13)])
def test_nvcc_works_in_the_image_with_nothing_set(directory, base, cuda, gcc):
    if cuda.startswith("12") and not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    spec = f"base: debian:{base}\ncuda: {{version: {cuda}, nvcc: true}}\npackages: [cmake]\n"
    project = Project(directory, spec + "files: [{from: src, to: /src}]\nworkdir: /src\n")
    write_files(directory, {"src/hello.cu": HELLO, "src/CMakeLists.txt": CMAKE})
    project.build()
    assert f"release {cuda}," in project.shell("nvcc --version")
    script = """nvcc hello.cu -lcublas; ./a.out; (cmake -B out && cmake --build out) >&2; out/hello
        g++ -dumpversion; find /usr/local/cuda/ -name 'libcuda.so*'"""
    assert project.shell(script) == f"cuBLAS {cuda[:2]}\n" * 2 + f"{gcc}\n"


def test_pycuda_builds_from_its_sdist_and_compiles_a_kernel(directory):
    project = copy_of("examples/pycuda/pycuda.yaml", directory)
    project.build()
    assert "pycuda" in project.resolve()["sources"]
    # Importing its driver module takes a driver. With one, `verify` runs the script.
    script = """grep -l libcuda.so.1 /opt/venv/lib/python/site-packages/pycuda/_driver*.so >&2
        python -c 'from pycuda.compiler import compile_plain
print(compile_plain("__global__ void k() {}", ["-arch=sm_90"], False, "nvcc", None)[1:4])'"""
    assert project.shell(script) == "b'ELF'\n"


def test_a_torch_extension_has_code_for_exactly_the_listed_gpus(directory):
    project = copy_of("examples/extension/extension.yaml", directory)
    assert project.build()["findings"] == []
    assert machine_code_in(project, "/opt/venv/lib/python/site-packages/ops.*.so") == {80, 90}
    script = """python -c 'import torch, ops; print(ops.twice.__name__)'
        find /opt /usr/lib /usr/local/cuda/ -name nvcc -o -name 'libcuda.so*' -o -name cc1plus"""
    assert project.shell(script) == "twice\n"


def test_a_cuda_cell_compiles_in_jupyter(directory):
    project = copy_of("examples/jupyter/jupyter.yaml", directory)
    project.build()
    cell = '#include <cstdio>\n__global__ void k() {}\nint main() { printf("%d", 6 * 7); }'
    code = f"%load_ext nvcc4jupyter\nget_ipython().run_cell_magic('cuda', '', {cell!r})\n"
    output = project.shell("cat > cell.ipy; jupyter run cell.ipy; id -un", input=code)
    assert output.split()[-2:] == ["42", "me"]


ARM = "base: debian:12\nplatforms: [linux/arm64]\n"


def test_arm64_python_and_the_final_layer_run_under_qemu(directory):
    project = Project(directory, ARM + "cuda: {version: 13.0, libraries: [cudart]}\npip: [numpy]\n")
    assert project.build()["findings"] == []
    program = """
import ctypes, numpy, platform
version = ctypes.c_int()
ctypes.CDLL("libcudart.so.13").cudaRuntimeGetVersion(ctypes.byref(version))
print(platform.machine(), numpy.ones((3, 3)).dot(numpy.ones(3)).sum(), version.value)
"""
    assert project.shell(f"python -c '{program}'") == "aarch64 9.0 13000\n"
    assert "sm_90.cubin" in project.shell('ls /opt/cudaimg/kernels; test -z "$(dpkg --audit)"')
    # The runner gets as far as the driver.
    assert "no NVIDIA driver" in project.shell("/opt/cudaimg/verify", status=5)
    assert project.image.entries(slice(1))["etc/shadow"].gid == 42


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on PATH")
def test_conda_forge_supplies_python_for_arm64(directory):
    project = Project(directory, ARM + "python: 3.12\ncuda: 12.8\n")
    project.resolve()
    lock = project.lock.read_text()
    assert "/linux-aarch64/python-3.12" in lock
    assert not [name for name in ["x86_64", "linux-64", "amd64"] if name in lock]
