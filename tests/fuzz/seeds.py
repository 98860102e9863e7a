"""Writes the first inputs of a fuzz target: seeds.py TARGET DIRECTORY"""

import io
import itertools
import random
import sys
import zipfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "e2e"))
import native  # noqa: E402
from packages import wheel_files  # noqa: E402


class Pipe(io.BytesIO):
    """Makes zipfile put each CRC after its data."""

    def seek(self, *_):
        raise OSError


def zips():
    words = random.Random(0).choices(["grid ", "block\n", "warp" * 60, "\0" * 900], k=150)
    files = {
        "demo/spliced.bin": "".join(words),
        "demo-1.0.data/scripts/tool": "#!python\npass\n",
        "demo-1.0.data/data/lib64/python3.12/x": "",
        "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\nrun = demo.cli:main [extra]\n",
    }
    members = files | wheel_files("demo", "1.0", files)
    for output, level, zip64 in itertools.product([io.BytesIO, Pipe], [1, 9], [False, True]):
        zipfile.ZIP64_LIMIT = 0 if zip64 else 1 << 31
        stream = output()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, content in members.items():
                # What is stored can be changed, since the fuzzer learns CRCs from comparisons.
                method = zipfile.ZIP_DEFLATED if len(content) > 999 else zipfile.ZIP_STORED
                archive.writestr(name, content, method, level)
        yield stream.getvalue()


GPU = ("sm_80", "sm_90a", "sm_100f", "compute_120:8.7")
DIGEST = "sha256:" + "0123456789abcdef" * 4
SEEDS = {
    "zip": zips,
    "elf": lambda: [
        native.elf("liba.so.1", needs=("libb.so@B_1",), runpath="$ORIGIN", gpu=GPU),
        native.elf("libb.so", defines="B_1", rpath="/lib"),
        native.elf(program=True),
    ],
    "fatbin": lambda: [native.fatbin(*GPU), bytes(24) + native.fatbin("sm_75") * 2],
    "reference": lambda: [
        b"debian:12",
        f"docker://Example.org:5000/a_b/c-d.e:v1@{DIGEST}".encode(),
        b"[::1]:5000/name",
        b"oci:some/directory:tag",
        b"oci-archive:file.tar",
        b"docker-archive:file.tar:name:tag",
        b"squashfs:file",
    ],
    "challenge": lambda: [
        b'Bearer realm="https://example.org/token",service=x,scope="repository:a:pull,push"',
        rb'Basic realm="a \"b\"", Negotiate YWJj==, bearer realm = "c"',
    ],
    "lock": lambda: [path.read_bytes() for path in TESTS.rglob("*.lock")],
}

target, directory = sys.argv[1], Path(sys.argv[2])
directory.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[target]()):
    (directory / f"seed-{number}").write_bytes(seed)
