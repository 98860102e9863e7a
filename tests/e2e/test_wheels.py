"""Installing wheels, on small ones that the tests make and serve on loopback."""

import csv
import hashlib
import random
import signal
import subprocess
import threading
import time
import zipfile
import zlib

import pytest
from harness import SITE_PACKAGES, flip_a_byte, layer_digests, run
from packages import Wheel, make_wheel, record_hash, wheel_files


def payload():
    """Files on both sides of the size from which they are spliced."""
    source = random.Random(1)
    words = [source.randbytes(6) for _ in range(500)]
    return {
        "demo/__init__.py": b"",
        "demo/noise.bin": source.randbytes(700_001),
        "demo/words.bin": b"".join(source.choices(words, k=400_000)),
        "demo/zeros.bin": bytes(3_000_000),
        'demo/a, "quoted" näme.txt': b"small",
        "demo/" + "long/" * 30 + "path.txt": b"deep",
    }


def installed_hashes(project):
    lines = project.shell(
        f"cd /{SITE_PACKAGES}; find demo -type f ! -name '*.pyc' -exec sha256sum {{}} +"
    )
    return {line[66:]: line[:64] for line in lines.splitlines()}


def check_payload(project):
    project.describe("pip: [demo]")
    project.build()
    expected = {path: hashlib.sha256(content).hexdigest() for path, content in payload().items()}
    assert installed_hashes(project) == expected
    config = project.image.config
    for layer, diff_id in list(
        zip(project.image.layers, config["rootfs"]["diff_ids"], strict=True)
    )[1:]:
        member = zlib.decompressobj(wbits=31)
        assert (
            "sha256:" + hashlib.sha256(member.decompress(layer.read_bytes())).hexdigest() == diff_id
        )
        assert member.eof and not member.unused_data


@pytest.mark.parametrize(
    "options",
    [
        {"level": 0},
        {"level": 9},
        {"method": zipfile.ZIP_STORED},
        {"streamed": True},
        {"zip64": True},
        {"streamed": True, "zip64": True},
    ],
    ids=str,
)
def test_every_kind_of_zip_gives_the_same_files_in_one_gzip_member(project, index, options):
    index.add(make_wheel("demo", "1", payload(), **options))
    check_payload(project)


def test_a_wheel_from_info_zip_gives_the_same_files(project, index, directory):
    for path, content in wheel_files("demo", "1", payload()).items():
        (directory / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / "tree" / path).write_bytes(content)
    run("zip", "-qr", "-fz", "../demo.zip", ".", cwd=directory / "tree")
    index.add(Wheel("demo", "demo-1-py3-none-any.whl", (directory / "demo.zip").read_bytes()))
    check_payload(project)


def test_a_large_file_keeps_its_compressed_bytes(project, index):
    wheel = make_wheel("demo", "1", {"words.bin": payload()["demo/words.bin"]}, level=1)
    index.add(wheel)
    project.describe("pip: [demo]")
    project.build()
    sample = wheel.content[10_000:110_000]
    assert any(sample in layer.read_bytes() for layer in project.image.layers[1:])


def test_a_wheel_is_laid_out_as_the_specification_says(project, index):
    files = {
        "demo/__init__.py": "class App:\n    def main(): print('launched'); return 7\n",
        "demo/tool": "#!/bin/sh\necho tool\n",
        "demo-1.data/scripts/script": "#!python -u\r\nimport sys; print(sys.prefix)\n",
        "demo-1.data/scripts/plain": "#!/bin/sh\necho plain\n",
        "demo-1.data/purelib/pure.py": "",
        "demo-1.data/platlib/plat.py": "",
        "demo-1.data/headers/demo.h": "header\n",
        "demo-1.data/data/share/demo.txt": "shared\n",
        "demo-1.data/data/lib/python3.11/site-packages/by_data.py": "",
        "demo-1.dist-info/entry_points.txt": "[console_scripts]\nLaunch-It = demo:App.main [x]\n",
        "demo-1.dist-info/RECORD": "demo/tool,sha256=wrong,1\n",
    }
    index.add(make_wheel("demo", "1", files, executable=["demo/tool"]))
    project.describe("pip: [demo]")
    project.build()
    output = project.shell(
        f"""Launch-It || echo $?; script; plain; /{SITE_PACKAGES}/demo/tool
        python -c 'import pure, plat, by_data'
        cat /opt/venv/include/site/python3.11/demo/demo.h /opt/venv/share/demo.txt"""
    )
    assert output.split() == ["launched", "7", "/opt/venv", "plain", "tool", "header", "shared"]

    site = "/opt/venv/lib/python3.11/site-packages"
    rows = list(csv.reader(project.shell(f"cat {site}/demo-1.dist-info/RECORD").splitlines()))
    assert len(rows) == len(files) + 4  # METADATA, WHEEL, INSTALLER and the launcher
    assert ["demo-1.dist-info/RECORD", "", ""] in rows
    hashed = [row for row in rows if row[1]]
    contents = project.shell(
        "".join(f"od -An -v -tx1 {site}/{row[0]}; echo /;" for row in hashed)
    ).split("/")
    for (path, digest, size), content in zip(hashed, map(bytes.fromhex, contents), strict=False):
        assert (digest, int(size)) == (record_hash(content), len(content)), path


