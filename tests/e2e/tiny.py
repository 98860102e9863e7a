"""A tiny project whose every input is made here, byte for byte, from nothing of the host's."""

import io
import random
import struct
import tarfile
import zipfile
from unittest import mock

from harness import Project, write_files
from host_image import write_layout
from packages import make_wheel

WRITE, SLEEP, EXIT, MKDIR, SYMLINK, CHOWN = 1, 35, 60, 83, 88, 92
START = 0x400000

SPEC = """base: oci:base
pip: {packages: [demo, large], bytecode: false}
files: [{from: src, to: /app, owner: 5}]
run: [make a directory]
env: {GREETING: hello}
user: 1000
workdir: /work
"""


def program(*calls):
    """A static x86-64 program that makes these system calls. An argument is a number or bytes."""
    headers, data, code = 64 + 56, b"", b""
    for number, *arguments in [*calls, (EXIT, 0)]:
        code += struct.pack("<BI", 0xB8, number)
        for move, argument in zip([0xBF, 0xBE, 0xBA], arguments, strict=False):
            is_text = isinstance(argument, bytes)
            code += struct.pack("<BI", move, START + headers + len(data) if is_text else argument)
            data += argument + b"\0" if is_text else b""
        code += b"\x0f\x05"
    size, entry = headers + len(data) + len(code), START + headers + len(data)
    file = struct.pack(
        "<16sHHIQQQI6H", b"\x7fELF\2\1\1", 2, 62, 1, entry, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    return file + struct.pack("<II6Q", 1, 5, 0, START, START, size, size, 0x1000) + data + code


def make_base(directory):
    """Its Python only tells its version, and its shell does one thing whatever it is asked."""
    files = {
        "bin/sh": program(
            (MKDIR, b"/made", 0o750),
            (SLEEP, struct.pack("<QQ", 0, 20_000_000), 0),
            (CHOWN, b"/made", 7, 8),
            (SYMLINK, b"made", b"/link"),
        ),
        "etc/passwd": b"root:x:0:0::/root:/bin/sh\n",
        "lib64/libc.so.6": b"release version 2.36\n",
        "usr/bin/python3": program((WRITE, 1, b"3.11.2\n", 7)),
    }
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for path, content in files.items():
            header = tarfile.TarInfo(path)
            header.size, header.mode = len(content), 0o755
            tar.addfile(header, io.BytesIO(content))
    write_layout(directory, layer.getvalue())


class StoredBlocks:
    """A deflate stream that does not depend on zlib's version."""

    def compress(self, content):
        pieces = [content[at : at + 60_000] for at in range(0, len(content), 60_000)]
        return b"".join(struct.pack("<BHH", 0, len(p), len(p) ^ 0xFFFF) + p for p in pieces)

    def flush(self):
        return b"\1\0\0\xff\xff"


def make_wheels():
    text = "".join(f"line {number}\n" for number in range(10_000))
    files = {
        "pip": None,
        "demo": {"demo/__init__.py": "value = 1\n", "demo/table.txt": text},
        "large": {"large.bin": random.Random(1).randbytes(4_500_000)},
    }
    with mock.patch.object(zipfile, "_get_compressor", lambda *_: StoredBlocks()):
        return [make_wheel(name, "1", members) for name, members in files.items()]


def make_project(directory, index):
    """`index` must be empty."""
    project = Project(directory, SPEC)
    project.cache = project.use_empty_cache()
    project.use_index(index.url)
    make_base(directory / "base")
    write_files(directory, {"src/main.py": "print('hello')\n", "src/data/é.txt": "text\n" * 1000})
    for wheel in make_wheels():
        index.add(wheel)
    return project
