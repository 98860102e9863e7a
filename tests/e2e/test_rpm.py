"""`packages` on a base with rpm: a Debian image that has rpm and has lost dpkg's database."""

import shutil
import tomllib

import pytest
from conftest import rpm_tools
from harness import Project, layer_digests, run
from packages import fill, make_rpm, make_wheel
from servers import FileServer, RpmRepository, SigningKey
from vendoring import build_years_later, vendor

REPOS = """[baseos]
mirrorlist={url}/mirrors-$basearch-${{releasever}}$rltype
gpgkey=file:///etc/pki/key
[crb]
metalink={url}/metalink
enabled=0
gpgkey=file:///etc/pki/key
"""

MODULES = """---
document: modulemd
version: 2
data:
  name: node
  stream: "{0}"
  version: 1
  context: abcd
  arch: x86_64
  summary: none
  description: none
  license: {{module: [MIT]}}
  dependencies: [{{requires: {{platform: [el9]}}}}]
  artifacts: {{rpms: ["node-0:{0}-1.x86_64"]}}
...
"""
DEFAULTS = '---\ndocument: modulemd-defaults\nversion: 1\ndata: {module: node, stream: "16"}\n...\n'


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The tests have one server, key, base and cache, so that the base is unpacked once."""
    path = tmp_path_factory.mktemp("rpm")
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def key(shared):
    made = SigningKey(shared / "key", "rsa2048")
    yield made
    made.close()


@pytest.fixture(scope="module")
def shared_server(shared):
    with FileServer(shared / "served") as running:
        yield running


@pytest.fixture
def server(shared_server):
    shutil.rmtree(shared_server.root)
    mirrors = f"# why\n{shared_server.url}/gone/\n{shared_server.url}/$basearch/\n"
    fill(shared_server.root, {"mirrors-x86_64-9": mirrors})
    return shared_server


@pytest.fixture(scope="module")
def rpm_system(shared, shared_server, key):
    """The image, with `old` 1 and a provider of /bin/sh in its database."""
    project = Project(shared / "system", cache=shared / "cache")
    make_rpm(project.directory / "rpms", "shell", "1", "Provides: /bin/sh, libc.so.6(GLIBC_2.34)")
    make_rpm(project.directory / "rpms", "old", "1", "Epoch: 2", files={"usr/bin/old": "1"})
    repos = REPOS.format(url=shared_server.url)
    settings = {"yum.repos.d/a.repo": repos, "dnf/vars/rltype": "\n", "pki/key": key.armoured}
    fill(project.directory / "etc", settings)
    project.spec.write_text(
        f"base: {rpm_tools().image.reference}\n"
        "files: [{from: rpms, to: /rpms}, {from: etc, to: /etc}]\nrun:\n"
        "- mkdir -p /etc/rpm; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros;\n"
        "  rpm --install /rpms/*; rm -r /rpms /var/lib/dpkg /etc/os-release;\n"
        "  printf 'ID=rocky\\nVERSION_ID=\"9.5\"\\n' >/etc/os-release\n"
    )
    project.build()
    return project.image


@pytest.fixture
def app(directory, index, shared, rpm_system, server, key, tmp_path):
    """`app.baseos` is the base's repository, and `app.extend` adds files to the base."""
    project = Project(directory / "project", cache=shared / "cache")
    project.use_index(index.url)
    base = rpm_system.copy_to(project.directory / "base")

    def extend(files):
        tree = tmp_path / str(len(base.layers))
        fill(tree, files)
        run("umoci", "insert", "--rootless", "--image", f"{base.directory}:latest", tree, "/")

    project.baseos, project.extend = RpmRepository(server, key, "x86_64"), extend
    project.describe = lambda text: project.spec.write_text(f"base: oci:base\n{text}\n")
    return project


def test_the_bases_rpm_installs_and_its_database_stays_true(app):
    post = "%attr(640, root, mail) /etc/app\n%post\necho configured >/etc/made\n"
    needs = "Requires: /usr/bin/helper, (old >= 2:2 if shell), libc.so.6(GLIBC_2.34)\nRecommends: g"
    app.baseos.add("app", "1", needs, {"etc/app": ""}, sections=post)
    app.baseos.add("helper", "1", files={"usr/bin/helper": ""}, arch="noarch")
    app.baseos.add("old", "2", "Epoch: 2", {"usr/bin/new": ""})
    app.baseos.add("old", "3", "Epoch: 2", arch="i686")
    for name in ["gcc-c++", "make", "g"]:
        app.baseos.add(name, "11", files={f"usr/bin/{name}": f"#!/bin/sh\necho {name} ran\n"})
    app.baseos.publish()
    app.describe("packages: [app]\nbuild: {run: [gcc-c++ >out], keep: {out: /out}}")
    assert app.resolve()["packages"] == {"app": "1-1", "helper": "1-1", "old": "2:2-1"}
    assert set(tomllib.loads(app.lock.read_text())["stage"]["rpms"]) == {"gcc-c++", "make"}
    report = app.build()
    script = """rpm -qa --qf '%{NVR}\\n' | sort; rpm -Va --nofiles; test ! -e /usr/bin/old
        cat /etc/made /out; grep -c pkg:rpm/rocky/app@1-1 /opt/cudaimg/packages"""
    expected = "app-1-1\nhelper-1-1\nold-2-1\nshell-1-1\nconfigured\ngcc-c++ ran\n1\n"
    assert app.shell(script) == expected
    position = [layer["name"] for layer in report["layers"]].index("OS packages")
    assert app.image.entries(slice(position, position + 1))["etc/app"].gid == 8

    app.become_ordinary_user()
    assert layer_digests(app.build("--locked")) == layer_digests(report)