def test_python_uses_the_bytecode_until_the_source_changes(project, index):
    index.add(make_wheel("demo", "1", {"demo.py": "print('old')\n", "broken.py": "print 'x'\n"}))
    project.describe("pip: [demo]")
    project.build()
    output = project.shell(
        f"""python -v -c 'import demo' 2>&1 | grep 'code object from.*demo'
        echo 'print("new")' > /{SITE_PACKAGES}/demo.py; python -c 'import demo'"""
    )
    assert output.endswith("__pycache__/demo.cpython-311.pyc'\nnew\n")

    project.describe("pip: {packages: [demo], bytecode: false}")
    project.build()
    assert not [path for path in project.image.entries(slice(1, None)) if path.endswith(".pyc")]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"../../escape.py": ""}, "leads out of its archive"),
        ({"/etc/passwd": ""}, "leads out of its archive"),
        ({"demo/.wh.other": ""}, "such a name deletes files"),
        ({"a": "", "a/b": ""}, "both a file and a directory"),
        ({"a.py": "1", "demo-1.data/purelib/a.py": "2"}, "twice, with different content"),
        ({"demo-1.data/elsewhere/a": ""}, "no directory that the wheel format defines"),
        ({"demo-1.dist-info/WHEEL": "Wheel-Version: 2.0\n"}, "Wheel-Version is `2.0`"),
        ({"demo-1.dist-info/entry_points.txt": "[gui_scripts]\n../x = a:b"}, "is not valid"),
    ],
)
def test_a_bad_wheel_is_refused_by_name(project, index, files, reason):
    index.add(make_wheel("demo", "1", files))
    project.describe("pip: [demo]")
    error = project.build_error(1)
    assert "cannot install `demo` 1" in error and reason in error
    assert not project.image.directory.exists()


def test_damaged_content_is_caught_by_its_crc(project, index):
    wheel = make_wheel("demo", "1", {"noise.bin": b"mark" + payload()["demo/noise.bin"]})
    index.add(Wheel("demo", wheel.filename, wheel.content.replace(b"mark", b"dirt")))
    project.describe("pip: [demo]")
    error = project.build_error(1)
    assert "`noise.bin`" in error and "does not match its CRC" in error


def test_different_content_at_one_path_is_reported_on_every_build(project, index):
    for name in ["one", "two"]:
        index.add(make_wheel(name, "1", {"same.py": "", "clash.py": f"# {name}"}))
    project.describe("pip: [one, two]")
    for _ in range(2):
        [finding] = project.build()["findings"]
        assert finding["id"] == "file-collision"
        assert "`one`" in finding["message"] and finding["message"].endswith("/clash.py")


def test_a_rebuild_moves_only_what_changed(project, index, server):
    noise = {"big.py": "", "big.bin": random.Random(2).randbytes(5_000_000)}
    for wheel in [make_wheel("big", "1", noise), make_wheel("demo", "1"), make_wheel("demo", "2")]:
        index.add(wheel)
    project.describe("pip: [big, demo==1]")
    first = project.build()

    server.requests.clear()
    project.describe("pip: [big, demo==1]\nenv: {A: b}")
    second = project.build("--locked")
    assert layer_digests(second) == layer_digests(first) and second["digest"] != first["digest"]
    assert server.requests == []

    project.describe("pip: [big, demo==2]")
    moved = layer_digests(project.build()).items() - layer_digests(first).items()
    assert {name for name, _ in moved} == {"demo", "pins"}


