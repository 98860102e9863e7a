"""Makes small wheels and Debian packages."""

import base64
import csv
import hashlib
import io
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


def make_deb(directory, name, version, fields="", scripts=None):
    """Builds an empty package in `directory`. `fields` are more lines of its control file."""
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
    run("dpkg-deb", "--root-owner-group", "--build", control.parent, f"{control.parent}.deb")
    return Path(f"{control.parent}.deb")
