"""Python source packages, and the other ways to ask for packages."""

import os
import re
import tomllib
from pathlib import Path

import pytest
from harness import run, write_files
from packages import make_wheel
from servers import FileServer, PythonIndex
from sources import GitRepository, backend_wheel, make_sdist, source_files


@pytest.fixture(autouse=True)
def backend(index):
    index.add(backend_wheel())
    for name in ["dep", "extra", "other"]:
        index.add(make_wheel(name, "1"))


@pytest.fixture
def git_server(directory):
    with FileServer(directory / "git") as running:
        yield running


def value_of(project, module):
    return project.shell(f"python -c 'import {module}; print({module}.value)'").strip()


def test_an_sdist_is_built_in_the_stage_with_locked_requirements(project, index, directory):
    index.add(make_wheel("tool", "1"))
    code = f"""import os, sys, dep, other
os.makedirs({str(directory)!r}, exist_ok=True)
open({str(directory / "ran")!r}, "w")
value = sys.executable, dep.version, other.version"""
    late = {"late-requirements": "other"}
    index.add(make_sdist("tool", "2", requires=["extra"], code=code, **late))
    project.describe("pip: [tool, dep]")
    locked = project.resolve()
    assert locked["sources"] == {"tool": "2"} and set(locked["wheels"]) == {"dep", "extra", "pip"}
    lock = tomllib.loads(project.lock.read_text())
    assert set(lock["sources"]["tool"]["wheels"]) == {"backend", "other"} and "stage" not in lock

    index.add(backend_wheel("2"))
    project.build("--locked")
    assert value_of(project, "tool") == "('/opt/venv/bin/python', '1', '1')"
    assert project.shell("python -c 'import backend' 2>&1 || true").endswith("'backend'\n")
    assert not (directory / "ran").exists()

    project.describe("pip: [tool, dep, --prefer-binary]")
    assert project.resolve()["wheels"]["tool"] == "1"


def test_a_local_directory_is_rebuilt_only_when_it_or_its_framework_changes(project, index):
    index.add(make_wheel("torch", "2"))
    index.add(make_wheel("torch", "3"))
    code = """import subprocess, torch
subprocess.run(["g++", "-o", "program", "main.cpp"], check=True)
value = torch.version + subprocess.check_output("./program", text=True)"""
    program = '#include <cstdio>\nint main() { std::printf("%s"); }'
    word = os.urandom(4).hex()
    requires = ["dep", "extra; extra == 'more'", "gone @ git+https://localhost/x ; extra == 'no'"]
    files = source_files("ext", requires=requires, code=code, **{"main.cpp": program % word})
    write_files(project.directory / "ext", {**files, "train.py": ""})

    def compiles(pip):
        project.describe(f"pip: [{pip}, '-e ./ext[more]']")
        return "Compiling ext" in project.cudaimg("build", "app.yaml").stderr

    assert compiles("torch==2") and value_of(project, "ext") == f"2{word}"
    assert {"dep", "extra"} <= set(project.resolve()["wheels"])
    write_files(project.directory, {"ext/train.py": "edited"})
    assert not compiles("torch==2, other")
    assert compiles("torch==3") and value_of(project, "ext") == f"3{word}"

    write_files(project.directory, {"ext/main.cpp": "int main() { return missing; }"})
    error = project.build_error(1, "--locked")
    assert re.search(r"main.cpp:1:\d+: error: .missing. was not declared", error)
    assert "Traceback" in Path(re.search("the whole log is (.*)", error)[1]).read_text()

    write_files(project.directory / "ext", source_files("ext", "2"))
    assert "stale: `ext` changed" in project.build_error(2, "--locked")
    assert project.resolve()["sources"] == {"ext": "2"}