def test_a_large_wheel_without_python_gets_no_empty_layer(project, index):
    index.add(make_wheel("big", "1", {"big.bin": random.Random(2).randbytes(5_000_000)}))
    project.describe("pip: [big]")
    assert [name for name in layer_digests(project.build()) if "big" in name] == ["big"]


def test_offline_builds_from_the_cache_and_names_what_is_missing(project, index, server):
    index.add(make_wheel("demo", "1"))
    project.use_empty_cache()
    project.describe("pip: [demo]")
    project.resolve()
    assert "is not in the cache" in project.build_error(1, "--offline")
    assert project.build()["downloaded_bytes"] > 0

    server.requests.clear()
    project.describe("pip: {packages: [demo], bytecode: false}")
    assert project.build("--offline", "--locked")["downloaded_bytes"] == 0
    assert server.requests == []


def test_damage_to_the_output_or_the_cache_is_mended(project, index):
    index.add(make_wheel("demo", "1", payload()))
    project.use_empty_cache()
    project.describe("pip: [demo]")
    first = project.build()
    layer = max(project.image.layers[1:], key=lambda path: path.stat().st_size)
    flip_a_byte(layer)  # A hard link to the cache's copy.
    assert project.build()["digest"] == first["digest"]
    assert hashlib.sha256(layer.read_bytes()).hexdigest() == layer.name


def cut_short(request):
    request.send_response(200)
    request.send_header("Content-Length", "999")
    request.end_headers()
    request.wfile.write(b"PK")


def test_passing_download_faults_are_retried(project, index, server):
    project.describe("python: 3")
    project.resolve()
    project.use_empty_cache()
    server.faults = [lambda request: request.send_error(503), cut_short]
    project.build()
    assert server.faults == []


def test_wrong_bytes_are_refused_and_another_mirror_is_used(project, index, server):
    wheel = make_wheel("demo", "1")
    served = index.add(wheel)
    project.describe("pip: [demo]")
    project.resolve()
    project.use_empty_cache()
    flip_a_byte(served)
    error = project.build_error(1)
    assert "cannot fetch `demo` 1" in error and "is not the expected file" in error

    mirror = type(index)(server, "mirror")
    mirror.add(wheel)
    project.use_index(mirror.url)
    project.build("--locked")
    assert project.shell("python -c 'import demo; print(demo.version)'") == "1\n"


def test_an_interrupted_build_leaves_nothing_half_made(project, index, server):
    project.describe("python: 3")
    project.resolve()
    cache = project.use_empty_cache()
    waiting = threading.Event()
    server.faults = [lambda _: (waiting.set(), time.sleep(20))]
    command = [*project.launcher, "build", project.spec]
    options = {"cwd": project.directory, "env": project.env, "stderr": subprocess.PIPE}
    # `timeout` passes a signal on twice: to its child, and to the child's group.
    with subprocess.Popen(["timeout", "600", *command], text=True, **options) as build:
        assert waiting.wait(300)
        build.send_signal(signal.SIGTERM)
        assert build.stderr.read().endswith("interrupted\n")
    assert build.returncode == 128 + signal.SIGTERM
    assert not list(cache.glob("v1/*/.tmp-*")) and not project.image.directory.exists()


def test_an_error_finding_stops_the_build_unless_it_is_allowed(project, index, registry):
    index.add(make_wheel("one", "1", {"clash": ""}))
    index.add(make_wheel("two", "1", {"clash/file": "", "two.bin": random.randbytes(5_000_000)}))
    project.describe("pip: [one, two]")
    error = project.build_error(3, "-o", project.image.reference, "--push", f"{registry.host}/app")
    assert "clash is a file in `one` and a directory in `two` [file-collision]" in error
    assert not project.image.directory.exists() and registry.digest_of("app", "latest") is None

    project.describe("pip: [one, two]\nverify: {allow: [file-colision]}")
    assert "did you mean `file-collision`" in project.build_error(2)
    project.describe("pip: [one, two]\nverify: {allow: [file-collision]}")
    assert project.build()["findings"] == []
    assert project.cudaimg("check", project.image.reference).stdout == "no findings\n"
