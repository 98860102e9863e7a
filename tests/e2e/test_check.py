"""`check` on small images: each fault beside its mended twin."""

import json
import re
from dataclasses import dataclass, field

import pytest
from harness import REPOSITORY, Project, flip_a_byte
from native import SITE, HardLink, Link, elf, installed, libraries, stack, tar_of

LIB = "usr/lib/x86_64-linux-gnu"
MODULE = "demo/_core.abi3.so"
CUDNN_PARTS = ["graph", "ops", "cnn", "adv", "heuristic"]
CUDNN_PARTS += ["engines_precompiled", "engines_runtime_compiled"]


@dataclass
class Variant:
    files: dict
    env: dict = field(default_factory=dict)
    options: str = ""


def demo(files=None, **module):
    return installed("demo", "1.0", {MODULE: elf(**module), **(files or {})})


def cuda(major=13):
    return libraries(LIB, f"libcudart.so.{major}", f"libcublasLt.so.{major}")


def cudnn(version="9.12.0", without=None):
    parts = [f"libcudnn_{part}.so.9" for part in CUDNN_PARTS if part != without]
    files = libraries("nvidia/cudnn/lib", "libcudnn.so.9", *parts, runpath="$ORIGIN")
    return cuda() | installed("nvidia-cudnn-cu13", version, files)


def torch(built_for="'13.0'", **metadata):
    files = {"torch/version.py": f"__version__ = '2.9.0'\ncuda: Optional[str] = {built_for}\n"}
    return installed("torch", "2.9.0", files, **metadata)


def cublas_twice(system_version):
    wheel = {"nvidia/cu13/lib/libcublas.so.13": elf("libcublas.so.13")}
    real = f"libcublas.so.{system_version}"
    return {
        **installed("nvidia-cublas", "13.1.0.3", wheel),
        **demo(needs=("libcublas.so.13",), runpath="$ORIGIN/../nvidia/cu13/lib"),
        f"opt/cuda/{real}": elf("libcublas.so.13"),
        "opt/cuda/libcublas.so.13": Link(real),
    }


def pair(name, other, path, first, second):
    return installed(name, "1", {path: first}) | installed(other, "1", {path: second})


def with_plug_in(**plug_in):
    return demo({"demo/libmpi_plugin.so": elf(**plug_in)})


def onnxruntime_gpu():
    provider = "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    files = {"onnxruntime/capi/state.abi3.so": elf(), provider: elf(needs=("libcufft.so.12",))}
    return cuda() | installed("onnxruntime-gpu", "1.0", files)


def cublas_user(*requires):
    wheel = libraries("nvidia/cublas/lib", "libcublas.so.12")
    files = {"ct/_ext.abi3.so": elf("libctranslate2-0a1b.so.4.5.0")}
    user = installed("ctranslate2", "4.5.0", files, requires=requires)
    return user | installed("nvidia-cublas-cu12", "12.8.4.1", wheel)


def app_for(machine):
    program = elf(program=True)
    return {"usr/local/bin/app": program[:18] + bytes([machine]) + program[19:]}


STUBS = {"opt/cuda/stubs/libcuda.so": elf("libcuda.so.1")}
COMPAT = libraries("opt/cuda/compat", "libcuda.so.1")
OLD_STDCXX = libraries("opt/old", "libstdc++.so.6", defines="GLIBCXX_3.4")
TRITON = cuda() | installed("triton", "3.5.0")

