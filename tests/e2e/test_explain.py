"""`graph` and `diff`."""

import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from harness import Image, Project, run, write_files
from packages import make_wheel

AWKWARD = """<b>&amp;"] \\N #35; `x` | *y*"""


@pytest.fixture
def app(project, index):
    """Its layers are new to the shared cache."""
    noise = os.urandom(8).hex()
    for version in ["1.0", "2.0"]:
        index.add(make_wheel("alpha", version, {"alpha.py": f"x = '{version} {noise}'"}))
    write_files(project.directory, {"src/main.py": noise, "src/old.py": ""})
    project.edit = lambda version="1.0", more="": project.describe(
        f"pip: [alpha=={version}]\nfiles: {{from: src, to: /app}}\nrun: touch /made\n{more}"
    )
    project.edit()
    return project


def forecast(project, *arguments):
    layers = json.loads(project.cudaimg("graph", "app.yaml", "--json", *arguments).stdout)["layers"]
    return {layer["name"]: layer for layer in layers}


def reasons(project, *arguments):
    """Also holds the forecast to what a build then does."""
    layers = forecast(project, *arguments).values()
    found = {layer["name"]: layer["reason"] for layer in layers if layer["state"] == "build"}
    log = project.cudaimg("build", "app.yaml", *arguments).stderr
    assert set(re.findall(r"Built (.*) \(", log)) == set(found)
    return found


def test_graph_says_what_a_build_will_do_and_why(app):
    assert reasons(app)["alpha"] == "not built yet"
    sizes = {name: layer["size"] for name, layer in forecast(app).items()}
    assert sizes == {layer["name"]: layer["size"] for layer in app.build()["layers"]}
    assert reasons(app) == {}

    (app.directory / "src/main.py").write_text(os.urandom(8).hex())
    assert reasons(app) == {
        "files /app": "the copied files changed",
        "run touch /made": "follows `files /app`",
        "pins": "follows `run touch /made`",
    }
    app.edit("2.0")
    assert reasons(app)["alpha"] == "now has alpha 2.0"
    app.edit("2.0", "env: {A: b}")
    assert reasons(app)["run touch /made"] == "`env` changed"

    app.use_empty_cache()
    assert forecast(app)["alpha"]["state"] == "recorded"
    (app.directory / "src/main.py").write_text("")
    assert forecast(app)["run touch /made"]["reason"] == "follows `files /app`"


def test_graph_leaves_out_the_files_that_the_build_does(app):
    (app.directory / "src/token").write_text("hunter2")
    options = ["--secret=TOKEN=src/token", "--digest-file=src/digest"]
    app.build(*options)
    assert reasons(app, *options) == {}
    assert "files /app" in reasons(app)


def test_graph_shows_what_variants_share(app):
    app.edit(more="matrix: {kind: {small: {}, large: {run: touch /more}}}")
    layers = forecast(app)
    assert (layers["alpha"]["images"], layers["run touch /more"]["images"]) == ([0, 1], [1])
    assert list(layers)[layers["run touch /more"]["needs"][0]] == "run touch /made"
    assert "run touch /more" not in forecast(app, "--variant", "small")


def test_a_users_text_stays_text_in_every_picture(project):
    project.describe(f"run: {json.dumps(': ' + AWKWARD)}")
    name = "run : " + AWKWARD

    def picture(form):
        return project.cudaimg("graph", "app.yaml", "--format", form).stdout

    def texts(svg):
        return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]

    assert name in picture("text")
    assert name in texts(picture("svg"))
    assert name in texts(run("dot", "-Tsvg", input=picture("dot")).stdout)
    labels = re.findall(r'^  n\d+\["([^"<>`]*)<br>', picture("mermaid"), re.MULTILINE)
    assert name in [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), text) for text in labels]


def changes(report, section):
    return {item["name"]: (item["before"], item["after"]) for item in report[section]}


