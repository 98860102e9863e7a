"""Runs the cudaimg under test, and reads the images that it writes."""

import contextlib
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CUDAIMG", REPOSITORY / "build/cudaimg"))
# Kept between runs: what comes from the real archives, and the images built from it.
DATA = Path(os.environ.get("CUDAIMG_TEST_DATA", REPOSITORY / "build/test-data"))
SITE_PACKAGES = "opt/venv/lib/python/site-packages"
NOBODY = 65534


def run(*command, status=0, **options):
    """Runs a program. Unless `status` is None, it must exit with that status."""
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, errors="replace", **options
    )
    assert status in (None, result.returncode), (result.returncode, result.stdout, result.stderr)
    return result


class Project:
    """A directory with a spec in it, and the environment in which cudaimg runs there."""

    def __init__(self, directory, spec=None, cache=DATA / "cache"):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.spec = self.directory / "app.yaml"
        self.lock = self.directory / "app.lock"
        self.image = Image(self.directory / "app.oci")
        self.launcher = [BINARY]
        self.options = {}
        self.env = {**os.environ, "CUDAIMG_CACHE_DIR": str(cache)}
        self.env |= {
            f"CUDAIMG_{name}_SNAPSHOTS": "file:///nonexistent" for name in ["DEBIAN", "UBUNTU"]
        }
        if spec is not None:
            self.spec.write_text(spec)

    def use_empty_cache(self, name="cache"):
        self.env["CUDAIMG_CACHE_DIR"] = str(self.directory / name)
        return self.directory / name

    def use_index(self, url):
        """Makes `url` the only place that has Python packages."""
        self.env = {k: v for k, v in self.env.items() if not k.startswith(("PIP_", "UV_"))}
        self.env |= {
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_INDEX_URL": url,
            "UV_CACHE_DIR": str(self.directory / "uv-cache"),
        }

    def become_ordinary_user(self):
        """From here on, cudaimg runs without privileges and with a cache of its own."""
        self.use_empty_cache("user-cache")
        if os.geteuid() != 0:
            return
        shutil.copy(BINARY, self.directory)
        self.launcher = [self.directory / BINARY.name]
        self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.env |= {"HOME": str(self.directory), "PATH": "/usr/bin:/bin"}
        run("chown", "-R", f"{NOBODY}:{NOBODY}", self.directory)

    def confine(self, setting):
        """From here on, cudaimg runs in one of confined.py's settings."""
        if setting == "docker":
            kept = "+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
            kept += "+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap"
            self.launcher = ["setpriv", f"--bounding-set=-all,{kept}", *self.launcher]
        script = Path(__file__).with_name("confined.py").read_text()
        self.launcher = ["/usr/bin/python3", "-ISc", script, setting, *self.launcher]

    def cudaimg(self, *arguments, status=0, **options):
        options = {"cwd": self.directory, "env": self.env, **self.options, **options}
        return run(*self.launcher, *arguments, status=status, **options)

    def build(self, *arguments):
        result = self.cudaimg("build", self.spec.name, "--json", "--verify=off", *arguments)
        return json.loads(result.stdout)

    def build_error(self, status, *arguments):
        return self.cudaimg("build", self.spec.name, *arguments, status=status).stderr

    def resolve(self, *arguments):
        return json.loads(self.cudaimg("lock", self.spec.name, "--json", *arguments).stdout)

    def shell(self, script, *arguments, **options):
        """What a shell script prints in the image."""
        command = ["run", *arguments, self.image.reference, "--", "sh", "-ec", script]
        return self.cudaimg(*command, **options).stdout


class Image:
    def __init__(self, directory):
        self.directory = Path(directory)
        self.reference = f"oci:{self.directory}"

    def blob(self, descriptor):
        return self.directory / "blobs/sha256" / descriptor["digest"].removeprefix("sha256:")

    @property
    def index(self):
        return json.loads((self.directory / "index.json").read_text())

    @property
    def manifest(self):
        return json.loads(self.blob(self.index["manifests"][-1]).read_text())

    @property
    def config(self):
        return json.loads(self.blob(self.manifest["config"]).read_text())

    @property
    def layers(self):
        return [self.blob(layer) for layer in self.manifest["layers"]]

    def entries(self, layers=slice(None)):
        """Each path's topmost tar header."""
        found = {}
        for layer in self.layers[layers]:
            with tarfile.open(layer, "r|gz") as tar:
                found |= {member.name: member for member in tar}
        return found

    def copy_to(self, directory):
        return Image(shutil.copytree(self.directory, directory))


@contextlib.contextmanager
def podman(scratch):
    """Yields a function that runs podman with storage of its own."""
    with tempfile.TemporaryDirectory() as state:  # podman wants a short path.
        command = ["podman", "--root", f"{state}/root", "--runroot", f"{state}/run"]
        command += ["--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none"]

        def call(verb, *arguments, **options):
            limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
            flags = ["--rm", "--network=none", *limits] if verb == "run" else []
            return run(*command, verb, *flags, *arguments, cwd=scratch, **options).stdout

        try:
            yield call
        finally:
            call("rmi", "--all", "--force", status=None)
            run("umount", f"{state}/root/overlay", status=None)


def skopeo_copy(source, destination, *options):
    insecure = ["--src-tls-verify=false", "--dest-tls-verify=false"]
    run("skopeo", "--insecure-policy", "copy", *insecure, *options, source, destination)


def copy_of(spec, directory):
    """An example as a project, with its files if it has a directory of its own."""
    spec = REPOSITORY / spec
    if spec.parent.name == spec.stem:
        shutil.copytree(spec.parent, directory, dirs_exist_ok=True)
    return Project(directory, spec.read_text())


def machine_code_in(project, path):
    """The GPU architectures that ptxas notes in a binary's uncompressed machine code."""
    notes = project.shell(f"grep -aoh -e '-arch sm_[0-9]*' {path}")
    return {int(note.rpartition("_")[2]) for note in notes.splitlines()}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def layer_digests(report):
    return {layer["name"]: layer["digest"] for layer in report["layers"]}


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x55
    path.chmod(0o644)
    path.write_bytes(content)


def processes_in(directory):
    """The command lines of the processes whose root or working directory is in `directory`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if any(
                (process / name).readlink().is_relative_to(directory) for name in ["root", "cwd"]
            ):
                found.append((process / "cmdline").read_text())
    return found