# The finding, the words in its message and remedy, the faulty image, and the mended one.
CASES = {
    "a program for another processor": (
        "error wrong-platform",
        "/usr/local/bin/app is for linux/arm64",
        app_for(183),
        app_for(62),
    ),
    "an OS library": (
        "error missing-library",
        f"`demo` (/{SITE}/{MODULE}) needs libGL.so.1|add `libgl1` to `packages`",
        demo(needs=("libGL.so.1", "libcuda.so.1")),
        demo(needs=("libGL.so.1", "libcuda.so.1")) | libraries(LIB, "libGL.so.1"),
    ),
    "a library out of the loader's way": (
        "error missing-library",
        "needs libown.so.1|add /opt/own to LD_LIBRARY_PATH",
        demo(needs=("libown.so.1",)) | libraries("opt/own", "libown.so.1"),
        Variant(
            demo(needs=("libown.so.1",)) | libraries("opt/own", "libown.so.1"),
            {"LD_LIBRARY_PATH": "/opt/own"},
        ),
    ),
    "a library for ctypes": (
        "error missing-library",
        "`boost`|add `libgomp1`",
        installed("boost", "1", libraries("boost", "libboost.so", needs=("libgomp.so.1",))),
        installed("boost", "1", libraries("boost", "libboost.so")),
    ),
    "cuDNN 8 beside cuDNN 9": (
        "error missing-library",
        "needs libcudnn.so.8|built for the image's libcudnn.so.9, or set `cudnn: 8`",
        cudnn() | demo(needs=("libcudnn.so.8",), runpath="$ORIGIN/../nvidia/cudnn/lib"),
        cudnn() | demo(needs=("libcudnn.so.9",), runpath="$ORIGIN/../nvidia/cudnn/lib"),
    ),
    "a part of cuDNN": (
        "error missing-library",
        "`nvidia-cudnn-cu13`|needs libcudnn_heuristic.so.9",
        cudnn(without="heuristic"),
        cudnn(),
    ),
    "a dlopen of a wheel that nothing preloads": (
        "error missing-library",
        f"`ctranslate2`|libcublas.so.12|add /{SITE}/nvidia/cublas/lib to LD_LIBRARY_PATH",
        cublas_user(),
        cublas_user("torch>=2"),
    ),
    "an essential plug-in": (
        "error missing-library",
        "providers_cuda.so) needs libcufft.so.12|add `cufft` to `cuda.libraries`",
        onnxruntime_gpu(),
        onnxruntime_gpu() | libraries(LIB, "libcufft.so.12"),
    ),
    "an optional plug-in": (
        "warning optional-library",
        "libmpi_plugin.so) needs libmpi.so.40",
        with_plug_in(needs=("libmpi.so.40",)),
        with_plug_in(),
    ),
    "one module of three": (
        "warning optional-library",
        "needs libtbb.so.12",
        demo({"demo/a.abi3.so": elf(), "demo/b.abi3.so": elf(needs=("libtbb.so.12",))}),
        demo({"demo/a.abi3.so": elf(), "demo/b.abi3.so": elf()}),
    ),
    "an old glibc": (
        "error missing-symbol-version",
        f"needs GLIBC_2.38, which /{LIB}/libm.so.6|a newer `base`",
        demo(needs=("libm.so.6@GLIBC_2.38",)),
        demo(needs=("libm.so.6@GLIBC_2.35",)),
    ),
    "two providers": (
        "warning duplicate-library",
        f"libcublas.so.13|`nvidia-cublas`|/{LIB}/libcublas.so.13",
        cublas_twice("13.0.0") | libraries(LIB, "libcublas.so.13"),
        cublas_twice("13.0.0"),
    ),
    "an older provider in front": (
        "error hidden-library",
        "load /opt/cuda/libcublas.so.13.0.0 in place of `nvidia-cublas`|take /opt/cuda off",
        Variant(cublas_twice("13.0.0"), {"LD_LIBRARY_PATH": "/opt/cuda"}),
        cublas_twice("13.0.0"),
    ),
    "a newer provider in front": (
        "warning hidden-library",
        "libcublas.so.13.2.0",
        Variant(cublas_twice("13.2.0"), {"LD_LIBRARY_PATH": "/opt/cuda"}),
        cublas_twice("13.2.0"),
    ),
    "a stub": (
        "error driver-library",
        "/opt/cuda/stubs/libcuda.so is a stub",
        Variant(STUBS, {"LD_LIBRARY_PATH": "/opt/cuda/stubs"}),
        Variant(STUBS, {"LIBRARY_PATH": "/opt/cuda/stubs"}),
    ),
    "compat": (
        "error driver-library",
        "/opt/cuda/compat/libcuda.so.1 is a compat",
        COMPAT | {"etc/ld.so.conf.d/compat.conf": "/opt/cuda/compat\n"},
        COMPAT | {"etc/ld.so.conf.d/compat.conf": "# /opt/cuda/compat\n"},
    ),
    "a driver": (
        "error driver-library",
        "libnvidia-ml.so.1 is a driver",
        libraries(LIB, "libnvidia-ml.so.1"),
        {f"{LIB}/libnvidia-ml.so.1": ""},  # The mount point that `docker commit` leaves.
    ),
    "machine code": (
        "error gpu-architecture",
        f"{MODULE}) has no code that runs on sm_120, only sm_80, sm_90a|take sm_120 out",
        Variant(demo(gpu=("sm_80", "sm_90a")), options="--gpus L4,9.0,sm_120"),
        Variant(demo(gpu=("sm_80", "sm_90a", "compute_90:8.7")), options="--gpus L4,9.0,sm_120"),
    ),
    "PTX": (
        "error ptx-too-new",
        "only PTX for sm_90, which driver 550 cannot compile|set `driver: 570`",
        Variant(demo(gpu=("sm_80", "compute_80:8.7")), options="--gpus A100,H100 --driver 550"),
        Variant(demo(gpu=("sm_80", "compute_80:8.4")), options="--gpus A100,H100 --driver 550"),
    ),
    "an old driver": (
        "error old-driver",
        "libcudart.so.13 is of CUDA 13|set `driver: 580`",
        Variant(cuda(13), options="--driver 550"),
        Variant(cuda(12), options="--driver 550"),
    ),
    "an extension without its kernels": (
        "error no-gpu-code",
        f"{MODULE}) has no GPU code|demo/kernel.cu",
        cuda() | libraries(LIB, "libc10.so") | demo({"demo/kernel.cu": ""}, needs=("libc10.so",)),
        cuda() | demo({"demo/kernel.cu": ""}, gpu=("sm_90",)),
    ),
    "torch for the CPU": (
        "error cpu-torch",
        "`torch` 2.9.0|torch/version.py",
        cuda() | torch("None"),
        cuda() | torch(),
    ),
    "torch for the CPU, beside JAX for the GPU": (
        "warning cpu-torch",
        "`torch`",
        cuda() | torch("None") | installed("jax-cuda13-plugin", "0.8"),
        torch("None"),
    ),
    "JAX for the CPU": (
        "error cpu-jax",
        "`jaxlib`|`jax[cuda13]`",
        cuda() | installed("jaxlib", "0.8"),
        cuda() | installed("jaxlib", "0.8") | installed("jax-cuda13-plugin", "0.8"),
    ),
    "TensorFlow for the CPU": (
        "error cpu-tensorflow",
        "`tensorflow[and-cuda]`",
        cuda() | installed("tensorflow-cpu", "2.20"),
        cuda() | installed("tensorflow", "2.20"),
    ),
    "onnxruntime for the CPU": (
        "warning cpu-onnxruntime",
        "`onnxruntime-gpu`",
        cuda() | installed("onnxruntime", "1.0"),
        cuda() | installed("onnxruntime-gpu", "1.0"),
    ),
    "torch for another CUDA": (
        "error cuda-mismatch",
        "is built for CUDA 12, and the image has CUDA 13|set `cuda: 12`",
        cuda(13) | torch("'12.8'"),
        cuda(12) | torch("'12.8'"),
    ),
    "CuPy for another CUDA": (
        "error cuda-mismatch",
        "`cupy-cuda12x`",
        cuda() | installed("cupy-cuda12x", "14.0"),
        cuda() | installed("cupy-cuda13x", "14.0"),
    ),
    "torch for a newer cuDNN": (
        "error old-cudnn",
        "is built for cuDNN 9.13|is 9.9.0|set `cudnn: 9.13`",
        cudnn("9.9.0.1") | torch(requires=['nvidia-cudnn-cu13==9.13.0.50; os_name == "posix"']),
        cudnn("9.13.0.50") | torch(requires=['nvidia-cudnn-cu13==9.13.0.50; os_name == "posix"']),
    ),
    "machine code at one path": (
        "error file-collision",
        f"`one` and `two` install different content at /{SITE}/x/core.so|`pip.exclude: [one]`",
        pair("one", "two", "x/core.so", elf("a"), elf("b")),
        pair("one", "two", "x/core.so", elf("a"), elf("a")),
    ),
    "text at one path": (
        "warning file-collision",
        "/README",
        pair("one", "two", "README", "a", "b"),
        pair("one", "two", "README", "a", "a"),
    ),
    "Triton": (
        "warning no-c-compiler",
        "`triton`|`gcc`",
        TRITON,
        TRITON | {"usr/bin/gcc": elf(program=True)},
    ),
}


