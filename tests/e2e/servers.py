"""A web server on loopback, and the package repositories that it serves."""

import base64
import functools
import gzip
import hashlib
import http.server
import lzma
import threading

from harness import run
from packages import fill, make_deb, make_rpm


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_head(self):
        server = self.server
        server.requests.append((self.command, self.path))
        server.before_answer()
        if login := server.logins.get(self.path.split("/")[1], server.login):
            expected = "Basic " + base64.b64encode(login.encode()).decode()
            if self.headers["Authorization"] != expected:
                return self.send_error(401)
        if self.command == "GET" and self.path.endswith(".whl") and server.faults:
            return server.faults.pop(0)(self)
        return super().send_head()

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        if self.server.login or self.server.logins:
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
        super().end_headers()


class FileServer(http.server.ThreadingHTTPServer):
    """Each of `faults` answers one request for a wheel, in turn."""

    request_queue_size = 64

    def __init__(self, root):
        root.mkdir()
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=root))
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        self.before_answer = lambda: None
        self.login = None
        self.logins = {}  # For single directories.
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class PythonIndex:
    def __init__(self, server, name="simple"):
        self.root = server.root / name
        self.url = f"{server.url}/{name}"

    def add(self, wheel, with_hash=True):
        path = wheel.save(self.root / wheel.name)
        fragment = f"#sha256={hashlib.sha256(wheel.content).hexdigest()}" if with_hash else ""
        with open(path.parent / "index.html", "a") as page:
            page.write(f'<a href="{wheel.filename}{fragment}">{wheel.filename}</a>\n')
        return path


class SigningKey:
    def __init__(self, home, algorithm="ed25519", expired=False):
        """An `expired` key is made, and signs, in 2020."""
        home.mkdir(mode=0o700)
        (home / "gpg.conf").write_text("faked-system-time 20200101T000000!\n" * expired)
        self.home = home
        self.keyring = home / "public.gpg"
        self.gpg(
            "--passphrase", "", "--quick-generate-key", "test archive", algorithm, "sign", "2y"
        )
        self.gpg("--output", self.keyring, "--export")
        self.armoured = self.gpg("--armor", "--export")
        self.id = self.gpg("--list-keys", "--with-colons").split("\npub:")[1].split(":")[3]

    def gpg(self, *arguments, **options):
        return run("gpg", "--homedir", self.home, "--batch", *arguments, **options).stdout

    def close(self):
        run("gpgconf", "--homedir", self.home, "--kill", "all")


class DebianArchive:
    """Serves Debian 12's three suites, all with the same packages."""

    def __init__(self, server, key):
        self.root = server.root / "debian"
        self.url = f"{server.url}/debian"
        self.key = key
        self.variables = {
            "CUDAIMG_DEBIAN_MIRROR": self.url,
            "CUDAIMG_DEBIAN_SECURITY_MIRROR": self.url,
            "CUDAIMG_DEBIAN_KEYRING": str(key.keyring),
        }

    def add(self, name, version, fields="", scripts=None):
        return make_deb(self.root / "pool", name, version, fields, scripts)

    def publish(self, fields="", components=None, for_all=None):
        """`components` gives each one's directory of packages, and `for_all` main's binary-all."""
        lists = {
            f"{name}/binary-amd64": pool for name, pool in (components or {"main": "pool"}).items()
        }
        indexes = {
            f"{place}/Packages.xz": lzma.compress(
                run("apt-ftparchive", "packages", pool, cwd=self.root).stdout.encode()
            )
            for place, pool in (lists | ({"main/binary-all": for_all} if for_all else {})).items()
        }
        for suite in ["bookworm", "bookworm-updates", "bookworm-security"]:
            directory = self.root / "dists" / suite
            fill(directory, indexes)
            release = f"{fields}Codename: {suite}\nSHA256:\n" + "".join(
                f" {hashlib.sha256(index).hexdigest()} {len(index)} {path}\n"
                for path, index in indexes.items()
            )
            (directory / "InRelease").write_text(self.key.gpg("--clearsign", input=release))


class FlatRepository:
    """An apt repository in one directory, as NVIDIA's are."""

    def __init__(self, server, key, name="cuda"):
        self.root = server.root / name
        self.url = f"{server.url}/{name}"
        self.key = key

    def add(self, name, version, fields="", files=None):
        return make_deb(self.root, name, version, fields, files=files)

    def publish(self, inline=True):
        packages = run("apt-ftparchive", "packages", ".", cwd=self.root).stdout
        (self.root / "Packages.gz").write_bytes(gzip.compress(packages.encode()))
        release = run("apt-ftparchive", "release", ".", cwd=self.root).stdout
        (self.root / "Release").write_text(release)
        name, form = ("InRelease", "--clearsign") if inline else ("Release.gpg", "--detach-sign")
        (self.root / name).write_text(self.key.gpg("--armor", form, input=release))


class RpmRepository(FlatRepository):
    def add(self, name, version, fields="", files=None, signed=True, **options):
        path = make_rpm(self.root, name, version, fields, files=files, **options)
        settings = [f"_gpg_path {self.key.home}", f"_gpg_name {self.key.id}", "__gpg /usr/bin/gpg"]
        if signed:
            run("rpmsign", *[f"--define={setting}" for setting in settings], "--addsign", path)
        return path

    def publish(self, signed=False):
        run("createrepo_c", "--no-database", self.root)
        if signed:
            self.key.gpg("--armor", "--detach-sign", self.root / "repodata/repomd.xml")


def make_certificate(directory):
    """A self-signed certificate for localhost, and its key."""
    certificate, key = directory / "local.crt", directory / "local.key"
    run(
        *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"],
        *["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate],
        *["-addext", "basicConstraints=critical,CA:FALSE"],
    )
    return certificate, key
