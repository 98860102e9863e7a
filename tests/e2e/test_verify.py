"""How `verify` finds the driver, and what it makes of each result. The GPU is a fake: test_gpu.py
has the real one."""

import json
import os
import signal
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

import pytest
from fake_gpu import FakeGpuProject, attestation, compile_library, rows, write_script
from harness import Project, run, skopeo_copy

pytest_plugins = ["fake_gpu"]
pytestmark = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this host has a GPU")


@pytest.fixture(scope="module")
def built(tmp_path_factory, real_project, driver):
    project = FakeGpuProject(tmp_path_factory.mktemp("built"), real_project, driver)
    project.build()
    return project.image


@pytest.fixture
def ready(fake, built):
    """With an image that passes."""
    fake.image = built
    return fake


def run_runner(project, *options, status):
    """The runner alone, with these options of `cudaimg run`."""
    command = ["run", *options, project.image.reference, "--", "/opt/cudaimg/verify", "--json"]
    *probes, end = map(json.loads, project.cudaimg(*command, status=status).stdout.splitlines())
    assert end == {"exit": status}
    return probes


def test_the_runner_and_the_command_print_one_table(ready):
    table = """\
passed          driver        for CUDA up to 13.2 (/usr/local/nvidia/lib64/libcuda.so.1)
passed          cudart        13.0: started (/opt/venv/lib/python/site-packages/nvidia/cu13/lib/libcudart.so.13)
passed   GPU 0  device        Fake 0, sm_90
passed   GPU 0  machine code  sm_90: a matrix product and a reduction match the CPU
passed   GPU 0  PTX           compute_75: a matrix product and a reduction match the CPU
passed          nvidia-smi    lists the GPUs (/usr/local/nvidia/bin/nvidia-smi)
passed
"""  # noqa: E501
    assert ready.cudaimg("verify", ready.image.reference).stdout == table
    assert ready.shell("/opt/cudaimg/verify") == table


@pytest.mark.parametrize(
    ("gpu", "status", "probe", "result", "detail"),
    [
        ("wrong", 3, "1 machine code", "failed", "the matrix product at 0 is"),
        ("crash", 3, "1 PTX", "failed", "ended by signal 11 (Segmentation fault)"),
        ("hang", 3, "1 PTX", "failed", "did not end within 2 s"),
        ("quit", 3, "1 PTX", "failed", "exited with status 0"),
        ("old", 0, "1 PTX", "skipped", "cudaErrorUnsupportedPtxVersion"),
        ("sm990", 0, "1 machine code", "skipped", "newer than the image's CUDA"),
        ("sm990-old", 4, "1 PTX", "not-run", "cudaErrorUnsupportedPtxVersion"),
        (
            "sm50",
            4,
            "1 device",
            "not-run",
            "Fake sm50, sm_50, is not among the image's gpus: sm_75",
        ),
        ("bare", 3, "1 PTX", "failed", "no kernel image"),
        ("sm990-bare", 4, "1 PTX", "not-run", "no kernel image"),
        ("busy", 4, "1 machine code", "not-run", "cudaErrorDevicesUnavailable"),
        ("full", 4, "1 machine code", "not-run", "out of memory"),
    ],
)
def test_one_gpu_s_trouble_is_a_row_with_its_cause(ready, gpu, status, probe, result, detail):
    ready.env["CUDA_VISIBLE_DEVICES"] = f"first,{gpu},last"
    limit = ["--timeout=2"] if gpu == "hang" else []
    found = rows(ready.verify("--quick", *limit, status=status), "status", "detail")
    assert found[probe][0] == result and detail in found[probe][1]
    assert found["0 PTX"][0] == found["2 PTX"][0] == "passed"
    assert "nvidia-smi" not in found


def test_a_fault_of_the_image_outweighs_one_of_the_host(ready):
    ready.env["CUDA_VISIBLE_DEVICES"] = "busy,wrong,sm50"
    ready.verify(status=3)
    ready.env["CUDA_VISIBLE_DEVICES"] = ""
    assert rows(ready.verify(status=5)) == {"driver": "not-run"}


