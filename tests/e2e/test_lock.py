"""Locking Python packages, against a loopback index."""

import hashlib
import json
import shutil
import tomllib

import pytest
from harness import SITE_PACKAGES, Project, processes_in, write_files
from packages import make_wheel
from servers import PythonIndex


def publish(index, *wheels):
    for wheel in wheels:
        index.add(make_wheel(*wheel.split()))


def test_an_edit_moves_only_the_pins_that_it_must(project, index):
    publish(index, "one 1", "two 1", "three 1")
    project.describe("pip: [one, two]")
    project.resolve()
    before = project.lock.read_text()
    publish(index, "one 2", "two 2", "pip 2.0")
    project.resolve()
    assert project.lock.read_text() == before

    project.describe("pip: [three, one, two]")
    assert project.resolve()["wheels"] == {"one": "1", "two": "1", "three": "1", "pip": "1.0"}
    upgraded = project.resolve("--upgrade-package", "ONE")["wheels"]
    assert upgraded == {"one": "2", "two": "1", "three": "1", "pip": "1.0"}
    assert project.resolve("--upgrade")["wheels"] == upgraded | {"two": "2", "pip": "2.0"}
    error = project.cudaimg("lock", "app.yaml", "--upgrade-package", "thre", status=2).stderr
    assert "did you mean `three`?" in error


def test_locked_refuses_a_missing_or_stale_lock(project, index):
    publish(index, "one 1", "two 1")
    inner = project.directory / "deps/inner.txt"
    inner.parent.mkdir()
    inner.write_text("one\n")
    (project.directory / "deps/outer.txt").write_text("-r inner.txt\n")
    project.describe("pip: [-r deps/outer.txt]")
    assert "there is no lock" in project.build_error(2, "--locked")
    assert "one" in project.resolve()["wheels"]
    before = project.lock.read_text()

    for same in [b"# why\r\none  # and why\r\n", "one\r\n".encode("utf-16")]:
        inner.write_bytes(same)
        project.resolve("--locked")
    inner.write_bytes("one\r\ntwo\r\n".encode("utf-16"))
    assert "is stale: `pip` changed" in project.build_error(2, "--locked")
    assert project.lock.read_text() == before
    assert "two" in project.resolve()["wheels"]

    inner.unlink()
    assert "deps/outer.txt:1:1: there is no file" in project.build_error(2)


def test_the_lock_is_sorted_and_has_a_hash_where_the_index_gives_none(project, index):
    wheel = make_wheel("zeta", "1", requires=["alpha"])
    index.add(wheel, with_hash=False)
    publish(index, "alpha 1")
    project.describe("pip: [zeta]")
    project.resolve()
    lock = tomllib.loads(project.lock.read_text())
    assert lock["format"] == 1
    assert list(lock["wheels"]) == ["alpha", "pip", "zeta"]
    assert lock["wheels"]["zeta"]["sha256"] == hashlib.sha256(wheel.content).hexdigest()


def test_wheels_are_chosen_for_the_image_and_not_the_host(project, index):
    for tag in [
        "py3-none-any",
        "cp311-cp311-manylinux_2_36_x86_64",
        "cp311-cp311-manylinux_2_38_x86_64",
        "cp312-cp312-manylinux_2_28_x86_64",
    ]:
        index.add(make_wheel("demo", "1", tag=tag, requires=["absent; python_version != '3.11'"]))
    project.describe("pip: [demo]")
    project.resolve()
    assert "demo-1-cp311-cp311-manylinux_2_36_x86_64.whl" in project.lock.read_text()


def test_local_wheels_move_with_the_project(project, directory):
    make_wheel("one", "1+local").save(project.directory / "my wheels")
    direct = make_wheel("two", "1").save(project.directory)
    project.describe(f"pip: {{packages: [one, ./{direct.name}], find_links: [my wheels]}}")
    first = project.build()

    moved = Project(shutil.move(project.directory, directory / "moved"))
    moved.env = project.env
    moved.use_empty_cache()
    assert moved.build("--locked")["digest"] == first["digest"]

    (moved.directory / direct.name).unlink()
    moved.use_empty_cache("another")
    assert "cannot fetch `two` 1" in moved.build_error(1, "--locked")