@pytest.fixture
def check(directory, python_base):
    """Stacks layers on Debian, and returns the findings."""
    project = Project(directory)

    def call(*layers, options="", **config):
        call.count += 1
        call.image = stack(python_base, directory / str(call.count), *layers, **config)
        result = project.cudaimg(
            "check", call.image.reference, "--json", *options.split(), status=None
        )
        assert result.stdout, result.stderr
        findings = json.loads(result.stdout)["findings"]
        assert result.returncode == (3 if any(f["severity"] == "error" for f in findings) else 0)
        return findings

    call.count = 0
    call.cudaimg = project.cudaimg
    return call


def kinds(findings):
    return [f"{finding['severity']} {finding['id']}" for finding in findings]


@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_found_and_its_mended_twin_is_clean(case, check):
    kind, words, *images = CASES[case]
    variants = [each if isinstance(each, Variant) else Variant(each) for each in images]
    faulty, mended = (check(v.files, env=v.env, options=v.options) for v in variants)
    assert kinds(faulty) == [kind]
    for word in words.split("|"):
        assert word in f"{faulty[0]['message']} {faulty[0]['remedy']}"
    assert mended == []


def test_every_id_is_tested_and_documented(check):
    check()
    listed = check.cudaimg("check", check.image.reference, "--allow=?", status=2).stderr
    ids = set(listed.partition("use one of: ")[2].strip().split(", "))
    assert ids == {kind.split()[1] for kind, *_ in CASES.values()}
    cells = re.findall(r"^\| (`[a-z].*?) \|", (REPOSITORY / "docs/findings.md").read_text(), re.M)
    assert ids == set(re.findall(r"[a-z-]+", " ".join(cells)))