def test_diff_of_images_gives_the_bytes_that_a_pull_moves(app, registry):
    name = f"{registry.host}/app"
    old = app.build("--push", f"{name}:old")
    app.edit("2.0", f"env: {{A: {json.dumps(AWKWARD)}}}")
    (app.directory / "src/old.py").unlink()
    (app.directory / "src/main.py").chmod(0o755)
    new = app.build("--push", f"{name}:new")

    def diff(*arguments):
        return app.cudaimg("diff", f"{name}:old", f"{name}:new", *arguments).stdout

    app.use_empty_cache()
    report = json.loads(diff("--json", "--files"))
    had = {layer["digest"] for layer in old["layers"]}
    assert report["pull_bytes"] == sum(x["size"] for x in new["layers"] if x["digest"] not in had)
    assert changes(report, "packages") == {"alpha (wheel)": ("1.0", "2.0")}
    assert changes(report, "settings") == {"env A": (None, AWKWARD)}
    files = changes(report, "files")
    assert files["/app/old.py"] == ("0.0 kB", None) and "/made" not in files
    assert files["/app/main.py"] == ("0.0 kB, mode 644", "0.0 kB, mode 755")

    assert re.search(r"changed +alpha \(wheel\) +1.0 -> 2.0", diff())
    [row] = [line for line in diff("--format", "markdown").splitlines() if "env A" in line]
    cell = row.split("|")[3]
    assert ElementTree.fromstring(cell).text == AWKWARD and not set("`*\\") & set(cell)
    assert app.cudaimg("diff", f"{name}:new", f"{name}:new").stdout == "No differences.\n"


def test_diff_of_locks_knows_the_bytes_only_after_a_build(app):
    def diff(old, new="app.lock", **options):
        return json.loads(app.cudaimg("diff", old, new, "--json", **options).stdout)

    app.build()
    shutil.copy(app.lock, app.directory / "old.lock")
    old_image = app.image.copy_to(app.directory / "old.oci")
    app.edit("2.0")
    app.resolve()
    report = diff("old.lock")
    assert changes(report, "packages") == {"alpha (wheel)": ("1.0", "2.0")}
    assert report["pull_bytes"] is None

    app.build()
    moved = diff(old_image.reference, Image(app.directory / "app.oci").reference)["pull_bytes"]
    assert diff("/dev/stdin", input=(app.directory / "old.lock").read_text())["pull_bytes"] == moved
    assert diff(old_image.reference)["pull_bytes"] == moved > 0
    assert changes(diff("/dev/null"), "packages")["alpha (wheel)"] == (None, "2.0")

    for wrong, reason in [("app.yaml", "is a spec"), ("old.oci", "oci:DIR"), ("x.lock", "cannot")]:
        assert reason in app.cudaimg("diff", wrong, "app.lock", status=2).stderr


def test_diff_pairs_images_as_platforms_and_variants_are_added(directory):
    project = Project(directory)

    def changed(text):
        """How many packages differ from the last lock's, in each image."""
        before = project.lock.read_text()
        project.spec.write_text(f"base: debian:12\n{text}")
        project.resolve()
        report = project.cudaimg("diff", "/dev/stdin", "app.lock", "--json", input=before).stdout
        return {image["label"]: len(image["packages"]) for image in json.loads(report)["images"]}

    project.spec.write_text("base: debian:12")
    count = len(project.resolve()["packages"])
    both = changed("platforms: [linux/amd64, linux/arm64]")
    assert both.pop("linux/arm64") > count / 2 and both == {"linux/amd64": 0}
    variants = changed("matrix: {kind: {a: {}, b: {packages: [hello]}}}")
    assert variants.pop("linux/arm64") > count / 2
    assert variants == {"a linux/amd64": 0, "b linux/amd64": 1}


def test_an_image_file_from_an_earlier_build_is_not_copied(project):
    project.describe("files: {from: ., to: /app}")
    first = project.build("-o", "oci-archive:one.tar")["digest"]
    assert project.build("-o", "docker-archive:two")["digest"] == first
    assert project.build("-o", "squashfs:three.sqsh")["digest"] == first
    assert project.build()["digest"] == first
