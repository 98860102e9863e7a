"""Nothing is lost or half made when a build is killed, or its disk, cache or downloads fail."""

import hashlib
import json
import os
import shutil
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import (
    assert_nothing_is_partial,
    assert_nothing_runs,
    litter,
    start_build,
    sweep,
    wait_until,
)
from harness import flip_a_byte, processes_in, run

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")


@pytest.fixture
def digest(tiny):
    """The right one. The project is then locked, with an empty cache and no output."""
    found = tiny.build()["digest"]
    shutil.rmtree(tiny.cache)
    shutil.rmtree(tiny.image.directory)
    return found


def cache_json(project, *arguments):
    return json.loads(project.cudaimg("cache", *arguments, "--json").stdout)


@pytest.mark.parametrize(("number", "count"), [(signal.SIGKILL, 12), (signal.SIGINT, 4)])
def test_a_build_can_be_stopped_at_any_moment(tiny, number, count):
    sweep(tiny, number, count)


@pytest.mark.parametrize("setting", [None, pytest.param("docker", marks=as_root)])
def test_a_killed_build_leaves_no_daemon_and_no_secret(project, setting):
    word = str(uuid.uuid4().int % 10**9)
    step = f"grep -q hush /run/secrets/token; (setsid sleep {word} &); sleep 1{word}"
    project.describe(f"run: [{{command: '{step}', secrets: [token]}}]")
    project.env["TOKEN"] = f"hush-{uuid.uuid4()}"
    cache = project.use_empty_cache()
    if setting:
        project.confine(setting)

    def sleepers():
        return [line for line in processes_in("/") if line.startswith("sleep") and word in line]

    with start_build(project) as build:
        wait_until(lambda: len(sleepers()) == 2)
        os.killpg(build.pid, signal.SIGKILL)
    wait_until(lambda: sleepers() == [])
    assert run("grep", "-rlF", "-Dskip", project.env["TOKEN"], cache, status=None).stdout == ""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_resolver_ends_with_the_build(tiny, server, number):
    release = threading.Event()
    server.before_answer = lambda: release.wait(300)
    with start_build(tiny) as build:
        wait_until(lambda: server.requests)
        build.send_signal(number)
        assert_nothing_runs(tiny)
    release.set()
    assert not tiny.lock.exists()


@as_root
def test_a_full_disk_is_named_and_leaves_nothing_partial(tiny, digest, directory):
    disk = directory / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "none", disk)
    try:
        tiny.cache = tiny.use_empty_cache(disk / "cache")
        output = f"oci-archive:{disk}/app.tar"
        failures = 0
        for size in ["4k", "16k", "64k", "1m", "4500k", "7m", "9500k", "12m", "16m"]:
            run("mount", "-o", f"remount,size={size}", disk)
            result = tiny.cudaimg("build", "app.yaml", "-o", output, status=None)
            if result.returncode != 0:
                failures += 1
                assert result.returncode == 1 and "No space left on device" in result.stderr
                assert os.listdir(disk) == ["cache"]
            assert_nothing_is_partial(tiny)
            assert litter(tiny) == []
            if size == "7m":
                assert cache_json(tiny, "prune", "--max-size=0")["kept"]["bytes"] == 0
            run("mount", "-o", "remount,size=64m", disk)
            assert tiny.build("-o", output)["digest"] == digest
            shutil.rmtree(tiny.cache)
            (disk / "app.tar").unlink()
        assert failures >= 7
    finally:
        run("umount", disk)


@as_root
def test_a_read_only_cache_serves_what_it_holds(tiny):
    digest = tiny.build()["digest"]
    shutil.rmtree(tiny.image.directory)
    mount = 'mount --bind -o ro "$0" "$0"; exec "$@"'
    tiny.launcher = ["unshare", "--mount", "sh", "-ec", mount, tiny.cache, *tiny.launcher]
    assert tiny.build()["digest"] == digest

    (tiny.directory / "src/new").write_text("")
    error = tiny.build_error(1)
    assert "Read-only file system" in error and "CUDAIMG_CACHE_DIR" in error
    assert tiny.image.index["manifests"][0]["digest"] == digest
    tiny.use_empty_cache("cache/below")
    assert "cannot make the cache" in tiny.build_error(1)


