"""Logins and faults. Each ends in a whole image, or a clear error with the old tag untouched."""

import base64
import hashlib
import json
import random
import shutil
import time

import pytest
from harness import Project, run, skopeo_copy
from registries import PASSWORD, USER, Front, Registry


@pytest.fixture
def project(directory):
    """Its `images` are two small ones, made by umoci."""
    made = Project(directory / "project")
    made.use_empty_cache()
    made.env |= {
        "DOCKER_CONFIG": str(made.directory),
        "REGISTRY_AUTH_FILE": str(made.directory / "auth.json"),
        "XDG_CONFIG_HOME": str(made.directory),
    }
    run("umoci", "init", "--layout", "images", cwd=made.directory)
    for tag in ["old", "new"]:
        (made.directory / "noise").write_bytes(random.Random(tag).randbytes(2_000_000))
        run("umoci", "new", "--image", f"images:{tag}", cwd=made.directory)
        run(
            "umoci",
            "insert",
            "--rootless",
            "--image",
            f"images:{tag}",
            "noise",
            "/n",
            cwd=made.directory,
        )
    return made


@pytest.fixture
def front(registry, project):
    project.cudaimg("push", "oci:images:old", f"{registry.host}/app")
    with Front(registry) as running:
        running.old = registry.digest_of("app", "latest")
        yield running


def push(project, front, repository="app"):
    digest = project.cudaimg("push", "oci:images:new", f"{front.host}/{repository}").stdout.strip()
    assert front.registry.digest_of(repository, "latest") == digest != front.old
    copy = project.directory / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    skopeo_copy(f"docker://{front.registry.host}/{repository}", f"dir:{copy}")


def push_error(project, front):
    error = project.cudaimg("push", "oci:images:new", f"{front.host}/app", status=1).stderr
    assert front.registry.digest_of("app", "latest") == front.old
    assert "hunter" not in error and "_state" not in error
    return error


def log_in(project, host, password=PASSWORD):
    project.env |= {
        "CUDAIMG_REGISTRY": host,
        "CUDAIMG_REGISTRY_USER": USER,
        "CUDAIMG_REGISTRY_PASSWORD": password,
    }


def status(code, headers=()):
    return lambda request: request.answer(code, headers)


def hang_up(request):
    request.close_connection = True


