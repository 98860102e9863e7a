"""`--on slurm` and `--on kubernetes`, with the real schedulers and a fake GPU. docs/clusters.md
says how to install them."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from clusters import Daemons, Kubernetes, start_slurm, wait_until
from fake_gpu import attestation, rows
from harness import Project

pytest_plugins = ["fake_gpu"]
BOTH_TYPES = "--gpu-type=a100,h100"


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"not on PATH: {missing}")


@pytest.fixture(scope="module")
def slurm_daemons(tmp_path_factory):
    require("munged", "slurmctld", "slurmd", "sbatch")
    if os.geteuid() != 0:
        pytest.skip("slurmd needs root")
    with Daemons(tmp_path_factory.mktemp("slurm")) as daemons:
        start_slurm(daemons)
        yield daemons


@pytest.fixture
def slurm(slurm_daemons, fake):
    fake.env |= slurm_daemons.env
    yield slurm_daemons
    wait_until(lambda: slurm_daemons.client("squeue", "--noheader") == "")
    assert not list(fake.directory.glob(".tmp*"))


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    require("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
    with Daemons(tmp_path_factory.mktemp("kubernetes")) as daemons:
        yield Kubernetes(daemons)


@pytest.fixture
def kubernetes(control_plane, fake):
    fake.env |= control_plane.daemons.env
    yield control_plane
    assert control_plane.get("jobs") == []


def build(project, *arguments, status=0):
    result = project.cudaimg("build", "app.yaml", "--json", *arguments, status=status, timeout=900)
    return json.loads(result.stdout)


def test_slurm_runs_a_job_for_each_type_and_the_tag_waits_for_all(slurm, fake, registry):
    arguments = ["--on=slurm", BOTH_TYPES, "--push", f"{registry.host}/app"]
    fake.describe(run=["test $CUDA_VISIBLE_DEVICES = 0"])
    report = build(fake, *arguments, status=3)
    found = rows(report["probes"])
    assert [found[f"{gpu} run test $CUDA_VISIBLE_DEVICES = 0"] for gpu in ["a100", "h100"]] == [
        "passed",
        "failed",
    ]
    assert registry.digest_of("app", report["digest"]) == report["digest"]
    assert registry.digest_of("app", "latest") is None

    fake.describe()
    digest = build(fake, *arguments)["digest"]
    assert registry.digest_of("app", "latest") == digest
    passed = attestation(registry, digest)["predicate"]["passedTests"]
    assert {"a100: GPU 0: PTX", "h100: GPU 0: PTX"} < set(passed)


def test_slurm_and_srun_verify_a_local_image_whatever_its_name(slurm, fake):
    image = "oci:a 'b' $(touch c)\n#SBATCH --hold"
    assert build(fake, "--on=slurm", "-o", image)["verification"] == "passed"
    assert rows(fake.verify("--on=slurm", image=image))["any GPU 0 PTX"] == "passed"
    probes = fake.verify("--launcher=srun --label --gres=gpu:h100:1", image=image)
    assert rows(probes, "detail")["0 device"] == ("Fake 1, sm_90",)
    assert not (fake.directory / "c").exists()


def test_slurm_jobs_that_give_no_result_are_explained_and_cancelled(slurm, fake):
    held = ["--on=slurm", "--job-option=--hold"]
    [probe] = build(fake, *held, "--job-timeout=2", status=1)["probes"]
    assert probe["detail"] == "gave up after 2 s: pending (JobHeldUser)"

    error = build(fake, "--on=slurm", "--gpu-type=a100,b200", status=1)["error"]
    assert "cannot submit `b200`" in error and "Requested node configuration" in error

    command = [*fake.launcher, "build", "app.yaml", *held]
    for stop, status, last_words in [
        (lambda process: process.terminate(), 128 + signal.SIGTERM, "interrupted"),
        (lambda _: slurm.client("scancel", "--name=cudaimg"), 1, "job           cancelled"),
    ]:
        with subprocess.Popen(
            command, cwd=fake.directory, env=fake.env, stderr=subprocess.PIPE, text=True
        ) as process:
            next(line for line in process.stderr if "Waiting" in line)
            stop(process)
            assert last_words in process.stderr.read() and process.wait() == status


def test_kubernetes_runs_the_digest_on_each_type_and_the_tag_waits(kubernetes, fake, registry):
    gpus = {"a100": "sm80", "h100": "wrong"}

    def start(pod):
        [container] = pod["containers"]
        visible = f"CUDA_VISIBLE_DEVICES={gpus[pod['nodeName']]}"
        command = ["run", "-e", visible, container["image"], "--", *container["command"]]
        result = fake.cudaimg(*command, status=None)
        reason = "Error" if result.returncode else "Completed"
        return {"terminated": {"exitCode": result.returncode, "reason": reason}}, result.stdout

    (fake.directory / "patch.yaml").write_text(
        "spec: {template: {spec: {imagePullSecrets: [{name: login}]}}}"
    )
    name = f"{registry.host}/app"
    arguments = ["--on=kubernetes", "--push", name, "--job-patch=patch.yaml"]
    with kubernetes.kubelet(start) as pods:
        found = rows(build(fake, *arguments, BOTH_TYPES, status=3)["probes"])
        assert (found["a100 0 PTX"], found["h100 0 PTX"]) == ("passed", "failed")
        assert registry.digest_of("app", "latest") is None

        gpus["h100"] = "sm90"
        report = build(fake, *arguments, "--gpu-type=a100", "--gpu-type=pool=h100")
    found = rows(report["probes"], "version")
    assert found["a100 0 machine code"] + found["pool=h100 0 machine code"] == ("sm_80", "sm_90")
    assert registry.digest_of("app", "latest") == report["digest"]
    assert len(pods) == 4
    for pod in pods:
        [container] = pod["spec"]["containers"]
        assert container["image"] == f"{name}@{report['digest']}"
        assert container["resources"]["limits"] == {"nvidia.com/gpu": "1"}
        assert pod["spec"]["imagePullSecrets"] == [{"name": "login"}]


@pytest.mark.parametrize(
    ("state", "status", "detail"),
    [
        ({"waiting": {"reason": "ImagePullBackOff", "message": "401"}}, 1, "ImagePullBackOff: 401"),
        ({"terminated": {"reason": "OOMKilled", "exitCode": 137}}, 1, "OOMKilled"),
        ({"terminated": {"reason": "Completed", "exitCode": 0}}, 1, "status 0 and no result"),
        ({"terminated": {"reason": "Error", "exitCode": 127}}, 3, "status 127 and no result"),
    ],
)
def test_a_pod_that_gives_no_result_is_explained(kubernetes, fake, registry, state, status, detail):
    with kubernetes.kubelet(lambda _: (state, "")):
        report = build(fake, "--on=kubernetes", "--push", f"{registry.host}/app", status=status)
    [probe] = report["probes"]
    assert probe["detail"].endswith(detail)
    assert registry.digest_of("app", "latest") is None


def test_kubernetes_says_why_it_runs_nothing(kubernetes, fake, registry):
    arguments = ["--on=kubernetes", "--push", f"{registry.host}/app"]
    [probe] = build(fake, *arguments, "--gpu-type=b200", "--job-timeout=10", status=1)["probes"]
    assert probe["detail"].startswith("gave up after 10 s: Unschedulable: 0/2 nodes are available")

    error = build(fake, *arguments, '--gpu-type=a"\nkind: Pod', status=1)["error"]
    assert r'Invalid value: "a\"\nkind: Pod"' in error
    error = build(fake, *arguments, "--job-option=--namespace=absent", status=1)["error"]
    assert 'namespaces "absent" not found' in error


def test_a_matrix_is_a_slurm_job_array_that_stores_each_cuda_layer_once(
    slurm_daemons, directory, registry
):
    spec = """base: debian:12