def test_a_rebuilt_local_wheel_is_not_mistaken_for_the_locked_one(project):
    project.describe("pip: {packages: [demo], find_links: [.]}")
    for text in ["first", "again"]:
        make_wheel("demo", "1", {"demo.py": f"print('{text}')"}).save(project.directory)
        if text == "again":
            assert "is stale" in project.build_error(2, "--locked")
        project.build()
        assert project.shell("python -c 'import demo'") == f"{text}\n"


def test_a_login_is_used_and_never_recorded(project, index, server):
    private = PythonIndex(server, "private")
    publish(private, "secretive 1")
    server.login = "me:hunter2"
    project.use_index(index.url.replace("://", "://me:hunter2@"))
    project.use_empty_cache()
    project.describe(
        f"pip:\n  packages: [secretive]\n  indexes:\n  - {private.url.replace('://', '://me:hunter2@')}"
    )
    assert "hunter2" not in project.cudaimg("build", "app.yaml").stderr
    assert "hunter2" not in project.lock.read_text() + project.shell("cat /opt/cudaimg/pins; env")

    project.use_empty_cache("another")
    server.login = "me:changed"
    error = project.build_error(1)
    assert "401" in error and "hunter2" not in error


def test_the_index_comes_from_pips_configuration_file(project, index):
    publish(index, "demo 1")
    configuration = project.directory / "pip.conf"
    configuration.write_text(f"[global]\nindex-url = {project.env.pop('PIP_INDEX_URL')}\n")
    project.env["PIP_CONFIG_FILE"] = str(configuration)
    project.describe("pip: [demo]")
    assert project.resolve()["wheels"] == {"demo": "1", "pip": "1.0"}


def test_an_unsatisfiable_spec_leaves_the_lock_alone(project, index):
    publish(index, "demo 1")
    project.describe("pip: [demo]")
    project.resolve()
    before = project.lock.read_text()
    project.describe("pip: [demo>1]")
    assert "only demo==1 is available" in project.build_error(2)
    assert project.lock.read_text() == before


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda text: text.replace("format = 1", "format = 2"), "lock format 2"),
        (lambda text: text[: text.index("[wheels")], "it should hold 2 pins, and holds 1"),
        (lambda text: text.replace("pins = 2", "pins = 1e19"), "`pins` has a wrong value"),
        (lambda text: "<<<<<<< HEAD\n" + text, "is damaged: line 1"),
        (lambda text: text.replace('sha256 = "', 'sha256 = "../'), "64 lowercase hex"),
    ],
)
def test_a_damaged_or_newer_lock_is_refused_and_kept(project, edit, reason):
    project.describe("python: 3.11")
    project.resolve()
    edited = edit(project.lock.read_text())
    project.lock.write_text(edited)
    assert reason in project.build_error(2)
    assert project.lock.read_text() == edited


def test_another_programs_lock_is_never_overwritten(project):
    project.describe("python: 3")
    project.lock.write_text("version = 1\n")
    error = project.cudaimg("lock", "app.yaml", "--upgrade", status=2).stderr
    assert "some other program's lock" in error and project.lock.read_text() == "version = 1\n"


def test_a_requirements_hashes_are_enforced(project, index):
    wheel = make_wheel("demo", "1")
    index.add(wheel)
    project.describe("pip: [-r r.txt]")
    line = f"demo==1 \\\n  --hash=sha256:{'0' * 64}"
    (project.directory / "r.txt").write_text(line)
    assert "which its requirement does not list" in project.build_error(2)
    right = hashlib.sha256(wheel.content).hexdigest()
    (project.directory / "r.txt").write_text(f"{line} --hash=sha256:{right}")
    assert project.resolve()["wheels"]["demo"] == "1"


def test_require_hashes_wants_one_for_every_package(project, index):
    wheels = [make_wheel("demo", "1", requires=["dep"]), make_wheel("dep", "2")]
    index.add(wheels[0])
    wheels[1].save(project.directory)
    index.add(wheels[1])
    demo, dep = (f"--hash=sha256:{hashlib.sha256(wheel.content).hexdigest()}" for wheel in wheels)

    def require(*lines):
        project.describe(f"pip: {['--require-hashes', *lines]}")

    require(f"demo==1 {demo}")
    assert f"add dep==2 {dep}" in project.build_error(2)
    require(f"demo==1 {demo}", f"./{wheels[1].filename} {demo}")
    assert "which its requirement does not list" in project.build_error(2)
    require(f"demo==1 {demo}", f"./{wheels[1].filename} {dep}")
    assert project.resolve()["wheels"] == {"demo": "1", "dep": "2", "pip": "1.0"}


