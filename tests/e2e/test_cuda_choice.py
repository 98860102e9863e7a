"""Resolving CUDA together with `pip:`, against a loopback index shaped like NVIDIA's packages."""

import tomllib

import pytest
from packages import make_wheel, wheel_files
from servers import DebianArchive

PARTS = {"cudart": "cuda-runtime", "nvrtc": "cuda-nvrtc", "cublas": "cublas", "cufft": "cufft"}


@pytest.fixture(autouse=True)
def catalogue(index, project, server, key):
    archive = DebianArchive(server, key)
    for name in ["libc6", "libc6-dev", "tcc"]:
        archive.add(name, "1")
    archive.publish()
    project.env |= archive.variables

    for cuda in ["12.6", "12.8", "12.9", "13.0", "13.1"]:
        suffix = "-cu12" if cuda < "13" else ""
        requires = [
            f"nvidia-{part}{suffix}=={cuda}.1; extra == '{extra}'" for extra, part in PARTS.items()
        ]
        index.add(make_wheel("cuda-toolkit", f"{cuda}.0", {}, requires=requires, extras=PARTS))
        for part in PARTS.values():
            index.add(make_wheel(f"nvidia-{part}{suffix}", f"{cuda}.1"))
    for name, version in [
        ("cu12", "9.1.0"),
        ("cu12", "9.10.2"),
        ("cu12", "9.13"),
        ("cu13", "9.13"),
    ]:
        index.add(make_wheel(f"nvidia-cudnn-{name}", version))
    for version, requires in {
        "1.12": [],
        "2.7": ["nvidia-cuda-runtime-cu12==12.6.1"],
        "2.8": ["nvidia-cuda-runtime-cu12==12.8.1", "nvidia-cudnn-cu12==9.10.2"],
        "2.11": ["cuda-toolkit[cudart]==13.0.0", "nvidia-cudnn-cu13==9.13"],
    }.items():
        index.add(make_wheel("torch", version, requires=requires))
    index.add(make_wheel("loose", "1", requires=["nvidia-cufft-cu12>=12"]))
    index.add(make_wheel("cupy-cuda12x", "1"))
    for version in ["2.8", "2.11"]:
        index.add(make_wheel("torchaudio", version))
    # A resolver can escape a conflict through the first release of each of these.
    index.add(make_wheel("accelerate", "0.1"))
    index.add(make_wheel("accelerate", "1", requires=["torch"]))
    index.add(make_wheel("jax", "0.1"))
    index.add(make_wheel("jax", "1", requires=["loose; extra == 'cuda12'"], extras=["cuda12"]))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("cuda: 12.8\npip: [torch]", {"torch": "2.8", "nvidia-cublas-cu12": "12.8.1"}),
        ("cuda: 12.8\npip: [torch, torchaudio]", {"torchaudio": "2.8"}),
        ("cuda: 12.8\npip: [accelerate]", {"accelerate": "1", "torch": "2.8"}),
        ("cuda: 12.6\npip: [torch]", {"torch": "2.7"}),
        ("cuda: 13\ncudnn: 9\npip: [torch]", {"torch": "2.11", "nvidia-cublas": "13.0.1"}),
        ("cuda: 12.8\npip: [loose]", {"nvidia-cufft-cu12": "12.8.1"}),
        ("cuda: 12.8\ncudnn: 9.1", {"nvidia-cudnn-cu12": "9.1.0"}),
        ("cuda: 12.8\ncudnn: 9", {"nvidia-cudnn-cu12": "9.13"}),
        ("cuda: 12.8\ncudnn: 9\ngpus: [V100]", {"nvidia-cudnn-cu12": "9.10.2"}),
    ],
)
def test_packages_are_chosen_for_the_cuda(project, spec, expected):
    project.describe(spec)
    assert project.resolve()["wheels"].items() >= expected.items()


@pytest.mark.parametrize(
    ("spec", "reasons"),
    [
        (
            "cuda: 13.1\npip: [torch]",
            ["fits CUDA 13.1", "torch", "they fit CUDA 12.6, 12.8, 13.0;"],
        ),
        ("cuda: 12.9\npip: [accelerate]", ["fits CUDA 12.9", "torch"]),
        ("cuda: 13.0\npip: ['jax[cuda12]']", ["before `jax[cuda12]` existed", "12.8"]),
        ("cuda: 12.8\ncudnn: 9.1\npip: [torch]", ["leave `cudnn:` to the packages"]),
        ("cuda: 12.9\npip: [torch]", ["app.yaml:2:7", "fits CUDA 12.9"]),
        ("cuda: 13.0\npip: [cupy-cuda12x]", ["CUDA 12: cupy-cuda12x 1"]),
        ("pip: [torch, loose]", ["different versions of CUDA", "nvidia-cufft-cu12"]),
        ("pip: [torch]\ndriver: 550", ["CUDA 13.0.0 does not run on driver 550"]),
    ],
)
def test_two_cudas_are_never_locked(project, server, spec, reasons):
    project.describe(spec)
    error = project.build_error(2)
    assert all(reason in error for reason in reasons), error
    assert not project.lock.exists()


def test_an_impossible_spec_is_refused_before_any_request(project, server):
    project.describe("cuda: 13.0\ncudnn: 8\npip: [torch]")
    assert "cuDNN 8 has no build for CUDA 13.0" in project.build_error(2)
    assert server.requests == []


def test_only_the_chosen_wheel_is_downloaded_for_its_hash(project, index, server):
    """PyTorch's index gives no hashes, and its wheels are large."""
    for version, cuda in [("1", "12.8.1"), ("2", "12.9.1")]:
        requires = [f"nvidia-cuda-runtime-cu12=={cuda}"]
        wheel = make_wheel("large", version, requires=requires)
        index.add(wheel, with_hash=False)
        # The metadata has its own file, as there.
        metadata = wheel_files("large", version, requires=requires)[
            f"large-{version}.dist-info/METADATA"
        ]
        (index.root / "large" / f"{wheel.filename}.metadata").write_bytes(metadata)
    page = index.root / "large/index.html"
    page.write_text(page.read_text().replace("<a ", '<a data-core-metadata="true" '))
    project.describe("cuda: 12.8\npip: [large]")
    assert project.resolve()["wheels"]["large"] == "1"
    assert not [path for _, path in server.requests if path.endswith("large-2-py3-none-any.whl")]


def test_the_compilers_are_locked_and_stay_out_of_the_image(project):
    project.describe("cuda: {version: 12.8, libraries: [cudart]}")
    assert set(project.resolve()["wheels"]) == {"cuda-toolkit", "nvidia-cuda-runtime-cu12"}
    tools = tomllib.loads(project.lock.read_text())["tools"]
    assert tools["wheels"]["nvidia-cuda-nvrtc-cu12"]["version"] == "12.8.1"
    assert len(tools["debs"]["tcc"]["sha256"]) == 64
