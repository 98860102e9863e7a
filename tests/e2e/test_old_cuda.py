"""CUDA before 12, from conda-forge and from NVIDIA's archives."""

import hashlib
import json
import shutil
import tarfile

import pytest
from harness import Project, write_files

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on PATH")


@pytest.mark.parametrize(
    ("cuda", "cudnn", "machine_code"),
    [("9.2", "", 0), ("10.1", "7", 0), ("11.0.3", "8", 0), ("11.8", "", 12)],
)
def test_the_final_layer_is_compiled_by_that_cuda(directory, cuda, cudnn, machine_code):
    version = f"{{version: {cuda}, libraries: [cudart, cublas]}}"
    project = Project(directory, f"base: debian:12\ncuda: {version}\ncudnn: {cudnn}\n")
    assert project.build()["findings"] == []
    kernels = project.shell("cd /opt/cudaimg/kernels; grep release *.ptx; ls")
    assert f"release {cuda.removesuffix('.3')}," in kernels
    assert kernels.count(".cubin") == machine_code
    libraries = project.shell("ldconfig -p; ldd /opt/cudaimg/verify /usr/local/cuda/lib64/*.so")
    assert "libcublas.so" in libraries and "libcufft" not in libraries
    assert "not found" not in libraries and (f"libcudnn.so.{cudnn}" in libraries) == bool(cudnn)


def test_wheels_that_bring_cuda_11_are_its_only_provider(directory):
    spec = "base: debian:12\ncuda: 11.7\ncudnn: 8\npip: [torch]\n"
    locked = Project(directory, spec).resolve()
    assert locked["wheels"]["torch"] == "2.0.1" and locked["conda"] == {}


def test_nvcc_11_comes_from_nvidias_archives(directory, server):
    components = {
        "cuda_nvcc": {"bin/nvcc": "#!/bin/sh\ng++ -dumpversion\n", "nvvm/bin/cicc": ""},
        "cuda_cudart": {"include/cuda.h": "", "lib/libcudart_static.a": "", "lib/stubs/x.so": ""},
        "libcublas": {"include/cublas.h": "", "lib/libcublas_static.a": "", "lib/libcublas.so": ""},
    }
    manifest = {"release_date": "2022-10-03"}
    for name, files in components.items():
        stem = f"{name}-linux-x86_64-11.8.89-archive"
        write_files(directory / stem, files)
        for path in files:
            (directory / stem / path).chmod(0o755)
        archive = server.root / f"{stem}.tar.xz"
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(directory / stem, stem)
        content = archive.read_bytes()
        file = {"sha256": hashlib.sha256(content).hexdigest(), "size": str(len(content))}
        file["relative_path"] = archive.name
        manifest[name] = {"version": "11.8.89", "linux-x86_64": file}
    (server.root / "redistrib_11.8.0.json").write_text(json.dumps(manifest))

    cuda = "{version: 11.8, libraries: [cudart, cublas], nvcc: true}"
    project = Project(directory / "project", f"base: debian:12\ncuda: {cuda}\n")
    project.env["CUDAIMG_NVIDIA_MIRROR"] = server.url
    project.build()
    script = "nvcc; cd /usr/local/cuda; ls include lib64/*.a; test -s lib64/libcublas.so"
    assert project.shell(script).split() == [
        *["11", "lib64/libcudart_static.a"],
        *["include:", "cublas.h", "cuda.h"],
    ]

    project.spec.write_text("base: debian:12\ncuda: {version: 10.1, nvcc: true}\n")
    assert "there is no nvcc 10.1" in project.build_error(2)


def test_nvcc_11_from_debians_non_free_compiles_and_links_in_the_image(directory):
    spec = """base: debian:12
repositories: [{components: [contrib, non-free]}]
packages: [nvidia-cuda-toolkit]
cuda: {version: 11.8, nvcc: true}
files: [{from: main.cu, to: /main.cu}]
"""
    project = Project(directory, spec)
    (directory / "main.cu").write_text(
        """#include <cstdio>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
int main() {
  twice<<<1, 1>>>(nullptr);
  std::printf("%d %s\\n", CUDART_VERSION, cudaGetErrorName(cudaGetLastError()));
}
"""
    )
    assert project.build()["findings"] == []
    script = "nvcc -arch=sm_90 -cudart=shared main.cu -lcublas -lcuda; ./a.out"
    assert project.shell(script) == "11080 cudaErrorInsufficientDriver\n"
    assert "libcuda.so" not in project.shell("ldconfig; ldconfig -p")
    assert "release 11.8," in project.shell("cat /opt/cudaimg/kernels/*.ptx")
