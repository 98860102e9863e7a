import fcntl
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import DATA, Project
from packages import make_wheel
from registries import Registry
from servers import FileServer, PythonIndex, SigningKey
from tiny import make_project


@pytest.fixture
def directory():
    """Unlike tmp_path, one that another user can enter. Its name is awkward on purpose."""
    path = Path(tempfile.mkdtemp(prefix="cudaimg é,"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


def build_once(name, spec):
    """A project from the real archives, which test processes share."""
    project = Project(DATA / name)
    with open(project.directory / "guard", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not project.spec.exists() or project.spec.read_text() != spec:
            project.spec.write_text(spec)
        project.build()
    return project


def rpm_tools():
    return build_once("rpm-tools", "base: debian:12\npackages: [rpm]\n")


@pytest.fixture(scope="session")
def python_base():
    """Debian 12 with its Python, to use as `base:`."""
    return build_once("python-base", "base: debian:12\npackages: [python3]\n").image


@pytest.fixture(scope="session")
def real_project():
    """A small but real CUDA image. Do not change it."""
    return build_once(
        "real", "base: debian:12\ncuda: {version: 13.0, libraries: [cudart]}\npip: [numpy]\n"
    )


@pytest.fixture
def server(directory):
    with FileServer(directory / "served") as running:
        yield running


@pytest.fixture
def key(directory):
    made = SigningKey(directory / "key")
    yield made
    made.close()


@pytest.fixture
def index(server):
    served = PythonIndex(server)
    served.add(make_wheel("pip", "1.0"))
    return served


@pytest.fixture
def project(directory, python_base, index):
    """A project on the Python base, whose wheels come from `index`. `describe` writes its spec."""
    made = Project(directory / "project")
    made.use_index(index.url)
    made.describe = lambda text: made.spec.write_text(f"base: {python_base.reference}\n{text}\n")
    return made


@pytest.fixture
def tiny(directory, server):
    """tiny.py's project, with a cache of its own."""
    return make_project(directory / "project", PythonIndex(server))


@pytest.fixture
def registry(directory):
    with Registry(directory / "registry") as running:
        yield running
