"""Runs the scripts of examples/ci as a runner would, against a real registry and a fake driver."""

import hashlib
import shutil
import sys
import tarfile

import pytest
from fake_gpu import write_script
from harness import BINARY, REPOSITORY, run
from registries import PASSWORD, USER, Registry
from ruamel.yaml import YAML

pytest_plugins = ["fake_gpu"]

EXAMPLES = REPOSITORY / "examples/ci"
ACTION = EXAMPLES / "github/actions/cudaimg"


@pytest.fixture
def release(server, directory):
    """The URL and hash of a tarball like a release, which starts the cudaimg under test."""
    write_script(directory / "release/bin/cudaimg", f'exec "{BINARY}" "$@"')
    with tarfile.open(server.root / "release.tar.gz", "w:gz") as tar:
        tar.add(directory / "release", "cudaimg")
    content = (server.root / "release.tar.gz").read_bytes()
    return f"{server.url}/release.tar.gz", hashlib.sha256(content).hexdigest()


@pytest.fixture
def secure(directory):
    with Registry(directory / "registry", secure=True) as running:
        yield running


def runner_environment(project, registry, gpu=False):
    env = project.env | {"PATH": "/usr/bin:/bin", "SSL_CERT_FILE": str(registry.certificate)}
    return env if gpu else env | {"LD_LIBRARY_PATH": ""}


def digest_of(name):
    options = ["--tls-verify=false", f"--creds={USER}:{PASSWORD}", "--format={{.Digest}}"]
    return run("skopeo", "inspect", *options, f"docker://{name}", status=None).stdout.strip()


def test_the_action_builds_verifies_and_tags(fake, secure, release, tmp_path):
    metadata = YAML(typ="safe").load(ACTION / "action.yml")
    step = metadata["runs"]["steps"][-1]

    def action(status=0, gpu=False, **given):
        inputs = {name: item.get("default") for name, item in metadata["inputs"].items()}
        inputs |= {"release": release[0], "release-sha256": release[1]}
        inputs |= {"username": USER, "password": PASSWORD} | given
        env = {name: inputs[text.split()[1].split(".")[1]] for name, text in step["env"].items()}
        env |= runner_environment(fake, secure, gpu) | {
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_ACTION_PATH": str(ACTION),
            "GITHUB_PATH": str(tmp_path / "path"),
            "GITHUB_OUTPUT": str(tmp_path / "output"),
        }
        (tmp_path / "output").write_text("")
        run("bash", "-c", step["run"], env=env, cwd=fake.directory, status=status)
        return dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())

    name = f"{secure.host}/Team/App"
    built = action(spec="app.yaml", image=f"{name}:Candidate", arguments="--jobs=2\n\n--quiet\n")
    assert built["image"] == f"{name.lower()}@{digest_of(name.lower() + ':Candidate')}"
    action(5, command="verify", image=built["image"])
    action(gpu=True, command="verify", image=built["image"])
    assert action(command="tag", image=built["image"], tags=f"{name}:1\n{name}:latest") == built
    assert digest_of(f"{name.lower()}:1") == digest_of(f"{name.lower()}:latest") == built["digest"]

    action(2, spec="app.yaml", image=name, **{"release-sha256": "0" * 64})
    action(2, spec="$(touch ran)", image=name)
    assert not (fake.directory / "ran").exists()


def test_the_gitlab_pipeline_builds_verifies_and_tags(fake, secure, release):
    jobs = YAML(typ="safe").load(EXAMPLES / "gitlab-ci.yml")
    shutil.copy(fake.spec, fake.directory / "cudaimg.yaml")
    shutil.copy(fake.lock, fake.directory / "cudaimg.lock")
    env = runner_environment(fake, secure) | {
        "CI_REGISTRY": secure.host,
        "CI_REGISTRY_USER": USER,
        "CI_REGISTRY_PASSWORD": PASSWORD,
        "CI_REGISTRY_IMAGE": f"{secure.host}/app",
        "CI_COMMIT_SHA": "abc",
        "CUDAIMG_RELEASE": release[0],
        "CUDAIMG_RELEASE_SHA256": release[1],
        "TMPDIR": str(fake.directory),
    }
    env |= {name: env[text[1:]] for name, text in jobs[".cudaimg"]["variables"].items()}

    def job(name):
        script = "\n".join(jobs[".cudaimg"]["before_script"] + jobs[name]["script"])
        run("bash", "-ec", script, env=env, cwd=fake.directory)

    job("build")
    env.update([(fake.directory / "built.env").read_text().strip().split("=")])
    fake.env = env | {"LD_LIBRARY_PATH": fake.env["LD_LIBRARY_PATH"]}
    image = env[jobs["verify"]["image"]["name"][1:]]
    assert "machine code" in fake.cudaimg("run", image, "--", *jobs["verify"]["script"]).stdout
    job("tag")
    assert image.endswith("@" + digest_of(f"{secure.host}/app:latest"))


@pytest.mark.parametrize(
    ("schema", "file"),
    [
        ("github-actions", "github/actions/cudaimg/action.yml"),
        ("github-workflows", "github/workflows/image.yml"),
        ("gitlab-ci", "gitlab-ci.yml"),
    ],
)
def test_the_files_fit_their_systems_schemas(schema, file):
    run(sys.executable, "-m", "check_jsonschema", f"--builtin-schema={schema}", EXAMPLES / file)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_workflow_and_its_action(tmp_path):
    shutil.copytree(EXAMPLES / "github", tmp_path / ".github")
    run("git", "init", tmp_path)
    run("actionlint", cwd=tmp_path)