def test_eight_builds_share_a_cache_a_lock_and_an_output_while_it_is_pruned(tiny, digest):
    tiny.lock.unlink()
    with ThreadPoolExecutor(8) as pool:
        builds = [pool.submit(tiny.build, "-o", f"oci:app.oci:{tag}") for tag in "abcdefgh"]
        while not all(build.done() for build in builds):
            tiny.cudaimg("cache", "prune", "--max-size=0")
    assert {build.result()["digest"] for build in builds} == {digest}
    assert len(tiny.image.index["manifests"]) == 8
    assert_nothing_is_partial(tiny)
    assert litter(tiny) == []


def test_pruning_spares_what_a_running_build_has_used_and_nothing_else(tiny, server):
    digest = tiny.build()["digest"]
    old = tiny.cache / "v1/blobs" / ("0" * 64)
    old.write_bytes(bytes(5000))
    for blob in tiny.cache.glob("v1/blobs/*"):
        if blob.stat().st_size > 4_000_000:
            blob.unlink()
    shutil.rmtree(tiny.image.directory)
    waiting, release = threading.Event(), threading.Event()
    server.before_answer = lambda: (waiting.set(), release.wait(300))
    with start_build(tiny) as build:
        assert waiting.wait(300)
        pruned = tiny.cudaimg("cache", "prune", "--max-size=0")
        release.set()
        assert build.communicate()[0] == f"{digest}\n"
    assert not old.exists() and "still running" in pruned.stderr


def test_pruning_removes_the_copy_that_a_killed_chroot_left_in_a_tree(project):
    cache = project.use_empty_cache()
    project.describe("")
    project.build()
    tree = next((cache / "v1/trees").iterdir())
    left = tree / f".tmp-{'0' * 8}-1-{'0' * 16}"
    (left / "root").mkdir(parents=True)
    project.cudaimg("cache", "prune")
    assert tree.exists() and not left.exists()


def test_pruning_removes_the_least_recently_used(tiny):
    spec = tiny.spec.read_text()
    tiny.build()
    tiny.spec.write_text(spec.replace(", large", ""))
    tiny.build()
    assert tiny.cudaimg("cache", "dir").stdout == f"{tiny.cache}\n"
    info = cache_json(tiny, "info")
    assert info["format"] == 1 and info["bytes"] > info["parts"]["blobs"]["bytes"] > 9_000_000
    assert cache_json(tiny, "prune")["removed"]["entries"] == 0

    assert "is not a size" in tiny.cudaimg("cache", "prune", "--max-size=-1", status=2).stderr
    pruned = cache_json(tiny, "prune", "--max-size", "1.5MiB")
    assert pruned["kept"]["bytes"] == cache_json(tiny, "info")["bytes"] <= 1.5 * 2**20
    assert "Built" not in tiny.cudaimg("build", "app.yaml", "--offline").stderr

    for record in tiny.cache.glob("v1/records/*"):
        os.utime(record, (0, 0))
    cache_json(tiny, "prune")
    assert {
        part: use["entries"] > 0 for part, use in cache_json(tiny, "info")["parts"].items()
    } == {
        **{"blobs": True, "trees": True},
        **{"records": False, "logs": False, "scratch": False},
    }


@pytest.mark.parametrize("part", ["blobs", "records", "trees"])
@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: os.truncate(path, 0), os.unlink])
def test_a_damaged_cache_entry_is_found_and_made_again(tiny, part, damage):
    digest = tiny.build()["digest"]
    shutil.rmtree(tiny.image.directory)
    if part == "trees":
        shutil.rmtree(tiny.cache / "v1/records")  # Or else nothing would need them.
    files = (tiny.cache / "v1" / part).rglob("*")
    files = [
        path for path in files if not path.is_symlink() and path.is_file() and path.stat().st_size
    ]
    assert files
    for path in files:
        if path.name != ".summary":
            damage(path)
    report = tiny.build()
    assert report["digest"] == digest and report["findings"] == []
    for layer in tiny.image.layers:
        assert hashlib.sha256(layer.read_bytes()).hexdigest() == layer.name


@as_root
def test_what_a_power_failure_lost_is_not_trusted_after_the_restart(tiny):
    digest = tiny.build()["digest"]
    layer = max(tiny.image.layers, key=lambda path: path.stat().st_size)
    content, before = layer.read_bytes(), layer.stat()
    layer.write_bytes(bytes(len(content)))  # A hard link to the cache's copy.
    os.utime(layer, ns=(before.st_atime_ns, before.st_mtime_ns))

    (tiny.directory / "boot").write_text(f"{uuid.uuid4()}\n")
    mount = 'mount --bind boot /proc/sys/kernel/random/boot_id; exec "$@"'
    tiny.launcher = ["unshare", "--mount", "sh", "-ec", mount, "sh", *tiny.launcher]
    assert tiny.build()["digest"] == digest
    assert layer.read_bytes() == content
    # What was sound is sealed anew, so it is hashed only once.
    [seal] = {path.stat().st_mtime for path in tiny.image.layers}
    assert seal != before.st_mtime


