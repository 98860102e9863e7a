"""pip's and uv's TLS settings, against servers whose certificate is their own."""

import ssl

import pytest
from harness import run
from packages import make_wheel
from servers import FileServer, PythonIndex, make_certificate


@pytest.fixture
def serve(directory):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*make_certificate(directory))

    class TlsServer(FileServer):
        def get_request(self):
            connection, address = super().get_request()
            return context.wrap_socket(connection, server_side=True), address

    def start(name, wants_certificate=False):
        if wants_certificate:
            context.load_verify_locations(directory / "local.crt")
            context.verify_mode = ssl.CERT_REQUIRED
        server = TlsServer(directory / name)
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"https://{server.host}"
        PythonIndex(server).add(make_wheel("demo", "1"))
        return server

    return start


@pytest.mark.parametrize("place", ["requirements", "pip's settings"])
def test_only_the_named_host_is_trusted(project, serve, place):
    with serve("first") as first, serve("second") as second:

        def trust(*hosts):
            lines = ["demo"]
            if place == "requirements":
                lines += [f"--trusted-host {host}" for host in hosts]
            else:
                project.env["PIP_TRUSTED_HOST"] = " ".join(hosts)
            project.describe(f"pip: {{packages: {lines}, indexes: '{first.url}/simple'}}")

        def redirect(request):
            request.send_response(302)
            request.send_header("Location", second.url + request.path)
            request.end_headers()

        project.env["UV_HTTP_RETRIES"] = "0"
        trust(second.host)
        assert "certificate" in project.build_error(1)
        trust(first.host)
        project.resolve()
        project.use_empty_cache()
        first.faults = [redirect] * 9
        assert "certificate" in project.build_error(1) and second.requests == []
        trust("127.0.0.1")
        project.resolve()
        project.build()
        assert second.requests


@pytest.mark.parametrize("setting", ["cert", "SSL_CERT_DIR", "client-cert"])
def test_certificates_serve_both_resolving_and_downloading(tiny, serve, directory, setting):
    with serve("private", wants_certificate=setting == "client-cert") as private:
        index = private.url.replace("127.0.0.1", "localhost") + "/simple"
        tiny.spec.write_text(
            f"base: oci:base\npip: {{packages: demo, indexes: '{index}', bytecode: false}}\n"
        )
        tiny.env["UV_HTTP_RETRIES"] = "0"
        assert "uv cannot reach" in tiny.build_error(1)
        certificate, both = directory / "local.crt", directory / "both"
        both.write_text(certificate.read_text() + (directory / "local.key").read_text())
        if setting == "SSL_CERT_DIR":
            run("openssl", "rehash", directory)
            tiny.env.pop("SSL_CERT_FILE", None)
            tiny.env[setting] = str(directory)
        else:
            client = f"client-cert = {both}\n" * (setting == "client-cert")
            (directory / "pip.conf").write_text(f"[global]\ncert = {certificate}\n{client}")
            tiny.env["PIP_CONFIG_FILE"] = str(directory / "pip.conf")
        tiny.resolve()
        private.requests.clear()
        tiny.build("--locked")
        assert [path for _, path in private.requests] == ["/simple/demo/demo-1-py3-none-any.whl"]
