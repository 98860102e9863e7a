"""Several variants from one spec and one lock."""

import json
import os
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import layer_digests
from packages import make_wheel

MATRIX = """pip: {packages: [common], bytecode: false}
matrix:
  tool: {old: {pip: [tool==1]}, new: {pip: [tool==2]}}
  workdir: [/a, /b]
"""
NAMES = ["old-a", "old-b", "new-a", "new-b"]


@pytest.fixture
def app(project, index):
    for name, version in [("common", "1"), ("tool", "1"), ("tool", "2")]:
        index.add(make_wheel(name, version))
    project.describe(MATRIX)
    return project


def versions(app, *arguments):
    return {name: image["wheels"] for name, image in app.resolve(*arguments)["images"].items()}


def test_each_variant_is_an_image_under_its_own_tag(app):
    lines = app.cudaimg("build", "app.yaml").stdout.splitlines()
    tags = {
        entry["annotations"]["org.opencontainers.image.ref.name"]: entry["digest"]
        for entry in app.image.index["manifests"]
    }
    assert lines == [f"{tags[name]} {name}" for name in NAMES] and len(set(tags.values())) == 4
    script = "import os, tool; print(tool.version, os.getcwd())"
    assert app.cudaimg("run", "oci:app.oci:new-b", "--", "python", "-c", script).stdout == "2 /b\n"

    app.use_empty_cache()
    one = app.build("--variant=old-b", "--locked", "-o", "oci-archive:{tool}.tar")
    assert (one["variant"], one["digest"]) == ("old-b", tags["old-b"])
    assert one["images"] == ["oci-archive:old.tar"]


def test_a_variant_is_the_image_that_its_own_spec_gives(app):
    digest = app.build("--variant=new-a")["digest"]
    app.describe("pip: {packages: [common, tool==2], bytecode: false}\nworkdir: /a")
    assert app.build()["digest"] == digest
    assert "images" not in tomllib.loads(app.lock.read_text())


def test_common_layers_are_made_and_sent_once(app, registry):
    app.use_empty_cache()
    result = app.cudaimg("build", "app.yaml", "--json", "--push", f"{registry.host}/app")
    reports = json.loads(result.stdout)["variants"]
    assert result.stderr.count("Built environment") == 1
    assert len({layer_digests(report)["environment"] for report in reports}) == 1
    assert [registry.digest_of("app", name) for name in NAMES] == [r["digest"] for r in reports]
    assert all(report["uploaded_bytes"] < 200_000 for report in reports[1:])

    app.use_empty_cache("another")
    again = app.cudaimg("build", "app.yaml", "--push", f"{registry.host}/app:v1-{{variant}}")
    assert "Built" not in again.stderr
    assert registry.digest_of("app", "v1-new-b") == reports[3]["digest"]


def test_pins_stay_as_variants_come_and_go(app, index):
    assert versions(app)["new-a"] == {"common": "1", "pip": "1.0", "tool": "2"}
    index.add(make_wheel("common", "2"))
    index.add(make_wheel("extra", "1"))
    app.describe(MATRIX.replace("old: {pip: [tool==1]}", "more: {pip: [extra]}"))
    assert "`matrix` or `platforms` changed" in app.build_error(2, "--locked")
    locked = versions(app)
    assert set(locked) == {"more-a", "more-b", "new-a", "new-b"}
    assert {wheels["common"] for wheels in locked.values()} == {"1"}

    upgraded = versions(app, "--upgrade-package=common", "--upgrade-package=extra")
    assert {wheels["common"] for wheels in upgraded.values()} == {"2"}
    app.describe(MATRIX.replace("old: {pip: [tool==1]}", "more: {pip: [absent]}"))
    before = app.lock.read_text()
    assert "`pip` changed for more-a" in app.build_error(2, "--locked")
    assert "cannot lock more-a" in app.build_error(2) and app.lock.read_text() == before


def test_the_list_suits_github_and_gitlab(app):
    assert app.cudaimg("variants", "app.yaml").stdout.split() == NAMES
    [line] = app.cudaimg("variants", "app.yaml", "--json").stdout.splitlines()
    assert json.loads(line)["include"][1] == {"variant": "old-b", "tool": "old", "workdir": "/b"}
    template = json.loads(app.cudaimg("variants", "app.yaml", "--gitlab").stdout)
    assert template == {".variants": {"parallel": {"matrix": [{"VARIANT": NAMES}]}}}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--variant=nwe-a", "did you mean `new-a`?"),
        ("--platform=linux/arm64", "has no image for linux/arm64"),
        ("--push=localhost:1/app:v1", "two variants would go to `localhost:1/app:v1`"),
        ("-o oci-archive:{tool}.tar", "two variants would go to `old.tar`"),
        ("--digest-file=digest", "put {variant} in that name"),
        ("--build-on=slurm", "requires --push"),
        ("--job-option=--hold", "requires --on or --build-on"),
    ],
)
def test_a_call_that_cannot_work_is_refused_before_any_work(app, arguments, reason):
    assert reason in app.build_error(2, *arguments.split())
    assert not app.lock.exists()


class Meeting(BaseHTTPRequestHandler):
    """Answers a request only when a second one has come."""

    barrier = threading.Barrier(2)

    def do_GET(self):
        self.barrier.wait(timeout=300)
        self.send_response(204)
        self.end_headers()


def test_variants_are_built_together_and_a_common_step_runs_once(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Meeting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        meet = f"""python3 -c 'import urllib.request as u; u.urlopen("{url}")'"""
        steps = {name: {"run": {"command": f"{meet} >/{name}", "network": True}} for name in "ab"}
        common = f"echo {os.urandom(4).hex()} >/common"
        project.describe(f"run: {common}\nmatrix: {json.dumps({'step': steps})}")
        log = project.cudaimg("build", "app.yaml", "--jobs=2").stderr
        server.shutdown()
    assert log.count(f"Running step {common}") == 1 and log.count("Finished") == 2


def test_a_failing_layer_stops_every_variant(project):
    project.describe("matrix: {step: {good: {run: ['true']}, bad: {run: ['false']}}}")
    assert "exited with status 1" in project.build_error(1)
    assert not project.image.directory.exists()


def test_a_variant_that_fails_late_leaves_the_earlier_results(project):
    project.describe("matrix: {place: {good: {}, bad: {}}}")
    (project.directory / "good").mkdir()
    result = project.cudaimg(
        "build", "app.yaml", "--json", "--digest-file={place}/digest", status=1
    )
    good, bad = json.loads(result.stdout)["variants"]
    assert good["images"] and "bad/digest" in bad["error"]
