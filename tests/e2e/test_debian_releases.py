"""Each Debian release, from the real archives."""

import os
import re
import socket
import ssl
import threading

import pytest
from harness import NOBODY, Project, layer_digests
from servers import make_certificate
from vendoring import vendor

RELEASES = {"11": "3.9", "12": "3.11", "13": "3.13"}


@pytest.fixture
def tls_port(directory):
    """Accepts one TLS connection, with the certificate `directory`/local.crt."""
    certificate, key = make_certificate(directory)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as listener:
        threading.Thread(target=listener.accept, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.mark.parametrize("release", RELEASES)
def test_the_system_works_and_is_the_same_for_everyone(directory, tls_port, release):
    project = Project(
        directory / "first",
        f"""base: debian:{release}
cuda: {{version: 13.0, libraries: [cudart, crt]}}
packages: [gcc, libc6-dev{", default-jre-headless" if release == "12" else ""}]
pip: [six]
""",
    )
    first = project.build("--jobs=2")
    entries = project.image.entries()
    assert (entries["etc/shadow"].gid, entries["etc/shadow"].mode) == (42, 0o640)
    assert entries["lib"].issym()

    # The host's package cache may use a private certificate authority, so the image is given the
    # host's trusted ones the usual way.
    output = project.shell(
        f"""test -z "$(dpkg --audit; dpkg --verify)"
        cut -d: -f3 /etc/shadow | sort -u | tail -1
        echo '#include <cuda_runtime.h>
        int main() {{ int v; cudaRuntimeGetVersion(&v); return v != CUDART_VERSION; }}' >/tmp/a.c
        cc /tmp/a.c -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcudart -o /tmp/a; /tmp/a
        python -c 'import os, ssl, sys; print("%d.%d" % sys.version_info[:2])
assert len(os.listdir(ssl.get_default_verify_paths().capath)) > 100'
        test {release} != 12 || keytool -list -cacerts -storepass changeit | grep -q trusted
        cp /host/local.crt /usr/local/share/ca-certificates; update-ca-certificates >/dev/null 2>&1
        python -c 'import socket, ssl; ssl.create_default_context().wrap_socket(
            socket.create_connection(("127.0.0.1", {tls_port})), server_hostname="localhost")'
        pip install --quiet --cert /host.crt idna; pip uninstall --quiet --yes six
        python -c 'import idna'; ! python -c 'import six' 2>/dev/null || exit 1
        options='{"" if os.geteuid() == 0 else "-oAPT::Sandbox::User=root"}'
        apt-get $options update -eany >&2; apt-get $options install --yes hello >&2; hello
        /opt/cudaimg/verify >&2 || test $? = 5""",
        *["-v", f"{directory}:/host:ro", "-v", "/etc/ssl/certs/ca-certificates.crt:/host.crt:ro"],
        *[word for name in ["PIP_INDEX_URL", "http_proxy", "https_proxy"] for word in ["-e", name]],
    )
    password_day, python, greeting = output.splitlines()
    assert int(password_day) == 3653  # 1980-01-02, not the day of the build
    assert (python, greeting) == (RELEASES[release], "Hello, world!")

    pinned = re.findall(r"(?m)^sha256 = .*\nsize = .*\n(?!diff_id)", project.lock.read_text())
    assert vendor(project, directory / "inputs")["files"] == len(set(pinned))
    other = Project(directory / "another place", project.spec.read_text())
    other.lock.write_text(project.lock.read_text())
    other.become_ordinary_user()
    other.options["umask"] = 0o077
    other.env |= {"TZ": "Asia/Tokyo", "LANG": "C", "SOURCE_DATE_EPOCH": "5"}
    other.launcher = ["faketime", "-m", "+3 days", *other.launcher]
    second = other.build("--locked", "--jobs=1", "--offline", "--from", directory / "inputs")
    assert layer_digests(second) == layer_digests(first)
    assert second["digest"] == first["digest"]
    assert os.geteuid() != 0 or other.image.directory.stat().st_uid == NOBODY
    assert other.shell("python -c 'import six; print(six.__name__)'") == "six\n"