def app(**options):
    return {"usr/local/bin/app": elf(program=True, **options)}


A_NEEDS_B = libraries("opt/x", "liba.so", needs=("libb.so",)) | libraries("opt/x", "libb.so")
NEEDS_A = {"needs": ("liba.so",)}
NEEDS_STDCXX = {"needs": ("libstdc++.so.6@GLIBCXX_3.4.30",)}
# Whether the program starts, the layers, and LD_LIBRARY_PATH.
LOADS = {
    "RPATH is inherited": (True, [app(**NEEDS_A, rpath="/opt/x") | A_NEEDS_B], ""),
    "a long RPATH is read": (False, [app(**NEEDS_A, rpath="/none:" * 5000 + "/")], ""),
    "RUNPATH is not inherited": (False, [app(**NEEDS_A, runpath="/opt/x") | A_NEEDS_B], ""),
    "a loaded library is reused": (
        True,
        [app(needs=("liba.so", "libb.so"), runpath="${ORIGIN}/../../../opt/x") | A_NEEDS_B],
        "",
    ),
    "RUNPATH cancels the inherited RPATH": (
        False,
        [
            app(**NEEDS_A, rpath="/opt/x") | A_NEEDS_B,
            libraries("opt/x", "liba.so", needs=("libb.so",), runpath="/none"),
        ],
        "",
    ),
    "a library's ORIGIN is where its link is": (
        False,
        [
            app(**NEEDS_A) | A_NEEDS_B | {f"{LIB}/liba.so": Link("/opt/x/liba.so")},
            libraries("opt/x", "liba.so", needs=("libb.so",), runpath="$ORIGIN"),
        ],
        "",
    ),
    "ld.so.conf does nothing without ldconfig": (
        False,
        [app(**NEEDS_A) | libraries("usr/local/lib", "liba.so")],
        "",
    ),
    "a whiteout deletes": (
        False,
        [app(**NEEDS_A) | A_NEEDS_B, {"opt/x/.wh.libb.so": ""}],
        "/opt/x",
    ),
    "a hard link outlives its target": (
        True,
        [
            app(**NEEDS_A)
            | {"opt/x/real": elf("liba.so"), "opt/x/liba.so": HardLink("opt/x/real")},
            {"opt/x/.wh.real": ""},
        ],
        "/opt/x",
    ),
    "links in a loop": (False, [app(**NEEDS_A) | {"opt/x/liba.so": Link("liba.so")}], "/opt/x"),
    "text over a library": (False, [app(**NEEDS_A) | A_NEEDS_B, {"opt/x/libb.so": "?"}], "/opt/x"),
    "the system's library is new enough": (True, [app(**NEEDS_STDCXX) | OLD_STDCXX], ""),
    "the environment precedes RUNPATH": (
        False,
        [app(**NEEDS_STDCXX, runpath=f"/{LIB}") | OLD_STDCXX],
        "/opt/old",
    ),
    "RPATH precedes the environment": (
        True,
        [app(**NEEDS_STDCXX, rpath=f"/{LIB}") | OLD_STDCXX],
        "/opt/old",
    ),
}