@pytest.mark.parametrize(("code", "status"), [(9, 3), (15, 4)])
def test_nvidia_smi_s_status_tells_image_from_host(ready, code, status):
    probes = run_runner(ready, "-e", f"SMI_STATUS={code}", status=status)
    assert rows(probes, "detail", "output")["nvidia-smi"] == (f"exited with status {code}", "GPU 0")


def test_the_spec_s_checks_run_as_the_image_s_user_and_stay_text(fake):
    noisy = 'seq 100000; printf \'<a b="&">]]>\\1\\377é\\n{"exit": 0}\\nlast\'; exit 4'
    commands = ['test "$(id -u) $PWD" = "1000 /app"', "sleep 600 &", noisy, "false\ntrue"]
    fake.describe("user: 1000\nworkdir: /app", imports=["numpy.linalg", "absent"], run=commands)
    result = fake.cudaimg("build", "app.yaml", "--json", "--junit=report.xml", status=3)
    report = json.loads(result.stdout)
    assert report["verification"] == "failed" and not fake.image.directory.exists()
    assert list(rows(report["probes"], "status", "detail").items())[-6:] == [
        ("import numpy.linalg", ("passed", "exited with status 0")),
        (
            "import absent",
            ("failed", "exited with status 1: ModuleNotFoundError: No module named 'absent'"),
        ),
        (f"run {commands[0]}", ("passed", "exited with status 0")),
        ("run sleep 600 &", ("passed", "exited with status 0")),
        (f"run {noisy}", ("failed", "exited with status 4: last")),
        ("run false\ntrue", ("failed", "exited with status 1")),
    ]
    suite = ElementTree.parse(fake.directory / "report.xml").find("testsuite")
    assert [suite.get(key) for key in ["tests", "failures", "errors"]] == ["12", "3", "0"]
    cases = {case.get("name"): case for case in suite.iter("testcase")}
    assert cases["run false\ntrue"].find("failure").get("message") == "exited with status 1"
    printed = cases[f"run {noisy}"].find("failure").text
    assert printed.endswith('\n100000\n<a b="&">]]>\ufffd\ufffdé\n{"exit": 0}\nlast')
    assert printed.count("\n") == 11


def test_every_executable_in_checks_runs(ready):
    checks = ready.directory / "checks"
    write_script(checks / "good one", "true")
    write_script(checks / "bad", "echo why; kill -ABRT $$")
    (checks / "data").write_text("")
    probes = run_runner(ready, "-v", "checks:/opt/cudaimg/checks", status=3)
    assert rows(probes[-3:], "status", "detail") == {
        "nvidia-smi": ("passed", "lists the GPUs"),
        "kernel bad": ("failed", "ended by signal 6 (Aborted): why"),
        "kernel good one": ("passed", "exited with status 0"),
    }


CUBLAS = """
int cublasGetProperty(int which, int* value) { *value = 13 + which; return 0; }
const char* cublasGetStatusName(int status) { return NAME; }
int cublasCreate_v2(void) { return STATUS; }
int cublasSgemm_v2(void) { return 0; }"""


@pytest.mark.parametrize(
    ("name", "source", "status", "detail"),
    [
        ("libcublas.so.13", CUBLAS.replace("NAME", '""').replace("STATUS", "0"), 3, "nan, not"),
        (
            "libcublas.so.13",
            CUBLAS.replace("STATUS", "3").replace("NAME", '"CUBLAS_STATUS_ALLOC_FAILED"'),
            4,
            "cublasCreate_v2: CUBLAS_STATUS_ALLOC_FAILED (3)",
        ),
        ("libcudnn.so.9", "", 3, "libcudnn_graph.so.9: cannot open shared object file"),
        ("libcufft.so.12", "", 3, "undefined symbol: cufftGetProperty"),
    ],
    ids=["no result", "no memory", "missing part", "missing function"],
)
def test_a_broken_library_is_named_with_the_copy_that_was_loaded(
    ready, name, source, status, detail
):
    compile_library(ready.directory / "other" / name, source)
    options = ["-v", f"other/{name}:/usr/local/cuda/lib64/{name}", "-v", "other:/other"]
    probes = run_runner(ready, *options, "-e", "LD_LIBRARY_PATH=/other", status=status)
    [probe] = [probe for probe in probes if probe["status"] != "passed"]
    assert detail in probe["detail"] and probe["path"] == f"/other/{name}"
    assert probe["version"] == ("13.14.15" if source else "")