def answer(request, content, status=200, length=None):
    request.send_response(status)
    request.send_header("Content-Length", length or len(content))
    request.end_headers()
    request.wfile.write(content)
    request.wfile.flush()


def served(request):
    with open(request.translate_path(request.path), "rb") as file:
        return file.read()


def cut(request):
    answer(request, served(request)[:300], length=len(served(request)))


def stall(request):
    cut(request)
    request.rfile.read()


def resume(request):
    assert request.headers["Range"] == "bytes=300-"
    answer(request, served(request)[300:], 206)


def redirect(request):
    request.send_response(302)
    request.send_header("Location", request.path)
    request.end_headers()


def endless(request):
    request.send_response(200)
    request.end_headers()
    while True:
        request.wfile.write(bytes(65536))


@pytest.fixture
def one_download(tiny):
    """The project, locked, with one wheel to download."""
    tiny.spec.write_text("base: oci:base\npip: {packages: [pip], bytecode: false}\n")
    tiny.env["CUDAIMG_STALL_SECONDS"] = "1"
    tiny.digest = tiny.build()["digest"]
    shutil.rmtree(tiny.cache)
    shutil.rmtree(tiny.image.directory)
    return tiny


# Unless a fault says otherwise, the server ignores Range.
@pytest.mark.parametrize(
    "faults", [[cut], [cut, resume], [stall, resume], [redirect], [cut, redirect]]
)
def test_a_broken_download_is_taken_up_again(one_download, server, faults):
    server.faults = list(faults)
    assert one_download.build()["digest"] == one_download.digest
    assert server.faults == []


@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        ([lambda request: answer(request, served(request)[::-1])], "is not the expected file"),
        ([lambda request: answer(request, b"<html>Log in</html>")], "is not the expected file"),
        ([cut, lambda request: answer(request, served(request), 206)], "is not the expected file"),
        ([endless], "it has more than"),
        ([cut] * 5, "bytes remaining to read"),
        ([redirect] * 11, "redirects"),
    ],
)
def test_a_wrong_download_is_refused_by_name(one_download, server, faults, reason):
    server.faults = list(faults)
    error = one_download.build_error(1)
    assert "cannot fetch `pip` 1" in error and reason in error
    assert not one_download.image.directory.exists()
    assert_nothing_is_partial(one_download)
    assert one_download.build()["digest"] == one_download.digest


@pytest.mark.parametrize("kind", ["oci", "oci-archive", "docker-archive", "squashfs"])
def test_an_output_never_replaces_what_is_not_an_image(tiny, kind):
    run("tar", "-cf", "src.tar", "src", cwd=tiny.directory)
    (tiny.directory / "link").symlink_to("src")
    os.mkfifo(tiny.directory / "pipe")

    def listing():
        return run(
            "ls", "-lR", "--full-time", "src", "src.tar", "link", "pipe", cwd=tiny.directory
        ).stdout

    before = listing()
    for target in ["src", "src/main.py", "src.tar", "link", "pipe"]:
        assert "exists and is not" in tiny.build_error(2, "-o", f"{kind}:{target}")
    assert listing() == before


def test_a_layout_keeps_entries_of_an_unknown_type(tiny):
    tiny.build()
    content = b"<other/>"
    other = {"mediaType": "application/xml", "size": len(content)}
    other["digest"] = "sha256:" + hashlib.sha256(content).hexdigest()
    tiny.image.blob(other).write_bytes(content)
    index = tiny.image.index
    index["manifests"].insert(0, other)
    (tiny.image.directory / "index.json").write_text(json.dumps(index))
    tiny.build("-o", "oci:app.oci:again")
    assert other in tiny.image.index["manifests"] and tiny.image.blob(other).read_bytes() == content


def test_what_a_killed_build_left_reaches_no_image(tiny):
    tiny.spec.write_text("base: oci:base\nfiles: [{from: ., to: /app}]\n")
    digest = tiny.build()["digest"]
    shutil.rmtree(tiny.image.directory)
    name = ".tmp-00000000-1-0123456789abcdef"
    (tiny.directory / name).write_text("half a lock")
    (tiny.directory.parent / "out").mkdir()
    (tiny.directory.parent / "out" / name).write_text("half a layout")
    assert tiny.build("-o", "oci:../out")["digest"] == digest
