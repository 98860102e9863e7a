"""Writes wheels of any size at the speed of the disk, by repeating one compressed sample."""

import base64
import hashlib
import struct
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

OVERFLOWED = 0xFFFFFFFF


@dataclass(frozen=True)
class Content:
    """`count` copies of a sample."""

    piece: bytes
    count: int
    size: int
    crc: int
    hash: str


@cache
def repeated(sample: bytes, count: int = 1) -> Content:
    deflater = zlib.compressobj(wbits=-15)
    piece = deflater.compress(sample) + deflater.flush(zlib.Z_FULL_FLUSH)
    crc, sha256 = 0, hashlib.sha256()
    for _ in range(count):
        crc = zlib.crc32(sample, crc)
        sha256.update(sample)
    digest = base64.urlsafe_b64encode(sha256.digest()).decode().rstrip("=")
    return Content(piece, count, len(sample) * count, crc, f"sha256={digest}")


def write_wheel(directory: Path, name: str, files: dict[str, Content]) -> None:
    """zipfile cannot take bytes that are compressed already."""
    info = f"{name}-1.0.dist-info"
    files = files | {
        f"{info}/METADATA": repeated(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n".encode()
        ),
        f"{info}/WHEEL": repeated(
            b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        ),
    }
    record = "".join(f"{path},{each.hash},{each.size}\n" for path, each in files.items())
    files[f"{info}/RECORD"] = repeated(f"{record}{info}/RECORD,,\n".encode())
    listing = bytearray()
    with open(directory / f"{name}-1.0-py3-none-any.whl", "wb") as out:
        for path, content in files.items():
            sizes = content.size, len(content.piece) * content.count + 2
            fields = struct.pack(
                "<5H3IH", 45, 0, 8, 0, 33, content.crc, OVERFLOWED, OVERFLOWED, len(path)
            )
            listing += b"PK\1\2\x2d\3" + fields + struct.pack("<4H2I", 28, 0, 0, 0, 0, OVERFLOWED)
            listing += path.encode() + struct.pack("<2H3Q", 1, 24, *sizes, out.tell())
            out.write(b"PK\3\4" + fields + struct.pack("<H", 20) + path.encode())
            out.write(struct.pack("<2H2Q", 1, 16, *sizes))
            out.writelines([content.piece] * content.count + [b"\3\0"])
        start, count = out.tell(), len(files)
        out.write(listing + b"PK\6\6")
        out.write(struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, count, count, len(listing), start))
        out.write(b"PK\6\7" + struct.pack("<IQI", 0, start + len(listing), 1))
        out.write(
            b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 0xFFFF, 0xFFFF, OVERFLOWED, OVERFLOWED, 0)
        )
