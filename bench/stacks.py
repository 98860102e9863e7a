"""What is built: a set of wheels on a base image, described for each builder."""

import json
import os
import shutil
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from urllib.request import urlretrieve

from measure import Word, execute, hash_file
from services import FILES, REGISTRY

BUILD = Path(__file__).resolve().parents[1] / "build"
CUDAIMG = Path(os.environ.get("CUDAIMG", BUILD / "cudaimg"))
BASE = f"{REGISTRY}/base"

REQUIREMENTS = {
    "torch": ["torch"],
    "jax": ["jax[cuda13]"],
    "notebook": [
        *["jupyterlab", "notebook", "ipywidgets", "transformers", "datasets", "scipy", "sympy"],
        *["scikit-learn", "matplotlib", "seaborn", "statsmodels", "plotly", "django", "boto3"],
        *["sphinx", "dask", "twilio", "azure-mgmt-network", "google-api-python-client", "oci"],
    ],
}
#: The package whose pin is changed. It has a step of its own for the other builders.
SMALL = "six"
SMALL_VERSIONS = ["1.17.0", "1.16.0", "1.15.0", "1.14.0", "1.13.0", "1.12.0", "1.11.0"]

# Buildah would not notice a change to a mounted file, so the pins are copied.
INSTALL = """\
COPY {0}.txt /pins.txt
RUN --mount=type=bind,source=uv,target=/uv \\
    {mount} /uv venv --no-cache --allow-existing /opt/venv && \\
    /uv pip install --python /opt/venv --no-cache --find-links {wheels} -r /pins.txt {flags}
"""


def cudaimg(*arguments: Word, cache: Word = "inputs-cache", **env: str) -> int:
    return execute(CUDAIMG, *arguments, env={"CUDAIMG_CACHE_DIR": str(cache), **env})


def read_lock(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())


@cache
def link_to(wheel: Path) -> str:
    return f'<a href="wheels/{wheel.name}#sha256={hash_file(wheel)}"></a>\n'


def make_base() -> None:
    """Debian 12 with Python, as a layout."""
    Path("base.yaml").write_text("base: debian:12\npackages: [python3]\n")
    cudaimg("build", "base.yaml", "-o", "oci:base")


@dataclass
class Stack:
    name: str
    bytecode: bool
    #: Whether cudaimg takes the wheels from the loopback server, as it would from an index.
    served: bool = False

    @property
    def directory(self) -> Path:
        return Path(self.name)

    @property
    def spec(self) -> Path:
        return self.directory / "local.yaml"

    @property
    def flags(self) -> list[str]:
        """For `uv pip install`."""
        return ["--no-index", "--no-deps", "--require-hashes"] + self.bytecode * [
            "--compile-bytecode"
        ]

    def write_spec(self, path: Path, small: str, *options: str) -> None:
        pip = [*REQUIREMENTS[self.name], f"{SMALL}=={small}", *options]
        spec = {
            "base": BASE,
            "cuda": "13.0"
            if self.name != "notebook"
            else {"version": "13.0", "libraries": ["nvrtc"]},
            "pip": {"packages": pip, "bytecode": self.bytecode},
            "files": [{"from": "app", "to": "/app"}],
        }
        path.write_text(json.dumps(spec))
        cudaimg("lock", path)

    def download(self, small: str) -> None:
        remote = self.directory / "remote.yaml"
        self.write_spec(remote, small)
        lock = read_lock(remote.with_suffix(".lock"))
        for pin in lock["wheels"].values():
            wheel = self.directory / "wheels" / unquote(pin["source"].rpartition("/")[2])
            if not wheel.exists() or wheel.stat().st_size != pin["size"]:
                urlretrieve(pin["source"], wheel)

    def prepare(self) -> None:
        for name in ["app", "wheels"]:
            (self.directory / name).mkdir(parents=True, exist_ok=True)
        self.edit_source(0)
        self.download(SMALL_VERSIONS[0])
        self.spec.with_suffix(".lock").unlink(missing_ok=True)
        self.pin_small(SMALL_VERSIONS[0])
        shutil.copy(BUILD / "uv", self.directory)
        # BuildKit would copy a directory of wheels before it mounted it, so it gets a server.
        for name, wheels, mount in [
            ("Containerfile", "/wheels", "--mount=type=bind,source=wheels,target=/wheels"),
            ("Dockerfile", f"http://{FILES}/{self.name}/wheels/", ""),
        ]:
            steps = [
                INSTALL.format(pins, wheels=wheels, mount=mount, flags=" ".join(self.flags))
                for pins in ["large", "small"]
            ]
            (self.directory / name).write_text(
                f"FROM {BASE}\n{''.join(steps)}COPY app /app\nENV PATH=/opt/venv/bin:$PATH\n"
            )

    def edit_source(self, number: int) -> None:
        (self.directory / "app/main.py").write_text(f"print({number})\n")

    def pin_small(self, version: str) -> None:
        """Locks, and writes the same pins for the other builders."""
        # uv would answer from its copy of an earlier page.
        page = self.directory / f"wheels-{version}.html"
        page.write_text("".join(map(link_to, self.wheels())))
        links = f"http://{FILES}/{page}" if self.served else "wheels"
        self.write_spec(self.spec, version, "--no-index", f"--find-links {links}")
        pins = read_lock(self.spec.with_suffix(".lock"))["wheels"]
        for file, small in [("large.txt", False), ("small.txt", True)]:
            (self.directory / file).write_text(
                "".join(
                    f"{name}=={pin['version']} --hash=sha256:{pin['sha256']}\n"
                    for name, pin in pins.items()
                    if (name == SMALL) == small
                )
            )

    def wheels(self) -> list[Path]:
        return sorted((self.directory / "wheels").iterdir())
