"""Makes small source packages, which a small backend builds."""

import io
import json
import tarfile

from harness import run, write_files
from packages import Wheel, make_wheel

# Like setuptools, it runs the package's setup.py, so only that can tell the metadata.
BACKEND = """
import pathlib, runpy, zipfile

def get_requires_for_build_wheel(config_settings=None):
    late = pathlib.Path("late-requirements")
    return late.read_text().split() if late.exists() else []

def build_wheel(directory, config_settings=None, metadata_directory=None):
    package = runpy.run_path("setup.py")
    stem = f"{package['name']}-{package['version']}"
    lines = ["Metadata-Version: 2.1", f"Name: {package['name']}", f"Version: {package['version']}"]
    lines += ["Provides-Extra: more", *(f"Requires-Dist: {line}" for line in package["requires"])]
    with zipfile.ZipFile(f"{directory}/{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\\n".join(lines))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr(f"{package['name']}.py", f"value = {package['value']!r}")
    return f"{stem}-py3-none-any.whl"
"""


def backend_wheel(version="1"):
    return make_wheel("backend", version, {"backend.py": BACKEND})


def source_files(name, version="1", requires=(), code="", **more):
    """The built module's `value` is the version, unless `code` sets another."""
    setup = f"name, version, requires = {json.dumps([name, version, requires])}\n"
    return {
        "pyproject.toml": '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n',
        "setup.py": f"{setup}value = version\n{code}\n",
        **more,
    }


def make_sdist(name, version, **options):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as tar:
        for path, text in source_files(name, version, **options).items():
            header = tarfile.TarInfo(f"{name}-{version}/{path}")
            header.size = len(text.encode())
            tar.addfile(header, io.BytesIO(text.encode()))
    return Wheel(name, f"{name}-{version}.tar.gz", output.getvalue())


class GitRepository:
    """A repository that a FileServer serves."""

    def __init__(self, server, name):
        self.directory = server.root / name
        self.url = f"{server.url}/{name}/.git"
        self.directory.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return run("git", *identity, *arguments, cwd=self.directory).stdout.strip()

    def commit(self, files, tag=None):
        write_files(self.directory, files)
        self.git("add", ".")
        self.git("commit", "--message=change")
        if tag:
            self.git("tag", tag)
        self.git("update-server-info")
        return self.git("rev-parse", "HEAD")