def test_a_git_package_is_locked_to_a_commit_with_its_submodules(project, git_server):
    inner = GitRepository(git_server, "inner")
    word = os.urandom(4).hex()
    inner.commit({"word": word})
    outer = GitRepository(git_server, "outer")
    outer.git("submodule", "add", inner.url, "third")

    def release(version, **options):
        files = source_files("tool", version, code="value += open('../third/word').read()")
        return outer.commit({f"python/{path}": text for path, text in files.items()}, **options)

    first = release("1", tag="v1")
    git_server.login = "me:hush"
    project.env["TOKEN"] = "hush"
    url = outer.url.replace("://", "://me:${TOKEN}@")
    project.describe(f"pip: ['git+{url}@main#subdirectory=python']")
    project.build()
    assert value_of(project, "tool") == f"1{word}"
    assert first in project.lock.read_text() and "hush" not in project.lock.read_text()

    release("2")
    project.describe(f"pip: [dep, 'git+{url}@main#subdirectory=python']")
    assert project.resolve()["sources"] == {"tool": "1"}
    assert project.resolve("--upgrade-package", "tool")["sources"] == {"tool": "2"}
    project.describe(f"pip: ['tool @ git+{url}@v1#subdirectory=python']")
    assert project.resolve()["sources"] == {"tool": "1"}
    project.describe(f"pip: ['tool @ git+{url}@v9']")
    assert "v9" in project.build_error(1)


def test_a_git_package_from_a_project_file_keeps_its_login(project, git_server):
    repository = GitRepository(git_server, "tool")
    repository.commit(source_files("tool", "1", code=f"# {os.urandom(4).hex()}"))
    git_server.login = "me:hush"
    project.env["TOKEN"] = "hush"
    url = repository.url.replace("://", "://me:${TOKEN}@")
    pyproject = f'[project]\nname = "app"\nversion = "1"\ndependencies = ["tool @ git+{url}"]\n'
    write_files(project.directory, {"pyproject.toml": pyproject})
    project.describe("pip: {from: pyproject.toml}")
    project.resolve()
    project.use_empty_cache()
    project.cudaimg("vendor", "app.yaml", "inputs")


def test_a_git_hooks_variables_do_not_lead_to_the_users_repository(project, git_server):
    own, other = GitRepository(git_server, "own"), GitRepository(git_server, "other")
    for tag in ["v1", "v2"]:
        own.commit({"file": tag}, tag)
    commit = other.commit(source_files("tool", word=os.urandom(4).hex()))
    project.env["GIT_DIR"] = str(own.directory / ".git")
    project.describe(f"pip: ['tool @ git+{other.url}']")
    result = project.cudaimg("lock", "app.yaml", status=None)
    assert (own.git("tag"), own.git("branch", "--show-current")) == ("v1\nv2", "main")
    assert result.returncode == 0 and commit in project.lock.read_text()


def test_a_source_can_need_another_by_its_url(project, server):
    make_sdist("inner", "4").save(server.root)
    requires = [f"inner @ {server.url}/inner-4.tar.gz"]
    make_sdist("outer", "1", requires=requires).save(project.directory)
    project.describe("pip: [./outer-1.tar.gz]")
    project.build()
    assert value_of(project, "inner") == "4"


def test_a_downloaded_source_cannot_ask_for_the_hosts_files(project, server, directory):
    write_files(directory / "private", source_files("private"))
    need = f"private @ {(directory / 'private').as_uri()}"
    make_sdist("curious", "1", requires=[need]).save(server.root)
    project.describe(f"pip: ['{server.url}/curious-1.tar.gz']")
    assert "private`, a path on this host that the spec does not name" in project.build_error(2)

    write_files(project.directory / "own", source_files("own", requires=[need]))
    project.describe("pip: [./own]")
    project.build()
    assert value_of(project, "private") == "1"


def test_a_source_is_inspected_again_when_its_surroundings_change(project, server):
    code = "import os; requires = [os.environ['NEED']]"
    make_sdist("tool", "1", code=code).save(server.root)
    for need in ["dep", "other"]:
        line = f"tool @ {server.url}/tool-1.tar.gz?token=hush"
        project.describe(f"pip: ['{line}', {need}>0]\nbuild: {{env: {{NEED: {need}}}}}")
        assert set(project.resolve()["wheels"]) == {need, "pip"}
        assert "hush" not in project.lock.read_text()


def test_other_lines_may_name_the_package_in_an_unnamed_source(project, index):
    index.add(make_wheel("tool", "0.5"))
    index.add(make_wheel("user", "1", requires=["tool>=1"]))
    write_files(project.directory / "pk", source_files("tool"))
    project.describe("pip: [-e pk, 'tool[more]>=1', user, '--only-binary dep,other']")
    assert project.resolve()["sources"] == {"tool": "1"}