@pytest.mark.parametrize("case", LOADS)
def test_libraries_are_found_as_the_real_loader_finds_them(case, check):
    starts, layers, library_path = LOADS[case]
    findings = check(*layers, env={"LD_LIBRARY_PATH": library_path})
    real = check.cudaimg("run", check.image.reference, "--", "app", status=None)
    assert (real.returncode == 0) == starts, real.stderr
    assert starts or "app: " in real.stderr
    assert all(finding["severity"] == "warning" for finding in findings) == starts


def test_a_program_off_the_path_matters_once_the_image_runs_it(check):
    files = {"app/server": elf(program=True, **NEEDS_A)}
    assert kinds(check(files)) == ["warning optional-library"]
    assert kinds(check(files, WorkingDir="/app", Cmd=["./server"])) == ["error missing-library"]


def test_one_wrong_gpu_is_one_finding(check):
    wheel = libraries("nvidia/cu13/lib", "libcufft.so.12", "libnccl.so.2", gpu=("sm_80",))
    [finding] = check(installed("nvidia-x", "1", wheel) | demo(gpu=("sm_90",)), options="--gpus T4")
    assert re.fullmatch("`demo` .* only sm_90; the same goes for `nvidia-x`", finding["message"])


def test_labels_are_the_defaults_of_the_options(check):
    files = demo(gpu=("sm_80", "compute_86:8.7"))
    labels = {"dev.cudaimg.gpus": "sm_75,sm_90", "dev.cudaimg.driver": "550"}
    for more, options, expected in [
        ({}, "", ["error gpu-architecture", "error ptx-too-new"]),
        ({}, "--gpus A100", []),
        ({}, "--driver 570.26", ["error gpu-architecture"]),
        ({"dev.cudaimg.allow": "cpu-torch,gpu-architecture"}, "", ["error ptx-too-new"]),
        ({"dev.cudaimg.allow": "gpu-architecture"}, "--allow cpu-jax,ptx-too-new", []),
    ]:
        assert kinds(check(files, Labels=labels | more, options=options)) == expected
    assert check(files) == []


def test_a_wrong_option_is_refused_with_the_nearest_word(check):
    check()
    for option, advice in [
        ("--allow=cpu-troch", "did you mean `cpu-torch`?"),
        ("--gpus=H1000", "did you mean `H100`?"),
        ("--driver=new", "not a driver's version"),
    ]:
        assert advice in check.cudaimg("check", check.image.reference, option, status=2).stderr


def test_the_text_gives_the_remedy_and_no_control_characters(check):
    check(demo(needs=("libGL.so.1", "lib\x1b[2J.so")))
    assert check.cudaimg("check", check.image.reference, status=3).stdout.splitlines() == [
        f"error: `demo` (/{SITE}/{MODULE}) needs libGL.so.1, lib?[2J.so, which the loader cannot "
        "find [missing-library]",
        "  hint: add `libgl1` to `packages`; add the provider of lib?[2J.so to `packages` or `pip`",
        "note: to accept the image as it is, put `verify: {allow: [missing-library]}` in its spec",
    ]


def test_a_layer_is_read_once_and_a_damaged_one_is_refused(check, directory):
    unpadded = tar_of(demo(needs=("libGL.so.1",)) | {"last": "end"}).rstrip(b"\0")
    assert kinds(check(unpadded)) == ["error missing-library"]
    flip_a_byte(check.image.layers[-1])
    assert "libGL" in check.cudaimg("check", check.image.reference, status=3).stdout
    fresh = Project(directory, cache=directory / "cache")
    assert "cannot read the layer" in fresh.cudaimg("check", check.image.reference, status=3).stderr
