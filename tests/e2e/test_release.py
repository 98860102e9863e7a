"""The main job, away from the checkout: from the tarball, the .deb, an installation and a clone."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import build_once
from harness import BINARY, DATA, REPOSITORY, Project, run
from registries import PASSWORD, USER, Registry

SPEC = "base: debian:12\ncuda: {version: 13.0, libraries: [cudart]}\npip: [six]\n"
IMPORT = ["--", "python", "-c", "import six, ctypes; ctypes.CDLL('libcudart.so.13'); print('ok')"]

needs_release = pytest.mark.skipif(
    not shutil.which("micromamba") or os.geteuid() != 0, reason="needs micromamba, and root"
)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    out = tmp_path_factory.mktemp("release")
    run(REPOSITORY / "scripts/release", out, BINARY.parent)
    run("sha256sum", "--check", "SHA256SUMS", cwd=out)
    run("tar", "xf", *out.glob("*.tar.gz"), cwd=out)
    next(out.glob("cudaimg-*/")).rename(out / "moved here")
    return out


def in_bare_debian(version, release, directory, script, env=()):
    """Runs a script in a Debian that has only this host's settings for its package sources."""
    host = build_once(f"bare-{version}", f"base: debian:{version}\n")
    volumes = [f"{release}:/release:ro", f"{directory}:/project", f"{DATA}/release-cache:/cache"]
    (DATA / "release-cache").mkdir(exist_ok=True)
    settings = ["/etc/pip.conf", "/etc/uv", Path.home() / ".config/pip", Path.home() / ".condarc"]
    settings += ["/etc/apt/sources.list", "/etc/apt/sources.list.d"]
    volumes += [f"{path}:{path}:ro" for path in settings if Path(path).exists()]
    names = [n for n in os.environ if n.upper().endswith(("_INDEX_URL", "_PROXY"))]
    if authorities := os.environ.get("SSL_CERT_FILE"):
        volumes.append(f"{authorities}:/etc/ssl/certs/ca-certificates.crt:ro")
        names.append("SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt")
    arguments = [f"--volume={volume}" for volume in volumes] + ["--workdir=/project"]
    arguments += [f"--env={name}" for name in [*names, "CUDAIMG_CACHE_DIR=/cache", *env]]
    return host.shell(script, *arguments)


@needs_release
@pytest.mark.parametrize(("version", "form"), [(11, "tarball"), (12, "deb"), (13, "tarball")])
def test_a_release_does_the_main_job_on_a_bare_debian(release, directory, version, form):
    install = {
        "tarball": "ln -s '/release/moved here/bin/cudaimg' /usr/local/bin",
        "deb": "dpkg --install /release/*.deb >&2; test -s /usr/share/man/man1/cudaimg.1",
    }[form]
    # UTF-16 needs one of the host's glibc modules, and `localhost` its name service.
    (directory / "app.yaml").write_text(f"{SPEC}run: [echo {os.urandom(4).hex()} > /x]", "utf-16")
    (directory / "conda.yaml").write_text("base: debian:12\nconda: [zlib]\n")
    with Registry(directory / "registry", secure=True) as registry:
        script = f"""{install}; test ! -e /usr/bin/python3
            cudaimg lock conda.yaml; cudaimg build app.yaml >digest
            cudaimg run oci:app.oci -- python -c "{IMPORT[-1]}"
            mkdir -p /etc/docker/certs.d/{registry.host}
            cp registry/{registry.certificate.name} /etc/docker/certs.d/{registry.host}/ca.crt
            cudaimg push oci:app.oci {registry.host}/app | cmp - digest
            cudaimg verify oci:app.oci --launcher env --json >verified || true"""
        login = [f"CUDAIMG_REGISTRY={registry.host}", f"CUDAIMG_REGISTRY_USER={USER}"]
        login.append(f"CUDAIMG_REGISTRY_PASSWORD={PASSWORD}")
        assert in_bare_debian(version, release, directory, script, login) == "ok\n"
    assert json.loads((directory / "verified").read_text())["probes"][0]["probe"] == "driver"


@needs_release
def test_a_release_has_a_licence_for_all_that_it_carries(release):
    licences = release / "moved here/share/doc/cudaimg/licences"
    packages = [line.split(":")[0] for line in (licences / "SOURCES").read_text().splitlines()]
    assert {"libc6", "libcurl4", "gpgv", "uv", "micromamba"} <= {
        name.removesuffix("t64") for name in packages
    }
    assert all((licences / name).stat().st_size > 0 for name in packages)


def main_job(program, directory):
    project = Project(directory, SPEC)
    project.launcher = [program]
    project.build()
    assert project.cudaimg("run", project.image.reference, *IMPORT).stdout == "ok\n"


def test_cmake_installs_it(directory):
    run("cmake", "--install", BINARY.parent, "--prefix", directory / "prefix")
    assert "COMMANDS" in (directory / "prefix/share/man/man1/cudaimg.1").read_text()
    main_job(directory / "prefix/bin/cudaimg", directory / "project")


def test_a_clone_sets_itself_up(directory):
    clone = directory.with_name(f"cudaimg-clone-{os.getpid()}")
    try:
        run("git", "clone", REPOSITORY.as_uri(), clone)
        run(clone / "scripts/setup")
        main_job(clone / "build/cudaimg", directory)
    finally:
        shutil.rmtree(clone, ignore_errors=True)