def cut_short(request):
    code, headers, body, length = request.forward()
    request.answer(code, headers, body[: len(body) // 2], length)
    request.close_connection = True


def stall(request):
    time.sleep(15)


def altered(change):
    def action(request):
        response = request.forward()
        change(response)
        request.answer(*response)

    return action


@pytest.mark.parametrize(
    ("pattern", "action"),
    [
        ("GET /v2/$", status(503)),
        ("HEAD", status(502)),
        ("POST", status(429)),
        ("PATCH", status(500)),
        ("PATCH", hang_up),
        ("PATCH", stall),
        ("PUT .*digest=", status(404)),
        ("PUT .*/manifests/latest", status(500)),
    ],
)
def test_a_passing_fault_does_not_stop_a_push(project, front, pattern, action):
    project.env["CUDAIMG_STALL_SECONDS"] = "2"
    fault = front.inject(pattern, action, times=1 if action is stall else 2)
    push(project, front)
    assert fault["left"] == 0


def test_retry_after_is_respected(project, front):
    times = []
    front.inject(
        "POST", lambda r: (times.append(time.time()), r.answer(429, {"Retry-After": 2})), 2
    )
    push(project, front)
    assert times[1] - times[0] >= 2


def test_locations_may_be_relative_to_the_request(project, front):
    def shorten(response):
        response[1]["Location"] = response[1]["Location"].rpartition("/uploads/")[2]

    front.inject("POST|PATCH", altered(shorten), times=99)
    push(project, front)


@pytest.mark.parametrize(
    ("pattern", "action", "reason"),
    [
        ("PATCH", status(500), "the server answered 500"),
        ("POST", status(429, {"Retry-After": 21600}), "the server answered 429"),
        ("PUT .*/manifests/sha256", status(400), "the server answered 400"),
        (
            "PUT .*digest=",
            altered(lambda r: r[1].update({"Docker-Content-Digest": "sha256:" + "0" * 64})),
            "the registry stored sha256:000",
        ),
    ],
)
def test_a_lasting_fault_leaves_the_old_tag(project, front, pattern, action, reason):
    front.inject(pattern, action, times=99)
    error = push_error(project, front)
    assert f"cannot push to `{front.host}/app`" in error and reason in error


@pytest.mark.parametrize(
    "refusal", [status(403), lambda r: r.answer(*r.forward(r.path.partition("?")[0]))]
)
def test_a_refused_mount_becomes_an_upload(project, front, refusal):
    push(project, front)
    fault = front.inject("POST .*mount=.*from=app", refusal, times=2)
    push(project, front, "other")
    assert fault["left"] == 0


def test_a_token_that_expires_in_mid_push_is_renewed(project, front):
    front.tokens = {}
    assert f"docker login {front.host}" in push_error(project, front)
    log_in(project, front.host, "hunter:wrong")
    assert "check that the login" in push_error(project, front)

    log_in(project, front.host)
    front.inject("PATCH", altered(lambda _: front.tokens.clear()), times=99)
    front.requests.clear()
    push(project, front)
    assert len(front.seen("GET /token")) == 3  # The first, and one after each of two blobs.
    push(project, front, "other")
    assert front.seen("scope=repository%3Aother%3Apull%2Cpush&scope=repository%3Aapp%3Apull$")


@pytest.mark.parametrize("place", ["auths", "credHelpers", "credsStore", "identity", "podman"])
def test_logins_are_found_where_people_have_them(project, front, place):
    front.tokens = {}
    auth = {"auth": base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()}
    wrong = {"auth": base64.b64encode(b"other:wrong").decode()}
    helper = project.directory / "docker-credential-test"
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper.write_text(f"#!/bin/sh\ntest \"$1 $(cat)\" = 'get {front.host}' && echo '{answer}'\n")
    helper.chmod(0o755)
    project.env["PATH"] += f":{project.directory}"
    settings = {
        "auths": {"auths": {f"https://{front.host}/v1/": auth, "elsewhere": wrong}},
        "credHelpers": {"credHelpers": {front.host: "test"}, "auths": {front.host: wrong}},
        "credsStore": {"credsStore": "test", "auths": {front.host: {}}},
        "identity": {"auths": {front.host: {"identitytoken": "refresh me", **wrong}}},
        "podman": {
            "auths": {front.host: wrong, f"{front.host}/app": auth, f"{front.host}/ap": wrong}
        },
    }[place]
    (project.directory / ("auth.json" if place == "podman" else "config.json")).write_text(
        json.dumps(settings)
    )
    push(project, front)


def test_a_login_for_another_registry_is_not_sent(project, front):
    front.tokens = {}
    log_in(project, "elsewhere.invalid")
    push_error(project, front)
    assert not any("Authorization" in headers for headers in front.seen(""))


def test_tls_and_basic_logins_work_with_the_real_registry(project, directory):
    with Registry(directory / "secure", secure=True) as secure:
        command = ["push", "oci:images:new", f"{secure.host}/app"]
        assert "SSL_CERT_FILE" in project.cudaimg(*command, status=1).stderr
        certificates = project.directory / "containers/certs.d" / secure.host
        certificates.mkdir(parents=True)
        shutil.copy(secure.certificate, certificates)
        assert "no login for" in project.cudaimg(*command, status=1).stderr
        log_in(project, secure.host)
        digest = project.cudaimg(*command).stdout.strip()
        inspect = [
            "--cert-dir",
            certificates,
            "--creds",
            f"{USER}:{PASSWORD}",
            f"docker://{secure.host}/app",
        ]
        assert json.loads(run("skopeo", "inspect", *inspect).stdout)["Digest"] == digest


def test_a_registrys_warning_is_shown_once(project, front):
    front.inject(
        "HEAD", status(404, {"Warning": '299 - "moving soon", 299 - "slow, too"'}), times=2
    )
    result = project.cudaimg("push", "oci:images:new", f"{front.host}/app")
    assert result.stderr.count(f"warning: {front.host} says: moving soon\n") == 1
    assert "says: slow, too\n" in result.stderr


def pull(project, front, **options):
    """Pulls through the front, by copying to another registry's name."""
    project.use_empty_cache("pulled")
    return project.cudaimg("push", f"{front.host}/app", f"{front.registry.host}/copy", **options)


def layer_pattern(front):
    return "GET .*" + json.load(front.registry.get("app/manifests/latest"))["layers"][0]["digest"]


@pytest.mark.parametrize("ignore_range", [False, True])
def test_a_cut_download_is_resumed(project, front, ignore_range):
    def without_range(request):
        del request.headers["Range"]
        request.answer(*request.forward())

    front.inject(layer_pattern(front), cut_short)
    if ignore_range:
        front.inject(layer_pattern(front), without_range)
    assert pull(project, front).stdout.strip() == front.old
    assert ignore_range or front.seen(layer_pattern(front))[1]["Range"].startswith("bytes=100")


@pytest.mark.parametrize(
    ("what", "reason"),
    [("layer", "not the expected file"), ("manifest", "does not match its digest")],
)
def test_wrong_bytes_from_the_server_are_refused(project, front, what, reason):
    def corrupt(response):
        response[2] = response[2][:-1] + b" "

    front.inject(
        layer_pattern(front) if what == "layer" else "GET .*/manifests/", altered(corrupt), 9
    )
    assert reason in pull(project, front, status=1).stderr
    assert front.registry.digest_of("copy", "latest") is None
    for blob in (project.directory / "pulled/v1/blobs").iterdir():
        assert hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name


def test_credentials_do_not_follow_to_another_host(project, front):
    front.tokens = {}
    log_in(project, front.host)
    with Front(front.registry) as storage:
        elsewhere = f"http://{storage.host}"
        front.inject("GET .*/blobs/", lambda r: r.answer(307, {"Location": elsewhere + r.path}), 9)
        pull(project, front)
        front.inject(
            "POST", altered(lambda r: r[1].update(Location=elsewhere + r[1]["Location"])), 9
        )
        push(project, front)
        assert storage.seen("GET") and storage.seen("PATCH")
        assert not any("Authorization" in headers for headers in storage.seen(""))


def test_attachments_are_found_on_any_page_of_the_referrers_api(tiny, registry, server):
    tiny.resolve()
    digest = tiny.build("--locked", "--push", f"{registry.host}/app")["digest"]
    listed = json.load(registry.get(f"app/manifests/{digest.replace(':', '-')}"))["manifests"]

    def page(manifests, **headers):
        headers["Content-Type"] = "application/vnd.oci.image.index.v1+json"
        return lambda r: r.answer(200, headers, json.dumps({"manifests": manifests}).encode())

    with Front(registry) as front:
        front.inject(r"/referrers/.*\?page=3$", page(listed, Link='<?page=2>; rel="prev"'))
        front.inject(r"\?page=2$", page([], Link='<?page=1>; rel="prev", <?page=3>; rel="next"'))
        front.inject("/referrers/", page([], Link=f"</v2/app/referrers/{digest}?page=2>;rel=next"))
        tiny.use_empty_cache("fresh")
        server.requests.clear()
        assert tiny.build("--locked", "--cache-from", f"{front.host}/app")["digest"] == digest
        assert len(front.seen("/referrers/")) == 3 and server.requests == []


def test_a_proxy_is_used(project, front):
    def as_proxy(request):
        request.answer(*request.forward(request.path.removeprefix(f"http://{front.registry.host}")))

    front.inject(" http://", as_proxy, times=99)
    project.env |= {"http_proxy": f"http://{front.host}", "no_proxy": ""}
    project.cudaimg("push", "oci:images:new", f"{front.registry.host}/app")
    assert front.seen("PATCH http://")