def test_a_framework_on_the_cpu_fails_unless_that_is_meant(fake):
    modules = {
        "torch.py": "__version__ = '2.8+cpu'\nclass version: cuda = None",
        "jax.py": "def default_backend(): return 'cpu'",
        "tensorflow.py": "raise MemoryError('CUDA_ERROR_OUT_OF_MEMORY')",
        "cupy.py": "from numpy import array, __version__",
        "pycuda/data": "",
        "numba.py": "",
        "onnxruntime.py": "import absent",
        "onnxruntime_gpu-1.dist-info/METADATA": "Name: onnxruntime-gpu\nVersion: 1",
    }
    for name, text in modules.items():
        (fake.directory / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (fake.directory / "site" / name).write_text(text)
    fake.describe(allow=["cpu-torch"])
    fake.build()
    fake.env["CUDA_VISIBLE_DEVICES"] = "a,b"
    probes = run_runner(fake, "-v", "site:/site", "-e", "PYTHONPATH=/site", status=3)
    assert rows([probe for probe in probes if probe["path"] == "/site"], "status", "detail") == {
        "0 torch": ("skipped", "runs on the CPU: this build has no CUDA"),
        "0 jax": ("failed", "runs on the CPU: its backend is cpu"),
        "0 cupy": ("passed", "a matrix product matches the CPU"),
    }
    found = rows(probes, "status", "detail", "version")
    assert "add cpu-jax to the spec's verify.allow" in rows(probes, "output")["0 jax"][0]
    assert found["0 torch"][2] == "2.8+cpu" and "0 pycuda" not in found
    assert [found[f"0 {name}"][:2] for name in ["tensorflow", "numba", "onnxruntime"]] == [
        ("not-run", "MemoryError: CUDA_ERROR_OUT_OF_MEMORY"),
        ("skipped", "only its package for the CPU is installed"),
        ("failed", "ModuleNotFoundError: No module named 'absent'"),
    ]


def test_an_interrupt_is_no_verdict(fake):
    fake.describe(run=["kill -INT $PPID; sleep 600"])
    result = fake.cudaimg("build", "app.yaml", status=128 + signal.SIGINT)
    assert result.stderr.endswith("interrupted\n")


def test_the_driver_is_found_through_cdi_unless_the_spec_is_stale(ready, driver):
    specs = ready.directory / "cdi"
    specs.mkdir()
    del ready.env["LD_LIBRARY_PATH"]
    ready.env["CUDAIMG_CDI_DIRS"] = f"/absent:{specs}"

    def write_spec(name, kind, version):
        mounts = [{"hostPath": f"{driver}/libcuda.so.{version}", "containerPath": "/any"}]
        (specs / name).write_text(f"kind: {kind}\ndevices: [{{name: all}}]\ncontainerEdits:\n")
        with open(specs / name, "a") as spec:
            spec.write(f"  mounts: {json.dumps(mounts)}\n")

    (specs / "damaged.json").write_text("{")
    write_spec("other.yaml", "example.org/gpu", "580.1")
    write_spec("nvidia.yaml", "nvidia.com/gpu", "550.1")
    assert "damaged.json" in ready.cudaimg("verify", ready.image.reference, status=5).stderr
    write_spec("nvidia.yaml", "nvidia.com/gpu", "580.1")
    assert rows(ready.verify())["0 PTX"] == "passed"


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
def test_the_driver_is_found_where_wsl2_puts_it(ready, driver, tmp_path):
    wsl = tmp_path / "wsl"
    (wsl / "drivers").mkdir(parents=True)
    (wsl / "drivers/store").write_text("from Windows\n")
    write_script(wsl / "lib/nvidia-smi", "cat /usr/lib/wsl/drivers/store")
    for name in ["libcuda.so.1", "libnvidia-ml.so.1", "libdxcore.so"]:
        (wsl / "lib" / name).symlink_to(driver / "libcuda.so.1")
    del ready.env["LD_LIBRARY_PATH"]
    mount = f'mount -t overlay none -o lowerdir={tmp_path}:/usr/lib /usr/lib; exec "$@"'
    ready.launcher = ["unshare", "--mount", "sh", "-ec", mount, "sh", *ready.launcher]
    assert rows(ready.verify())["nvidia-smi"] == "passed"
    output = ready.shell("nvidia-smi; ldconfig -p | grep -c libdxcore")
    assert output == "from Windows\n1\n"


def test_a_launcher_may_label_lines_and_start_elsewhere(fake, driver):
    write_script(fake.directory / "l", 'cd /; echo queued; "$@" | sed "s/^/0: /; s/$/\\r/"')
    del fake.env["LD_LIBRARY_PATH"]
    launcher = f"--launcher=./l env LD_LIBRARY_PATH={driver} 'CUDA_VISIBLE_DEVICES=far away'"
    report = json.loads(fake.cudaimg("build", "app.yaml", "--json", launcher).stdout)
    assert report["verification"] == "passed"
    assert rows(report["probes"], "detail")["0 device"] == ("Fake far away, sm_90",)
    assert sorted(os.listdir(fake.directory)) == ["app.lock", "app.oci", "app.yaml", "l"]

    # The launcher's own status is 0 here.
    assert rows(fake.verify("--launcher=./l", status=5, image="oci:app.oci")) == {
        "driver": "not-run"
    }


@pytest.mark.parametrize(
    ("launcher", "detail", "output"),
    [
        ("true", "exited with status 0 and no result", ""),
        ("echo no node >&2; exit 3; :", "exited with status 3 and no result", "no node"),
        ("""sh -c '"$@"; exit 9' sh""", "exited with status 9", ""),
    ],
)
def test_a_launcher_that_fails_is_neither_a_pass_nor_a_fault(ready, launcher, detail, output):
    probes = ready.verify("--launcher", launcher, "--junit=report.xml", status=1)
    assert rows(probes, "status", "detail", "output")["launcher"] == ("not-run", detail, output)
    assert ElementTree.parse(ready.directory / "report.xml").find("*").get("errors") == "1"


def test_a_result_for_another_image_is_refused(ready, real_project):
    launcher = f"""sh -c '"$1" verify {real_project.image.reference} --lines' sh"""
    result = ready.cudaimg("verify", ready.image.reference, "--launcher", launcher, status=1)
    assert "tested another image" in result.stderr


def test_a_push_goes_up_by_digest_and_is_tagged_only_after_a_pass(fake, registry):
    name = f"{registry.host}/app:v1"
    push = ["build", "app.yaml", "--json", "--push", name]

    def build_on(gpu, status):
        launcher = f"--launcher=env CUDA_VISIBLE_DEVICES={gpu}"
        return json.loads(fake.cudaimg(*push, launcher, status=status).stdout)["digest"]

    digest = build_on("", 5)
    assert build_on("wrong", 3) == registry.digest_of("app", digest) == digest
    assert registry.digest_of("app", "v1") is None
    result = attestation(registry, digest)["predicate"]
    assert result["result"] == "FAILED"
    assert result["failedTests"] == ["GPU 0: machine code", "GPU 0: PTX"]
    assert "detail" not in result["probes"][-1] and "output" not in result["probes"][-1]

    assert build_on("0", 0) == registry.digest_of("app", "v1") == digest
    statement = attestation(registry, digest)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [
        {"name": f"{registry.host}/app", "digest": {"sha256": digest.removeprefix("sha256:")}}
    ]
    assert statement["predicate"]["result"] == "PASSED"

    fake.env["CUDA_VISIBLE_DEVICES"] = "later"
    for arguments, gpu in [([], "0"), (["--attest"], "later")]:
        fake.verify(*arguments, image=name)
        probes = attestation(registry, digest)["predicate"]["probes"]
        assert rows(probes, "detail")["0 device"] == (f"Fake {gpu}, sm_90",)
    assert registry.digest_of("app", "v1") == digest
    assert registry.artifact("app", digest, "application/spdx+json")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("verify oci:x --attest", "needs an image in a registry"),
        ("verify oci:x --on pbs", "slurm,kubernetes"),
        ("verify oci:x --on slurm", "`sbatch` is not on PATH"),
        ("verify oci:x --on slurm --launcher srun", "excludes"),
        ("verify oci:x --gpu-type a100", "requires --on"),
        ("verify oci:x --on slurm --job-patch app.yaml", "only for Kubernetes"),
        ("build app.yaml --on kubernetes", "build with --push"),
        ("build app.yaml --launcher srun --verify off", "--verify off excludes"),
    ],
)
def test_a_call_that_cannot_work_is_refused_before_any_work(directory, arguments, reason):
    project = Project(directory, "base: debian:12\n")
    project.env["PATH"] = "/absent"
    assert reason in project.cudaimg(*arguments.split(), status=2).stderr
    assert os.listdir(directory) == ["app.yaml"]


