"""Makes small wheels, Debian packages and RPMs."""

import base64
import csv
import hashlib
import io
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from harness import run


@dataclass
class Wheel:
    name: str
    filename: str
    content: bytes

    def save(self, directory):
        Path(directory).mkdir(parents=True, exist_ok=True)
        path = Path(directory) / self.filename
        path.write_bytes(self.content)
        return path


def record_hash(content):
    encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    return "sha256=" + encoded.decode().rstrip("=")


class Pipe(io.BytesIO):
    """zipfile writes data descriptors to a file that cannot seek."""

    def seek(self, *_):
        raise OSError


def wheel_files(name, version, files=None, requires=(), extras=(), tag="py3-none-any"):
    """The members of a wheel. One in `files` replaces a generated one."""
    stem = name.replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Provides-Extra: {extra}" for extra in extras]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    members = {
        f"{info}/METADATA": "\n".join(metadata) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **({f"{stem}.py": f"version = '{version}'\n"} if files is None else files),
    }
    members = {k: v.encode() if isinstance(v, str) else v for k, v in members.items()}
    record = io.StringIO()
    rows = [(path, record_hash(content), len(content)) for path, content in members.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    members.setdefault(f"{info}/RECORD", record.getvalue().encode())
    return members


def make_wheel(
    name,
    version,
    files=None,
    *,
    executable=(),
    method=zipfile.ZIP_DEFLATED,
    level=6,
    streamed=False,
    zip64=False,
    **metadata,
):
    output = Pipe() if streamed else io.BytesIO()
    limit = zipfile.ZIP64_LIMIT
    zipfile.ZIP64_LIMIT = 20 if zip64 else limit
    try:
        with zipfile.ZipFile(output, "w") as archive:
            for path, content in wheel_files(name, version, files, **metadata).items():
                header = zipfile.ZipInfo(path)
                header.external_attr = (0o100775 if path in executable else 0o100664) << 16
                archive.writestr(header, content, method, level)
    finally:
        zipfile.ZIP64_LIMIT = limit
    tag = metadata.get("tag", "py3-none-any")
    return Wheel(name, f"{name.replace('-', '_')}-{version}-{tag}.whl", output.getvalue())


def fill(tree, files):
    """Each of `files` is text, bytes, or the Path of a directory to copy."""
    for path, content in files.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copytree(content, tree / path)
        else:
            (tree / path).write_bytes(content if isinstance(content, bytes) else content.encode())
            (tree / path).chmod(0o755)


def make_deb(directory, name, version, fields="", scripts=None, files=None):
    """Builds a package in `directory`. `fields` are more lines of its control file."""
    control = Path(directory) / f"{name}_{version}" / "DEBIAN"
    control.mkdir(parents=True)
    control.chmod(0o755)
    (control / "control").write_text(
        f"Package: {name}\nVersion: {version}\nArchitecture: amd64\nMaintainer: none\n"
        f"Description: none\n{fields}".rstrip()
        + "\n"
    )
    for script, text in (scripts or {}).items():
        (control / script).write_text(f"#!/bin/sh\nset -e\n{text}\n")
        (control / script).chmod(0o755)
    fill(control.parent, files or {})
    run("dpkg-deb", "--root-owner-group", "--build", control.parent, f"{control.parent}.deb")
    shutil.rmtree(control.parent)
    return Path(f"{control.parent}.deb")


def make_rpm(directory, name, version, fields="", sections="", files=None, arch="x86_64"):
    """`fields` are more lines of the spec file's head, and `sections` follow its list of files."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        fill(top / "root", files or {})
        (top / "spec").write_text(
            f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: none\nLicense: MIT\n"
            f"AutoReqProv: no\n{fields}\n%description\n%files\n"
            + "".join(f"/{path}\n" for path in files or {})
            + sections
        )
        options = [f"--define=_topdir {top}", "--define=_build_id_links none", f"--target={arch}"]
        run("rpmbuild", "-bb", *options, f"--buildroot={top}/root", top / "spec")
        Path(directory).mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(next(top.glob("RPMS/*/*.rpm")), directory))
