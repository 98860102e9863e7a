"""Further apt repositories and NVIDIA's local installer, on copies of their layouts."""

import base64
import hashlib
import shutil
import tomllib

import pytest
from harness import REPOSITORY, Project, run
from native import elf
from packages import make_deb, make_wheel
from servers import DebianArchive, FlatRepository, SigningKey

HOME = "usr/local/cuda-12.8"


@pytest.fixture
def base(python_base, directory, project):
    """The Python base without apt sources, as at a site without internet."""
    project.use_empty_cache()
    copy = python_base.copy_to(directory / "base")
    sources = "/etc/apt/sources.list.d/debian.sources"
    run(
        "umoci",
        "insert",
        "--rootless",
        "--image",
        f"{copy.directory}:latest",
        "--whiteout",
        sources,
    )
    return copy


@pytest.fixture
def flat(server, key):
    return FlatRepository(server, key)


@pytest.fixture
def app(project, python_base, server, key, index):
    """A project on a small Debian archive, for locking only. `key.asc` is the test's key."""
    project.archive = DebianArchive(server, key)
    for name in ["mawk", "usr-is-merged", "apt", "ca-certificates", "netbase", "passwd", "tzdata"]:
        project.archive.add(name, "1")
    for name in ["libc6", "libc6-dev", "tcc", "make", "ninja-build", "g++"]:
        project.archive.add(name, "12")
    project.archive.publish()
    project.env |= project.archive.variables
    project.use_empty_cache()
    index.add(make_wheel("nvidia-cuda-nvrtc-cu12", "12.8.93"))
    (project.directory / "key.asc").write_text(key.armoured)
    project.describe = lambda text: project.spec.write_text(f"base: debian:12\n{text}\n")
    return project


def add_cuda(repository):
    """The names and dependencies are NVIDIA's."""
    for release, version in [("12-8", "12.8.90-1"), ("12-4", "12.4.127-1")]:
        files = {f"usr/local/cuda-{version[:4]}/lib64/libcudart.so.12": version}
        repository.add(f"cuda-cudart-{release}", version, files=files)
    for name in ["cuda-nvrtc", "libcublas", "libcufft", "cuda-cudart-dev", "libcufft-dev"]:
        repository.add(f"{name}-12-8", "12.8.93-1")
    repository.add("cuda-nvcc-12-8", "12.8.93-1", files={f"{HOME}/bin/nvcc": "#!/bin/sh\n"})
    repository.add("libcudnn9-cuda-12", "9.10.2.21-1")
    repository.add("libcudnn8", "8.9.7.29-1+cuda11.8")
    for name, needs in [
        ("cuda-libraries-12-8", "cuda-cudart-12-8, cuda-nvrtc-12-8"),
        ("cuda-runtime-12-8", "cuda-libraries-12-8, nvidia-open | cuda-drivers"),
        ("cuda-12-8", "cuda-runtime-12-8"),
        ("cuda", "cuda-12-8"),
        ("cuda-drivers", "dkms"),
        ("nvidia-open", "dkms"),
        ("vendor-app", "cuda-drivers"),
    ]:
        repository.add(name, "12.8.1-1", f"Depends: {needs}")


def locked(project):
    return tomllib.loads(project.lock.read_text())


@pytest.mark.parametrize("inline", [True, False])
def test_a_flat_repository_is_trusted_only_with_its_key(app, flat, key, directory, inline):
    flat.add("tool", "1")
    flat.publish(inline)
    shutil.copy(key.keyring, app.directory / "key.asc")
    app.describe(f"packages: [tool]\nrepositories: [{{url: '{flat.url}/', key: key.asc}}]")
    assert app.resolve()["packages"]["tool"] == "1"
    assert app.resolve("--offline", "--upgrade")["packages"]["tool"] == "1"
    assert locked(app)["debs"]["tool"]["path"] == "tool_1.deb"

    flat.key = SigningKey(directory / "rotated")
    flat.publish(inline)
    flat.key.close()
    error = app.cudaimg("lock", "app.yaml", "--upgrade", status=1).stderr
    assert f"archive `{flat.url}`" in error and f"the key {flat.key.id}, which is not" in error
    (app.directory / "key.asc").write_text(flat.key.armoured)
    assert "`repositories` changed" in app.build_error(2, "--locked")
    assert app.resolve()["packages"]["tool"] == "1"


def test_priority_outranks_versions(app, flat):
    app.archive.add("tool", "2")
    app.archive.publish()
    flat.add("tool", "1")
    flat.add("tzdata", "3")
    flat.publish()
    for priority, versions in [(500, ("2", "3")), (600, ("1", "3")), (100, ("2", "1"))]:
        entry = f"{{url: '{flat.url}', key: key.asc, priority: {priority}}}"
        app.describe(f"packages: [tool]\nrepositories: [{entry}]")
        packages = app.resolve()["packages"]
        assert (packages["tool"], packages["tzdata"]) == versions