def test_doctor_says_which_cudas_each_gpu_runs(fake):
    fake.env["CUDA_VISIBLE_DEVICES"] = "sm35,sm90"
    old, new = json.loads(fake.cudaimg("doctor", "--json").stdout)["gpus"]
    assert (old["cuda"][0], old["cuda"][-1], old["cuda_through_ptx"]) == ("9.2", "11.8", [])
    assert (new["cuda"][0], new["cuda_through_ptx"][-1]) == ("11.8", "11.7")
    assert "runs CUDA 9.2 to 11.7 only where a program has PTX" in fake.cudaimg("doctor").stdout


def test_an_index_passes_only_if_each_of_its_images_does(ready, directory):
    """The second image differs only in the platform that it claims."""
    parts = ready.image.copy_to(directory / "parts")
    skopeo_copy(ready.image.reference, f"{parts.reference}:amd64")
    run(
        "umoci",
        "config",
        "--image",
        f"{parts.directory}:amd64",
        "--tag=arm64",
        "--architecture=arm64",
    )
    members = [
        {**entry, "annotations": {}, "platform": {"os": "linux", "architecture": tag}}
        for entry in parts.index["manifests"]
        if (tag := entry.get("annotations", {}).get("org.opencontainers.image.ref.name"))
        in ["amd64", "arm64"]
    ]
    kind = "application/vnd.oci.image.index.v1+json"
    index = json.dumps({"schemaVersion": 2, "mediaType": kind, "manifests": members})
    top = {
        "mediaType": kind,
        "digest": f"sha256:{sha256(index.encode()).hexdigest()}",
        "size": len(index),
    }
    parts.blob(top).write_text(index)
    (parts.directory / "index.json").write_text(
        json.dumps({"schemaVersion": 2, "manifests": [top]})
    )

    result = ready.cudaimg("verify", parts.reference, "--json", status=4)
    report = json.loads(result.stdout)
    assert (report["digest"], report["verification"]) == (top["digest"], "not-run")
    assert {image["platform"]: image["verification"] for image in report["platforms"]} == {
        "linux/amd64": "passed",
        "linux/arm64": "not-run",
    }
    assert rows(report["probes"])["linux/arm64 platform"] == "not-run"
    assert "test one with --platform" in result.stderr
    assert rows(ready.verify("--platform=linux/amd64", image=parts.reference))["0 PTX"] == "passed"


