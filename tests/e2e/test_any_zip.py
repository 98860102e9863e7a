"""Whoever made a zip file, and however, its layer unpacks to the same files."""

import hashlib
import io
import random
import shutil
import tarfile
import zipfile
import zlib

import pytest
from harness import SITE_PACKAGES, run
from packages import Wheel, fill, make_wheel, wheel_files

WHEELS = 20
SEVEN_ZIP = shutil.which("7zz") or "7z"
# Around a tar block, the size from which a file is spliced, and the largest stored block.
EDGES = [0, 1, 511, 512, 513, 32767, 32768, 32769, 65535, 65536, 65537]


def content(source):
    """Stretches that make a compressor choose stored, fixed and dynamic blocks."""
    size = source.choice([source.choice(EDGES), int(2 ** source.uniform(12, 20.3))])
    made = bytearray()
    while len(made) < size:
        length = int(2 ** source.uniform(0, 18))
        kind = source.randrange(4)
        if kind == 0:
            made += source.randbytes(length)
        elif kind == 1:
            made += source.randbytes(source.choice([1, 2, 3])) * length
        elif kind == 2:
            words = [source.randbytes(source.randint(1, 9)) for _ in range(60)]
            made += b"".join(source.choices(words, k=length // 5))
        else:
            made += made[-source.choice([258, 32767, 32768]) :]
    return bytes(made[:size])


def tree(source, top):
    parts = ["a", "with space", "naïve", "漢字", "-dash", "x" * 90, "q'\","]
    return {
        "/".join([top, *source.choices(parts, k=source.randrange(3)), f"{n}.bin"]): content(source)
        for n in range(source.randint(1, 6))
    }


def by_zipfile(source, level, name, files, _):
    streamed, zip64 = source.random() < 0.5, source.random() < 0.5
    return make_wheel(name, "1", files, level=level, streamed=streamed, zip64=zip64).content


def by_program(command, name, files, directory):
    fill(directory / name, wheel_files(name, "1", files))
    run("sh", "-ec", command, cwd=directory / name, env={"LC_ALL": "C.UTF-8", "PATH": "/usr/bin"})
    return (directory / "out.zip").rename(directory / f"{name}.zip").read_bytes()


def by_info_zip(source, level, *arguments):
    end = source.choice(["../out.zip .", "-fz ../out.zip .", "- . | cat > ../out.zip"])
    return by_program(f"zip -qr -{level} {source.choice(['', '-D', '-X'])} {end}", *arguments)


def by_7_zip(source, level, *arguments):
    options = source.choice(["", "-mfb=3", "-mfb=32 -mpass=2", "-mcu=on"])
    return by_program(f"{SEVEN_ZIP} a -tzip -mx={level} {options} ../out.zip .", *arguments)


def files_in(image, directory):
    """Each layer must be one gzip member, and have its diff ID."""
    found = {}
    pairs = zip(image.layers, image.config["rootfs"]["diff_ids"], strict=True)
    for layer, diff_id in list(pairs)[1:]:
        member = zlib.decompressobj(wbits=31)
        plain = member.decompress(layer.read_bytes())
        assert member.eof and not member.unused_data
        assert "sha256:" + hashlib.sha256(plain).hexdigest() == diff_id
        with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
            for entry in tar:
                if entry.isfile() and entry.name.endswith(".bin"):
                    found[entry.name.removeprefix(directory)] = tar.extractfile(entry).read()
    return found


@pytest.mark.parametrize("writer", [by_zipfile, by_info_zip, by_7_zip])
def test_a_wheel_from_any_writer_at_any_level_gives_its_files(project, directory, writer):
    expected = {}
    for seed in range(WHEELS):
        source, name = random.Random(f"{writer.__name__} {seed}"), f"demo{seed}"
        files = tree(source, name)
        zipped = writer(source, seed % 10, name, files, directory)
        assert zipfile.ZipFile(io.BytesIO(zipped)).testzip() is None
        Wheel(name, f"{name}-1-py3-none-any.whl", zipped).save(project.directory / "wheels")
        expected |= files
    names = [f"demo{seed}" for seed in range(WHEELS)]
    project.describe(f"pip: {{packages: {names}, find_links: wheels, bytecode: false}}")
    project.build()
    found = files_in(project.image, f"{SITE_PACKAGES}/")
    assert found.keys() == expected.keys()
    assert [path for path in expected if found[path] != expected[path]] == []
