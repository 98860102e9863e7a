"""pip's `--trusted-host`, against servers whose certificate nobody vouches for."""

import ssl

import pytest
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

    def start(name):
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
