"""Makes native libraries, GPU code and installed wheels, and stacks them on an image as layers."""

import functools
import gzip
import hashlib
import io
import json
import struct
import tarfile
import tempfile
from pathlib import Path

from harness import Image, run
from packages import wheel_files

SITE = "usr/local/lib/python3.11/dist-packages"


class Link(str):
    """A symbolic link's target."""


class HardLink(str):
    """The path of an earlier file."""


def fatbin(*targets):
    """A container of empty code. A target is "sm_90a", or "compute_80:8.7" with PTX's version."""
    entries = b""
    for target in targets:
        name, _, version = target.partition(":")
        major, minor = map(int, (version or "1.8").split("."))
        flags = 0x11 | {"a": 1 << 20, "f": 1 << 21}.get(name[-1], 0)
        number = int(name.partition("_")[2].rstrip("af"))
        fields = (1 if version else 2, 0x101, 64, 256, 0, minor, major, number, 0, flags)
        entries += struct.pack("<HHIQQHHIQQ", *fields).ljust(64 + 256, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


@functools.cache
def elf(soname=None, *, needs=(), rpath=None, runpath=None, defines=None, gpu=(), program=False):
    """A library or program from gcc. A need is a soname, or "soname@VERSION"."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        source = "int versioned(void) { return 0; }\n" if defines else ""
        flags = ["-fPIC", "-Wl,--no-as-needed", *([] if program else ["-shared", "-nostdlib"])]
        for need in needs:
            name, _, version = need.partition("@")
            (work / name).write_bytes(elf(name, defines=version or None))
            flags.append(name)
            if version:
                source += "int versioned(void); int use(void) { return versioned(); }\n"
        if gpu:
            numbers = ",".join(map(str, fatbin(*gpu)))
            source += '__attribute__((section(".nv_fatbin"), aligned(8)))\n'
            source += f"const unsigned char code[] = {{{numbers}}};\n"
        if defines:
            (work / "versions").write_text(f"{defines} {{ global: versioned; }};")
            flags.append("-Wl,--version-script=versions")
        flags += [f"-Wl,-soname,{soname}"] if soname else []
        flags += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"] if rpath else []
        flags += [f"-Wl,--enable-new-dtags,-rpath,{runpath}"] if runpath else []
        (work / "in.c").write_text(source + "int main(void) { return 0; }\n")
        run("gcc", "in.c", *flags, "-o", "out", cwd=work)
        return (work / "out").read_bytes()


def libraries(directory, *names, **options):
    return {f"{directory}/{name}": elf(name, **options) for name in names}


def installed(name, version, files=None, **metadata):
    members = wheel_files(name, version, files or {}, **metadata)
    return {f"{SITE}/{path}": content for path, content in members.items()}


def tar_of(files, **options):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", **options) as tar:
        for path, content in files.items():
            header = tarfile.TarInfo(path)
            header.mode = 0o755
            if isinstance(content, Link | HardLink):
                header.type = tarfile.SYMTYPE if isinstance(content, Link) else tarfile.LNKTYPE
                header.linkname = content
                tar.addfile(header)
            else:
                data = content.encode() if isinstance(content, str) else content
                header.size = len(data)
                tar.addfile(header, io.BytesIO(data))
    return output.getvalue()


def stack(base, directory, *layers, env=(), **run_config):
    """The image `base` with more layers, each a tar or a map from paths to contents."""
    image = Image(directory)
    run("cp", "--recursive", "--symbolic-link", base.directory, directory)

    def add(content):
        blob = {"digest": "sha256:" + hashlib.sha256(content).hexdigest(), "size": len(content)}
        if not image.blob(blob).exists():
            image.blob(blob).write_bytes(content)
        return blob

    manifest, config = base.manifest, base.config
    for layer in layers:
        tar = layer if isinstance(layer, bytes) else tar_of(layer)
        kind = {"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip"}
        manifest["layers"].append(kind | add(gzip.compress(tar, 1, mtime=0)))
        config["rootfs"]["diff_ids"].append("sha256:" + hashlib.sha256(tar).hexdigest())
    config["config"]["Env"] += [f"{name}={value}" for name, value in dict(env).items()]
    config["config"] |= run_config
    manifest["config"] |= add(json.dumps(config).encode())
    top = {"mediaType": manifest["mediaType"]} | add(json.dumps(manifest).encode())
    (image.directory / "index.json").unlink()
    (image.directory / "index.json").write_text(
        json.dumps({"schemaVersion": 2, "manifests": [top]})
    )
    return image
