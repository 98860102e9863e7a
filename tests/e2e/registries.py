"""A real registry on loopback, and a scriptable front for one."""

import base64
import http.client
import http.server
import json
import re
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

from harness import run
from servers import make_certificate

USER, PASSWORD = "me", "hunter:2"
MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in ["oci.image.manifest.v1", "oci.image.index.v1", "docker.distribution.manifest.v2"]
)


class Registry:
    """Debian's docker-registry. With `secure`, it has TLS and wants USER and PASSWORD."""

    def __init__(self, directory, secure=False):
        directory.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.host = f"localhost:{self.port}"
        self.storage = directory / "docker/registry/v2"
        settings = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(directory)}},
            "http": {"addr": f"127.0.0.1:{self.port}", "relativeurls": not secure},
        }
        if secure:
            self.certificate, key = make_certificate(directory)
            settings["http"]["tls"] = {"certificate": str(self.certificate), "key": str(key)}
            run("htpasswd", "-Bbc", directory / "htpasswd", USER, PASSWORD)
            settings["auth"] = {"htpasswd": {"realm": "test", "path": str(directory / "htpasswd")}}
        (directory / "settings.yml").write_text(json.dumps(settings))
        with open(directory / "log", "w") as log:
            command = ["docker-registry", "serve", directory / "settings.yml"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def __enter__(self):
        for _ in range(500):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise TimeoutError("the registry did not start")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        request = urllib.request.Request(
            f"http://{self.host}/v2/{path}", headers={"Accept": MANIFESTS}
        )
        return urllib.request.urlopen(request)

    def digest_of(self, repository, tag):
        try:
            return self.get(f"{repository}/manifests/{tag}").headers["Docker-Content-Digest"]
        except urllib.error.HTTPError:
            return None

    def artifact(self, repository, digest, kind):
        """The first part of the artifact of this kind that refers to `digest`."""
        index = json.load(self.get(f"{repository}/manifests/{digest.replace(':', '-')}"))
        [entry] = [entry for entry in index["manifests"] if entry["artifactType"] == kind]
        manifest = json.load(self.get(f"{repository}/manifests/{entry['digest']}"))
        assert manifest["subject"]["digest"] == digest
        return self.get(f"{repository}/blobs/{manifest['layers'][0]['digest']}").read()

    def lose(self, digest):
        name = digest.removeprefix("sha256:")
        (self.storage / "blobs/sha256" / name[:2] / name / "data").unlink()


class FrontHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        if self.rfile.peek(1)[:1] != b"\x16":  # The start of a TLS handshake.
            super().handle()

    def answer(self, status, headers=(), body=b"", length=None):
        self.send_response(status)
        for name, value in dict(headers).items():
            if name.lower() not in ["content-length", "transfer-encoding", "date", "server"]:
                self.send_header(name, value)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def forward(self, path=None):
        """The real registry's answer, as the arguments of `answer`."""
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.registry.port)
        upstream.request(self.command, path or self.path, self.body, dict(self.headers))
        response = upstream.getresponse()
        return [
            response.status,
            dict(response.headers),
            response.read(),
            response.headers["Content-Length"],
        ]

    def issue_token(self):
        front = self.server
        form = urllib.parse.parse_qs(self.body.decode() or urllib.parse.urlsplit(self.path).query)
        basic = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != basic and form.get("refresh_token") != ["refresh me"]:
            return self.answer(401)
        token = f"token{len(front.requests)}"
        front.tokens[f"Bearer {token}"] = " ".join(form["scope"])
        self.answer(200, body=json.dumps({"access_token": token}).encode())

    def is_allowed(self):
        scopes = self.server.tokens.get(self.headers["Authorization"], "")
        found = re.match(r"/v2/(.+)/(blobs|manifests|referrers)/", self.path)
        action = "pull" if self.command in ["GET", "HEAD"] else "pull,push"
        return found and f"repository:{found[1]}:{action}" in scopes

    def serve(self):
        front = self.server
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        line = f"{self.command} {self.path}"
        front.requests.append((line, self.headers))
        if self.path.startswith("/token"):
            return self.issue_token()
        if front.tokens is not None and not self.is_allowed():
            challenge = f'Bearer realm="http://{front.host}/token",service="a,b"'
            return self.answer(401, {"WWW-Authenticate": challenge})
        with front.lock:
            fault = next((f for f in front.faults if f["left"] and re.search(f["on"], line)), None)
            if fault:
                fault["left"] -= 1
        if fault:
            return fault["action"](self)
        self.answer(*self.forward())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = serve


class Front(http.server.ThreadingHTTPServer):
    """Passes requests on to a registry. It can ask for tokens, and misbehave on request."""

    request_queue_size = 64

    def __init__(self, registry):
        super().__init__(("127.0.0.1", 0), FrontHandler)
        self.registry = registry
        self.host = f"127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        self.tokens = None
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def inject(self, pattern, action, times=1):
        """`action` answers the next requests whose "METHOD PATH" holds `pattern`."""
        self.faults.append({"on": pattern, "action": action, "left": times})
        return self.faults[-1]

    def seen(self, pattern):
        return [headers for line, headers in self.requests if re.search(pattern, line)]

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