cuda: {libraries: [cudart]}
matrix: {cuda: [12.8, 13.0], python: [3.11, 3.12], tag: "cu{cuda}-py{python}"}
"""
    require("micromamba")
    project = Project(directory / "it's 100%j", spec)
    project.env |= slurm_daemons.env
    arguments = ["--build-on=slurm", "--push", f"{registry.host}/app"]
    reports = {report["variant"]: report for report in build(project, *arguments)["variants"]}
    assert list(reports) == ["cu12.8-py3.11", "cu12.8-py3.12", "cu13.0-py3.11", "cu13.0-py3.12"]
    for name, report in reports.items():
        assert registry.digest_of("app", name) == report["digest"]
    layers = [layer for report in reports.values() for layer in report["layers"]]
    cuda = [layer["digest"] for layer in layers if layer["name"].startswith("nvidia-")]
    assert (len(cuda), len(set(cuda))) == (4, 2)
    stored = [path.stat().st_size for path in registry.storage.glob("blobs/**/data")]
    distinct = {layer["digest"]: layer["size"] for layer in layers}
    assert 0 < sum(stored) - sum(distinct.values()) < 2_000_000

    # Nodes with empty caches take every layer from the registry.
    project.use_empty_cache()
    for report in build(project, *arguments)["variants"]:
        assert report["digest"] == reports[report["variant"]]["digest"]
        assert report["downloaded_bytes"] < 1_000_000


STEPS = "matrix: {step: {good: {run: 'true'}, bad: {run: 'echo broken; false'}, late: }}"


def check_one_failure(report, registry):
    good, bad, late = report["variants"]
    assert "broken" in bad["error"]
    assert [registry.digest_of("app", name) for name in ["good", "bad", "late"]] == [
        *[good["digest"], None, late["digest"]]
    ]


def test_a_failed_task_does_not_stop_the_array(slurm_daemons, project, registry):
    project.env |= slurm_daemons.env
    project.describe(STEPS)
    arguments = ["--build-on=slurm", "--push", f"{registry.host}/app"]
    check_one_failure(build(project, *arguments, status=1), registry)
    held = build(project, *arguments, "--job-option=--hold", "--job-timeout=2", status=1)
    assert all("pending (JobHeldUser)" in report["error"] for report in held["variants"])
    wait_until(lambda: slurm_daemons.client("squeue", "--noheader") == "")


def test_a_matrix_is_an_indexed_job_on_kubernetes(control_plane, project, registry):
    def start(pod):
        [container] = pod["containers"]
        assert (container["image"], container["command"][0]) == ("builder", "cudaimg")
        result = project.cudaimg(
            *container["command"][1:], cwd=container["workingDir"], status=None
        )
        reason = "Error" if result.returncode else "Completed"
        state = {"terminated": {"exitCode": result.returncode, "reason": reason}}
        return state, result.stderr + result.stdout

    project.env |= control_plane.daemons.env
    project.describe(STEPS)
    (project.directory / "patch.yaml").write_text(
        "spec: {template: {spec: {tolerations: [{operator: Exists}]}}}"
    )
    arguments = ["--build-on=kubernetes", "--job-image=builder", "--job-patch=patch.yaml"]
    with control_plane.kubelet(start) as pods:
        report = build(project, *arguments, "--push", f"{registry.host}/app", status=1)
    check_one_failure(report, registry)
    assert len({pod["metadata"]["labels"]["job-name"] for pod in pods}) == 1 and len(pods) == 3