def test_a_later_tag_changes_a_git_package_only_on_upgrade(project, git_server):
    repository = GitRepository(git_server, "tagged")
    code = "import os; value = version = os.popen('git describe --tags --abbrev=0').read().strip()"
    repository.commit(source_files("tool", code=code, word=os.urandom(4).hex()), tag="1")
    repository.commit({"more": ""})
    project.describe(f"pip: [git+{repository.url}]")
    assert project.resolve()["sources"] == {"tool": "1"}
    repository.git("tag", "2")
    repository.git("update-server-info")
    project.use_empty_cache()
    project.build("--locked")
    assert value_of(project, "tool") == "1"
    assert project.resolve("--upgrade")["sources"] == {"tool": "2"}


def test_exclude_and_override(project, index):
    index.add(make_wheel("dep", "2"))
    index.add(make_wheel("tool", "1", requires=["dep>=2", "other"]))
    project.describe("pip: {packages: [tool], exclude: [Other], override: [dep<2]}")
    assert project.resolve()["wheels"] == {"dep": "1", "pip": "1.0", "tool": "1"}


@pytest.mark.parametrize("file", ["uv.lock", "pylock.toml", "pyproject.toml"])
def test_from_takes_another_tools_choices(project, index, server, file):
    private = PythonIndex(server, "private")
    private.add(make_wheel("own", "5"))
    pyproject = f"""[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["dep", "own", "extra; sys_platform == 'win32'"]
[dependency-groups]
dev = ["other"]
[tool.uv.sources]
own = {{ index = "private" }}
[[tool.uv.index]]
name = "private"
url = "{private.url}"
explicit = true
"""
    write_files(project.directory, {"app/pyproject.toml": pyproject})
    uv = {"cwd": project.directory / "app", "env": project.env | {"UV_DEFAULT_INDEX": index.url}}
    run("uv", "export", "--no-dev", "--no-emit-project", "-o", "pylock.toml", **uv)
    index.add(make_wheel("dep", "2"))
    index.add(make_wheel("own", "99"))
    project.describe(f"pip: {{from: app/{file}}}")
    newest = "2" if file == "pyproject.toml" else "1"
    assert project.resolve()["wheels"] == {"dep": newest, "own": "5", "pip": "1.0"}

    project.describe(f"pip: {{from: app/{file}, override: [dep==2]}}")
    assert project.resolve()["wheels"]["dep"] == "2"

    path = project.directory / "app" / file
    path.write_text(path.read_text().replace(">=3.9", ">=3.12"))
    assert "requires Python >=3.12, and the image has 3.11" in project.build_error(2)
    path.write_text(path.read_text().replace(">=3.12", ">=3.9"))
    path.write_text(path.read_text().replace('"dep"', '"other"'))
    assert "stale: `from` changed" in project.build_error(2, "--locked")


def test_a_requirements_files_options_mean_what_they_mean_to_pip(project, index, server):
    more = PythonIndex(server, "more")
    more.add(make_wheel("dep", "0.5"))
    index.add(make_wheel("other", "2rc1"))
    make_wheel("near", "1").save(project.directory / "sub/wheels")
    text = f"--extra-index-url={more.url} --pre\n-f wheels\ndep\nother\nnear \\\n  ==1\n"
    write_files(project.directory, {"sub/requirements.txt": text})
    project.describe("pip: [-r sub/requirements.txt]")
    assert project.resolve()["wheels"] == {"dep": "1", "near": "1", "other": "2rc1", "pip": "1.0"}


@pytest.mark.parametrize(
    ("line", "status", "reason"),
    [
        ("./nowhere", 2, "there is no `nowhere`"),
        ("./empty", 1, "neither a pyproject.toml nor a setup.py"),
        ("dep --config-settings a=b", 2, "`build.env`"),
        ("hg+https://localhost/x", 2, "cannot fetch"),
        ("wrong @ ./tool-1.tar.gz", 2, "holds the package `tool`, not `wrong`"),
        (f"./tool-1.tar.gz#sha256={'0' * 64}", 2, "has the hash"),
    ],
)
def test_a_bad_source_is_named(project, line, status, reason):
    write_files(project.directory, {"empty/file": ""})
    make_sdist("tool", "1").save(project.directory)
    project.describe(f"pip: ['{line}']")
    assert reason in project.build_error(status)
