"""Compiles Python sources to checked hash-based bytecode. Runs on the image's own Python.

Standard input holds a file name and then its source, for each file. Standard output gets each
file's bytecode, which is empty if the source does not compile. Every item follows its length in
four little-endian bytes.
"""

import gc
import marshal
import sys
from importlib.util import MAGIC_NUMBER, source_hash

CHECKED_HASH = (3).to_bytes(4, "little")


def read_item() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "little"))


def to_bytecode(name: str, source: bytes) -> bytes:
    try:
        code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))
    except (SyntaxError, ValueError, RecursionError):
        return b""
    return MAGIC_NUMBER + CHECKED_HASH + source_hash(source) + code


def main() -> None:
    gc.disable()
    for name in iter(read_item, b""):
        bytecode = to_bytecode(name.decode(errors="surrogateescape"), read_item())
        sys.stdout.buffer.write(len(bytecode).to_bytes(4, "little") + bytecode)


main()