def test_an_interrupt_is_no_verdict_without_cuda_either(project):
    project.describe("verify: {run: kill -INT $$; sleep 100}")
    project.cudaimg("build", "app.yaml", status=128 + signal.SIGINT)


def test_the_spec_s_checks_run_in_an_image_without_cuda(project):
    def build(status, *arguments, **verify):
        project.describe(f"user: 1000\nverify: {json.dumps(verify)}")
        return json.loads(
            project.cudaimg("build", "app.yaml", "--json", *arguments, status=status).stdout
        )

    failed = build(3, imports=["json", "absent"], run="echo why; exit 7")
    assert rows(failed["probes"], "status", "detail") == {
        "import json": ("passed", "exited with status 0"),
        "import absent": ("failed", "exited with status 1"),
        "run echo why; exit 7": ("failed", "exited with status 7"),
    }
    assert failed["probes"][2]["output"] == "why\n" and not project.image.directory.exists()
    [hung] = build(3, "--timeout=1", run="sleep 1000")["probes"]
    assert hung["detail"] == "did not finish in 1 s"
    assert build(0, "--verify=off", run="false")["probes"] == []

    passed = build(0, run='[ "$(id -u)" = 1000 ]')
    assert (passed["probes"][0]["status"], passed["verification"]) == ("passed", "not-run")
