"""Calls a source package's build backend. Runs in the throwaway stage, on the image's Python.

Usage: backend.py inspect|build SUBDIRECTORY OUTPUT [REQUIREMENT]...

The working directory holds the source, and the REQUIREMENTs are installed. OUTPUT/answer gets one
JSON object. For `inspect` it may be {"needs": [...], "compiled": ...}, which asks for another call
with those requirements. Otherwise it is the package's metadata, and for `build` the wheel's path.
"""

import functools
import importlib
import json
import os
import re
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path
from typing import Any

LEGACY = {"requires": ["setuptools>=40.8.0", "wheel"]}
COMPILED = {".c", ".cc", ".cpp", ".cu", ".cxx", ".f", ".f90", ".pyx", ".rs"}
COMPILING = re.compile(r"cffi|cmake|cython|maturin|meson|mypy|nanobind|pybind11|scikit.build", re.I)


def enter_project(subdirectory: str) -> None:
    """An archive holds its files in one directory."""
    children = list(Path().iterdir())
    if (
        len(children) == 1
        and children[0].is_dir()
        and not Path(subdirectory or "setup.py").exists()
    ):
        os.chdir(children[0])
    os.chdir(subdirectory or ".")
    if not Path("pyproject.toml").exists() and not Path("setup.py").exists():
        sys.exit("it has neither a pyproject.toml nor a setup.py")


def read_build_system() -> "dict[str, Any]":
    if not Path("pyproject.toml").exists():
        return LEGACY
    toml = importlib.import_module(
        "tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli"
    )
    return dict(toml.loads(Path("pyproject.toml").read_text("utf-8")).get("build-system", LEGACY))


def load_backend(system: "dict[str, Any]") -> Any:
    sys.path[:1] = [os.path.abspath(path) for path in system.get("backend-path", [])]
    name = system.get("build-backend", "setuptools.build_meta:__legacy__")
    module, _, attributes = name.partition(":")
    return functools.reduce(
        getattr, filter(None, attributes.split(".")), importlib.import_module(module)
    )


def describe(metadata: bytes) -> "dict[str, Any]":
    fields = message_from_bytes(metadata)
    return {
        "name": fields["Name"],
        "version": fields["Version"],
        "dependencies": [" ".join(line.split()) for line in fields.get_all("Requires-Dist", [])],
        "extras": fields.get_all("Provides-Extra", []),
    }


def build(backend: Any, output: Path) -> "dict[str, Any]":
    wheel = output / backend.build_wheel(str(output))
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        return {**describe(archive.read(min(names, key=len))), "wheel": str(wheel)}


def inspect(system: "dict[str, Any]", installed: "list[str]", output: Path) -> "dict[str, Any]":
    needs = list(system.get("requires", []))
    if "build-backend" not in system:
        needs += LEGACY["requires"]
    compiled = any(COMPILING.match(name) for name in needs + installed) or any(
        path.suffix.lower() in COMPILED for path in Path().rglob("*")
    )
    if set(needs) <= set(installed) and (os.environ.get("CUDAIMG_COMPILERS") or not compiled):
        backend = load_backend(system)
        needs += getattr(backend, "get_requires_for_build_wheel", list)()
        if set(needs) <= set(installed):
            if not hasattr(backend, "prepare_metadata_for_build_wheel"):
                return build(backend, output)
            directory = backend.prepare_metadata_for_build_wheel(str(output))
            return describe((output / directory / "METADATA").read_bytes())
    return {"needs": sorted({*needs, *installed}), "compiled": compiled}


def main() -> None:
    action, subdirectory, directory, *installed = sys.argv[1:]
    output = Path(directory)
    enter_project(subdirectory)
    system = read_build_system()
    if action == "build":
        answer = build(load_backend(system), output)
    else:
        answer = {"has_kernels": any(Path().rglob("*.cu")), **inspect(system, installed, output)}
    (output / "answer").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