def test_components_come_from_the_systems_archive_or_a_vendors(app, server, key):
    app.archive.add("unfree", "1")
    app.describe("packages: [unfree]\nrepositories: [{components: [nonfree]}]")
    assert "app.yaml:3:16: the system's archive has no component `nonfree`" in app.build_error(2)

    (app.archive.root / "other").mkdir()
    (app.archive.root / "pool/unfree_1.deb").rename(app.archive.root / "other/unfree_1.deb")
    app.archive.publish(components={"main": "pool", "non-free": "other"})
    app.describe("packages: [unfree]")
    assert "has no package `unfree`" in app.build_error(2)
    vendor = f"url: '{app.archive.url}', key: key.asc, "
    for address, archive in [("", "debian"), (vendor, app.archive.url)]:
        app.describe(f"packages: [unfree]\nrepositories: [{{{address}components: [non-free]}}]")
        app.resolve("--upgrade")
        assert locked(app)["debs"]["unfree"]["archive"].startswith(archive)


def test_nvidias_packages_are_the_one_cuda_and_never_bring_the_driver(app, flat):
    add_cuda(flat)
    flat.publish()

    def describe(text):
        app.describe(f"repositories: [{{url: '{flat.url}', key: key.asc}}]\n{text}")

    describe("packages: [cuda-libraries-12-8, libcudnn9-cuda-12]\ncuda: 12\ncudnn: 9.10")
    app.resolve()
    system = {"cuda": "12.8", "cudnn": "9.10.2.21", "has_nvrtc": True, "from_packages": True}
    assert locked(app)["system"] == system | {"glibc": "2.36"} and "wheels" not in locked(app)

    describe("packages: [cuda-cudart-12-8]\nbuild: {run: [make], keep: {out: /out}}")
    app.resolve()
    assert {"cuda-nvcc-12-8", "cuda-cudart-dev-12-8"} < set(locked(app)["stage"]["debs"])

    runtime = "packages: [cuda-cudart-12-8]\n"
    for text, reason in [
        ("packages: [cuda]", "use `cuda-toolkit-12-8`"),
        ("packages: [cuda-12-8]", "use `cuda-toolkit-12-8`"),
        ("packages: [cuda-runtime-12-8]", "use `cuda-libraries-12-8`"),
        ("packages: [vendor-app]", "`vendor-app` would install NVIDIA's kernel driver"),
        ("packages: [nvidia-open]", "`nvidia-open` would install NVIDIA's kernel driver"),
        ("packages: [cuda-cudart-12-8, cuda-cudart-12-4]", "CUDA 12.8 beside 12.4"),
        ("packages: [cuda-cudart-12-8, libcudnn8]", "is not built for CUDA 12.8"),
        (runtime + "cuda: 13.0", "bring CUDA 12.8, and an image holds only one"),
        (runtime + "cuda: 12.8\ncudnn: 9", "with no cuDNN"),
        (runtime + "cuda: {version: 12.8, libraries: [cufft]}", "`libcufft-12-8`"),
    ]:
        describe(text)
        assert reason in app.build_error(2)


def test_a_private_repository_serves_the_image_and_the_stage(project, base, flat, server, key):
    for name in ["tool", "helper", "g++", "make", "ninja-build"]:
        flat.add(name, "1", files={f"usr/bin/{name}": f"#!/bin/sh\necho {name} ran\n"})
    flat.publish()
    server.login = "me:hunter2"
    url = flat.url.replace("://", "://me:hunter2@")
    project.spec.write_text(
        f"base: {base.reference}\nrepositories: [{{url: '{url}', key: '{key.keyring}'}}]\n"
        "packages: [tool]\nbuild: {packages: [helper], run: [helper >out], keep: {out: /out}}\n"
    )
    project.resolve()
    assert "hunter2" not in project.lock.read_text()
    project.build("--locked")
    script = "tool; cat /out; test ! -e /usr/bin/helper; ! grep -rs hunter2 /etc /opt"
    assert project.shell(script) == "tool ran\nhelper ran\n"


def make_installer(flat, directory):
    add_cuda(flat)
    flat.publish()
    shutil.copy(flat.key.keyring, flat.root / "cuda-0123ABCD-keyring.gpg")
    name = "cuda-repo-debian12-12-8-local"
    installer = make_deb(directory, name, "12.8.1-570.124.06-1", files={f"var/{name}": flat.root})
    shutil.rmtree(flat.root)
    return installer