def test_a_bad_requirement_is_pointed_at(project):
    project.describe("pip: [demo, numpy=1.26]")
    assert "app.yaml:2:13: `numpy=1.26` is not a requirement" in project.build_error(2)


def test_a_wheel_beside_the_project_is_locked_by_a_relative_path(project, directory):
    for version in "12":
        shutil.rmtree(directory / "dist", ignore_errors=True)
        wheel = make_wheel("demo", version).save(directory / "dist")
        project.describe("pip: [demo, -f ../dist]")
        project.resolve()
        assert f'source = "../dist/{wheel.name}"' in project.lock.read_text()


def test_a_token_in_a_query_is_sent_and_never_recorded(project, index, server):
    path = index.add(make_wheel("demo", "1")).relative_to(server.root)
    project.env["TOKEN"] = "hunter2"
    project.use_empty_cache()
    project.describe(f"pip:\n- demo @ {server.url}/{path}?token=${{TOKEN}}")
    project.build()
    assert "hunter2" not in project.lock.read_text()
    assert {url for _, url in server.requests if "demo-1" in url} == {f"/{path}?token=hunter2"}


@pytest.mark.parametrize(
    "place", ["requirements", "uv.toml", "named index", "NETRC", "XDG_CONFIG_DIRS"]
)
def test_a_login_that_uv_uses_serves_the_download_too(project, index, server, place):
    server.login = "me:hunter2"
    project.use_empty_cache()
    del project.env["PIP_INDEX_URL"]
    project.describe("python: 3")
    if place == "requirements":
        project.env["TOKEN"] = "hunter2"
        project.describe(f"pip:\n- --index-url {index.url.replace('://', '://me:${TOKEN}@')}")
    elif place in ["uv.toml", "XDG_CONFIG_DIRS"]:
        url = index.url.replace("://", "://me:hunter2@")
        name = place if place == "uv.toml" else "system/uv/uv.toml"
        write_files(project.directory, {name: f'[[index]]\nurl = "{url}"\ndefault = true\n'})
        project.env["XDG_CONFIG_DIRS"] = f"/nonexistent:{project.directory}/system"
        project.env["PIP_INDEX_URL"] = f"{server.url}/outranked"
    elif place == "NETRC":
        (project.directory / "logins").write_text("machine 127.0.0.1 login me password hunter2\n")
        project.env |= {"PIP_INDEX_URL": index.url, "NETRC": str(project.directory / "logins")}
    else:
        project.env["UV_DEFAULT_INDEX"] = f"my-index={index.url}"
        project.env |= {"UV_INDEX_MY_INDEX_USERNAME": "me", "UV_INDEX_MY_INDEX_PASSWORD": "hunter2"}
    assert project.build()["downloaded_bytes"] > 0
    assert "hunter2" not in project.lock.read_text()


def test_indexes_on_one_host_each_get_their_own_login(tiny, server):
    urls = []
    for name in ["one", "two"]:
        PythonIndex(server, name).add(make_wheel(name, "1"))
        server.logins[name] = f"{name}:hunter2"
        urls.append(f"{server.url}/{name}".replace("://", f"://{name}:hunter2@"))
    pip = {"packages": ["one", "two"], "indexes": urls, "bytecode": False}
    tiny.spec.write_text(f"base: oci:base\npip: {json.dumps(pip)}\n")
    tiny.build()
    assert {f"{SITE_PACKAGES}/{name}.py" for name in ["one", "two"]} < set(
        tiny.image.entries(slice(1, None))
    )


def test_a_login_stays_off_the_resolvers_command_line(tiny, server):
    make_wheel("linked", "1").save(server.root / "links")
    server.logins["links"] = "me:hunter2"
    url = server.url.replace("://", "://me:hunter2@")
    tiny.spec.write_text(f"base: oci:base\npip: {{packages: linked, find_links: '{url}/links/'}}\n")
    seen = []
    server.before_answer = lambda: seen.extend(processes_in(tiny.directory))
    assert "linked" in tiny.resolve()["wheels"]
    assert any("compile" in line for line in seen) and not any("hunter2" in line for line in seen)