def test_only_a_modules_active_stream_counts(app):
    for version in ["16", "18", "20", "22"]:
        app.baseos.add("node", version)
    modules = "".join(MODULES.format(stream) for stream in [16, 18, 20]) + DEFAULTS
    (app.baseos.root / "modules.yaml").write_text(modules)
    app.baseos.publish()
    app.describe("packages: [node]")
    assert app.resolve()["packages"] == {"node": "16-1"}
    app.extend({"etc/dnf/modules.d/node.module": "[node]\nstream=18\nstate=enabled\n"})
    assert app.resolve()["packages"] == {"node": "18-1"}


def test_a_disabled_repository_is_enabled_by_name_and_held_to_its_metalink(app, server, key):
    app.baseos.add("other", "1")
    app.baseos.publish()
    crb = RpmRepository(server, key, "crb")
    crb.add("ninja-build", "1")
    crb.publish()
    repomd = run("sha256sum", "repodata/repomd.xml", cwd=crb.root).stdout.split()[0]
    link = f'<url protocol="http">{crb.url}/repodata/repomd.xml</url>'
    app.describe("packages: [ninja-build]")
    assert "has no package `ninja-build`" in app.build_error(2)
    app.describe("packages: [ninja-build]\nrepositories: [{components: [crb]}]")
    (server.root / "metalink").write_text(f"<metalink><hash>0</hash>{link}</metalink>")
    assert "names another hash" in app.build_error(1)
    (server.root / "metalink").write_text(f"<metalink><hash>{repomd}</hash>{link}</metalink>")
    assert app.resolve()["packages"] == {"ninja-build": "1-1"}


def test_a_signature_that_fails_names_the_repository_and_the_key(app, server, directory):
    app.baseos.add("unsigned", "1", signed=False)
    app.baseos.publish()
    app.describe("packages: [unsigned]")
    assert "`unsigned` from `baseos`\n  cause: it is not signed" in app.build_error(1)

    other = RpmRepository(server, SigningKey(directory / "vendor", "rsa2048"), "rhel9")
    other.add("tool", "1")
    (app.directory / "key.pub").write_text(app.baseos.key.armoured)
    url = f"{server.url}/rhel$releasever"
    app.describe(f"packages: [tool]\nrepositories: [{{url: '{url}', key: key.pub}}]")
    for signed, subject in [(False, "the package `tool` from"), (True, "the repository")]:
        other.publish(signed)
        app.lock.unlink()
        error = app.build_error(1)
        assert f"{subject} `{url}`" in error and f"the key {other.key.id}, which is not" in error
    other.key.close()
    (app.directory / "key.pub").write_text(other.key.armoured)
    app.build()
    assert app.shell("rpm -q tool") == "tool-1-1.x86_64\n"


def test_vendored_packages_give_the_same_digest_after_their_key_has_expired(app, directory):
    app.baseos.key = SigningKey(directory / "old", "rsa2048", expired=True)
    app.baseos.add("tool", "1", files={"usr/bin/tool": ""})
    app.baseos.publish()
    app.baseos.key.close()
    app.extend({"etc/pki/key": app.baseos.key.armoured})
    app.describe("packages: [tool]")
    digest = app.build()["digest"]
    vendor(app)
    assert build_years_later(app, "gpgv")["digest"] == digest


def test_a_package_cannot_delete_by_a_files_name(app):
    app.baseos.add("odd", "1", files={"etc/a": "", "usr/.wh.bin": ""})
    app.baseos.publish()
    app.describe("packages: [odd]")
    assert "`odd` 1-1\n  cause: an image cannot hold `/usr/.wh.bin`" in app.build_error(1)


def test_nvidias_rpm_installer_is_a_repository(app, server, key, index):
    app.baseos.add("dkms", "1")
    app.baseos.publish()
    local = RpmRepository(server, key, "local")
    local.add("cuda-cudart-12-8", "12.8.90")
    local.add("kmod-nvidia-open-dkms", "570", "Requires: dkms\nProvides: nvidia-kmod")
    local.add("cuda-12-8", "12.8.1", "Requires: nvidia-kmod")
    local.publish()
    (local.root / "D42D0685.pub").write_text(key.armoured)
    name = "cuda-repo-rhel9-12-8-local"
    gzip = "%define _binary_payload w9.gzdio"
    installer = make_rpm(app.directory, name, "12.8.1", gzip, files={f"var/{name}": local.root})
    shutil.rmtree(local.root)
    index.add(make_wheel("nvidia-cuda-nvrtc-cu12", "12.8.93"))
    cuda = f"cuda: {{version: 12.8, libraries: [cudart], installer: {{path: {installer.name}}}}}"
    app.describe(cuda)
    assert app.resolve()["packages"] == {"cuda-cudart-12-8": "12.8.90-1"}
    app.describe(f"{cuda}\npackages: [cuda-12-8]")
    assert "use `cuda-toolkit-12-8`" in app.build_error(2)