def test_a_driver_library_that_a_package_depends_on_is_left_out(project, base, flat, key):
    libraries = "usr/lib/x86_64-linux-gnu"
    driver = {f"{libraries}/libcuda.so.1": elf("libcuda.so.1")}
    flat.add("libcuda1", "535", files=driver | {f"{libraries}/stubs/libcuda.so": "stub"})
    flat.add("profiler", "1", "Depends: libcuda1")
    flat.publish()
    (project.directory / "key.asc").write_text(key.armoured)
    project.spec.write_text(
        f"base: {base.reference}\npackages: [profiler]\n"
        f"repositories: [{{url: '{flat.url}', key: key.asc}}]\n"
    )
    assert project.build()["findings"] == []
    found = project.shell("find /usr -name 'libcuda.so*'; ldconfig -p | grep libcuda || true")
    assert found == f"/{libraries}/stubs/libcuda.so\n"


def test_an_installer_supplies_what_cuda_asks_for(app, flat):
    installer = make_installer(flat, app.directory)

    def cuda_packages(fields):
        app.describe(f"cuda: {{installer: {{path: {installer.name}}}, {fields}}}")
        packages = app.resolve()["packages"]
        return {name.removesuffix("-12-8") for name in packages if name.endswith("-12-8")}

    assert cuda_packages("version: 12.8") == {"cuda-cudart", "cuda-nvrtc", "libcublas"}
    assert str(app.directory) not in app.lock.read_text()
    assert cuda_packages("version: 12, libraries: [cufft], nvcc: true") == {
        *["cuda-cudart", "cuda-cudart-dev", "cuda-nvcc", "libcufft", "libcufft-dev"]
    }
    for fields, reason in [
        ("}, version: 13.0", "the installer has CUDA 12.8"),
        ("}, version: 12.8, libraries: [npp]", "the installer has no npp"),
        (f", sha256: {'a' * 64}}}, version: 12.8", "the installer's SHA-256 is"),
    ]:
        app.describe(f"cuda: {{installer: {{path: {installer.name}{fields}}}")
        assert reason in app.build_error(2)


def test_an_installer_is_downloaded_once(app, flat, server):
    installer = make_installer(flat, server.root)
    sha256 = hashlib.sha256(installer.read_bytes()).hexdigest()
    source = f"{{url: '{server.url}/{installer.name}', sha256: {sha256}}}"
    app.describe(f"cuda: {{version: 12.8, installer: {source}}}")
    app.resolve()
    installer.unlink()
    shutil.rmtree(app.directory / "cache/v1/trees")
    assert "cuda-cudart-12-8" in app.resolve("--upgrade")["packages"]


def test_a_lock_with_an_installer_builds_on_another_machine(base, flat, real_project, directory):
    runtime = real_project.shell("base64 /usr/local/cuda/lib64/libcudart.so.13")
    files = {"usr/local/cuda-13.0/lib64/libcudart.so.13": base64.b64decode(runtime)}
    flat.add("cuda-cudart-13-0", "13.0.96-1", files=files)
    installer = make_installer(flat, flat.root.parent)
    sha256 = hashlib.sha256(installer.read_bytes()).hexdigest()

    def project_at(name, source):
        cuda = f"{{version: 13.0, libraries: [cudart], installer: {{{source}}}}}"
        spec = f"base: {base.reference}\ncuda: {cuda}\n"
        return Project(directory / name, spec, cache=directory / name / "cache")

    first = project_at("first", f"path: '{installer}'")
    first.resolve()
    second = project_at("second", f"url: '{flat.url}/../{installer.name}', sha256: {sha256}")
    shutil.copy(first.lock, second.lock)
    second.cudaimg("vendor", "app.yaml", "inputs", "--locked")
    shutil.rmtree(directory / "second/cache")
    second.build("--locked", "--offline", "--from", "inputs")
    script = "dpkg-query -W 'cuda*'; readlink /usr/local/cuda; /sbin/ldconfig -p"
    output = second.shell(script)
    assert output.startswith("cuda-cudart-13-0\t13.0.96-1\ncuda-13.0\n")
    assert "=> /usr/local/cuda/lib64/libcudart.so.13\n" in output


def test_the_recipe_for_a_run_installer_keeps_what_it_installs(project, base, flat, key):
    for name in ["libxml2", "g++", "make", "ninja-build"]:
        flat.add(name, "99")
    flat.publish()
    recipe = (
        (REPOSITORY / "docs/repositories.md").read_text().split("```yaml\n")[-1].split("```")[0]
    )
    repository = f"repositories: {{url: '{flat.url}', key: '{key.keyring}'}}"
    project.spec.write_text(f"base: {base.reference}\n{repository}\n{recipe}")
    script = "cd /opt; mkdir -p cuda/bin; echo echo $4 >cuda/bin/nvcc; chmod +x cuda/bin/nvcc"
    (project.directory / "cuda_linux.run").write_text(script)
    project.build()
    assert project.shell("nvcc") == "--installpath=/opt/cuda\n"
