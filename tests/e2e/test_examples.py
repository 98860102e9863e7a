"""The specs in examples/ and specs/, from the real archives."""

import pytest
from harness import REPOSITORY, Project


def copy_of(spec, directory):
    project = Project(directory, spec.read_text())
    for requirements in spec.parent.glob("*.txt"):
        (directory / requirements.name).write_text(requirements.read_text())
    return project


@pytest.mark.parametrize(
    "spec", sorted(REPOSITORY.glob("specs/*.yaml")), ids=lambda spec: spec.stem
)
def test_a_ready_spec_locks(spec, directory):
    assert any(
        name.startswith("nvidia-cudnn") for name in copy_of(spec, directory).resolve()["wheels"]
    )


def test_the_readmes_example_builds(directory):
    spec = REPOSITORY / "examples/cupy.yaml"
    assert spec.read_text() in (REPOSITORY / "README.md").read_text()
    project = copy_of(spec, directory)
    project.use_empty_cache()
    assert project.build()["findings"] == []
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
    kernels = project.shell("ls /opt/cudaimg/kernels").split()
    assert kernels == ["compute_80.ptx", "sm_80.cubin", "sm_89.cubin", "sm_90.cubin"]
