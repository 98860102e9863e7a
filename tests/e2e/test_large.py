"""Honest input of great size stays within the limits."""

import zipfile
import zlib

from harness import SITE_PACKAGES, run
from packages import make_wheel

MEBIBYTE = bytes(1 << 20)


def add_zeros(path, name, mebibytes, crc):
    """Adds a deflated file of zeros, without compressing more than one mebibyte of it."""
    packer = zlib.compressobj(9, wbits=-15)
    packed = (packer.compress(MEBIBYTE) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes
    packed += packer.flush()
    with zipfile.ZipFile(path, "a") as archive:
        header = zipfile.ZipInfo(name)
        header.compress_type, header.CRC = zipfile.ZIP_DEFLATED, crc
        header.file_size, header.compress_size = mebibytes << 20, len(packed)
        header.header_offset = archive.start_dir
        archive.fp.write(header.FileHeader(zip64=True) + packed)
        archive.filelist.append(header)
        archive.start_dir = archive.fp.tell()
        archive.comment = b""  # Makes it write the directory again.


def test_an_image_of_34_gb_with_files_over_8_gib_from_wheels_of_9_mb(project):
    mebibytes, crc = 8200, 0
    for _ in range(mebibytes):
        crc = zlib.crc32(MEBIBYTE, crc)
    for name in "abcd":
        add_zeros(make_wheel(name, "1").save(project.directory / "wheels"), name, mebibytes, crc)
    project.describe("pip: {packages: [a, b, c, d], find_links: wheels}")
    project.use_empty_cache()
    layers = [layer for layer in project.build()["layers"] if layer["name"] in list("abcd")]
    assert len(layers) == 4
    path = f"{SITE_PACKAGES}/{layers[0]['name']}"
    listing = run("tar", "--occurrence", "-tzvf", project.image.blob(layers[0]), path).stdout
    assert int(listing.split()[2]) == mebibytes << 20


def test_a_wheel_of_500_000_files(project):
    files = {f"many/{number // 1000}/{number}.txt": "" for number in range(500_000)}
    make_wheel("many", "1", files).save(project.directory / "wheels")
    project.describe("pip: {packages: many, find_links: wheels}")
    project.use_empty_cache()
    [layer] = [layer for layer in project.build()["layers"] if layer["name"] == "many"]
    assert run("tar", "-tzf", project.image.blob(layer)).stdout.count(".txt\n") == len(files)
    assert project.cudaimg("check", project.image.reference).stdout == "no findings\n"
