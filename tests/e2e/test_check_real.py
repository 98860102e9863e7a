"""`check` on images from the real archives: many gigabytes of downloads."""

import json
import re
import tarfile

import pytest
from harness import SITE_PACKAGES, Project
from native import stack

DEBIAN = "base: debian:12\n"
TORCH = DEBIAN + "cuda: 13.0\ncudnn: 9\npip: [torch]\n"
JAX = DEBIAN + "cuda: 13.0\npip: ['jax[cuda13]']\n"
TENSORFLOW = DEBIAN + "cuda: 12.8\npip: ['tensorflow[and-cuda]']\n"
ONNXRUNTIME = DEBIAN + "pip: ['onnxruntime-gpu[cuda,cudnn]']\n"
CUPY_LIBRARIES = "cudart, cublas, nvrtc, cufft, curand, cusolver, cusparse"

# A spec, and the id and some words of its one finding, if it has one.
IMAGES = {
    "torch": (TORCH, "no-c-compiler", "`triton`"),
    "torch with a compiler": (TORCH + "packages: [gcc, libc6-dev, python3-dev]\n",),
    "jax": (JAX,),
    "tensorflow": (TENSORFLOW,),
    "onnxruntime": (ONNXRUNTIME,),
    "cupy": (
        DEBIAN + f"cuda: {{version: 13.0, libraries: [{CUPY_LIBRARIES}]}}\npip: [cupy-cuda13x]\n",
    ),
    "cupy with few libraries": (
        DEBIAN + "cuda: 13.0\npip: [cupy-cuda13x]\n",
        "optional-library",
        "add `cufft`, `curand`, `cusolver`, `cusparse` to `cuda.libraries`",
    ),
    "jupyterlab": (DEBIAN + "pip: [jupyterlab]\n",),
    "ffmpeg": (DEBIAN + "packages: [ffmpeg]\n",),
    "opencv": (DEBIAN + "pip: [opencv-python]\n", "missing-library", "`libgl1`"),
    "opencv mended": (DEBIAN + "packages: [libgl1, libglib2.0-0]\npip: [opencv-python]\n",),
    "ctranslate2 for cuDNN 8": (
        DEBIAN + "cuda: 12.8\ncudnn: 9\npip: [ctranslate2==4.4.0]\n",
        "missing-library",
        "libcudnn_ops_infer.so.8",
    ),
    "ctranslate2 on CUDA 13": (
        DEBIAN + "cuda: 13.0\npip: [ctranslate2==4.9.5]\n",
        "missing-library",
        "libcublas.so.12",
    ),
    "ctranslate2 mended": (DEBIAN + "cuda: 12.8\npip: [ctranslate2==4.9.5]\n",),
    "two onnxruntimes": (
        DEBIAN + "pip: [onnxruntime, 'onnxruntime-gpu[cuda,cudnn]']\n",
        "file-collision",
        "`pip.exclude: [onnxruntime]`",
    ),
}


def build(directory, spec, allow=()):
    project = Project(directory / "project", spec + f"verify: {{allow: [{', '.join(allow)}]}}\n")
    project.build()
    return project


def findings_of(project, *layers, options=(), **config):
    """Without the image's labels, so that nothing is allowed."""
    image = stack(project.image, project.directory / "checked", *layers, Labels={}, **config)
    result = project.cudaimg("check", image.reference, "--json", *options, status=None)
    return json.loads(result.stdout)["findings"]


@pytest.mark.parametrize("name", IMAGES)
def test_a_real_image_gives_what_is_wrong_and_no_more(name, directory):
    spec, *expected = IMAGES[name]
    findings = findings_of(build(directory, spec, expected[:1]))
    assert [finding["id"] for finding in findings] == expected[:1]
    for finding in findings:
        assert expected[1] in finding["message"] + finding["remedy"]


@pytest.mark.parametrize("spec", [TORCH, JAX, TENSORFLOW, ONNXRUNTIME], ids=lambda s: s.split()[-1])
def test_wheels_as_pip_leaves_them_give_no_noise(spec, directory):
    project = build(directory, spec)
    with tarfile.open(project.image.layers[0]) as os_layer:
        cache = os_layer.extractfile("etc/ld.so.cache").read()
    undone = {"etc/ld.so.cache": cache, "usr/local/.wh.cuda": "", "opt/.wh.cudaimg": ""}
    assert findings_of(project, undone, options=["--allow=no-c-compiler"]) == []


def test_a_removed_part_of_cudnn_is_named(directory):
    gone = {f"{SITE_PACKAGES}/nvidia/cudnn/lib/.wh.libcudnn_cnn.so.9": ""}
    [finding] = findings_of(build(directory, ONNXRUNTIME), gone)
    assert finding["severity"] == "error" and "needs libcudnn_cnn.so.9," in finding["message"]


def test_torchs_gpu_code_is_what_cuobjdump_lists(directory):
    project = build(directory, TORCH)
    [finding] = findings_of(project, options=["--gpus=V100,T4,B300", "--allow=no-c-compiler"])
    path, targets = re.match(
        r"`torch` \((.*?)\) .* on sm_70, only (.*?);", finding["message"]
    ).groups()
    listing = project.shell(f"/{SITE_PACKAGES}/triton/backends/nvidia/bin/cuobjdump {path}")
    assert set(targets.split(", ")) == set(re.findall(r"arch = (sm_\w+)", listing))
