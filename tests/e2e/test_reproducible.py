"""One lock gives one digest, and a layer that does not is reported.

After a deliberate change to layers' bytes, rewrite tests/data/golden.json with
    UPDATE_GOLDEN=1 scripts/test -R reproducible
"""

import json
import os
import re

import pytest
from harness import REPOSITORY, layer_digests, run

GOLDEN = REPOSITORY / "tests/data/golden.json"


def compressors():
    """The libraries that may compress the same bytes differently in another version."""
    query = ["dpkg-query", "--show", "--showformat=${Package} ${source:Upstream-Version}\n"]
    return ", ".join(run(*query, "libdeflate0", "libisal2", "libzstd1").stdout.splitlines())


def ids_of(report):
    return [finding["id"] for finding in report["findings"]]


def test_the_digests_are_the_golden_ones(tiny):
    found = {"digests": {compressors(): {}}}
    for compression in ["zstd", "gzip"]:
        report = tiny.build("--compression", compression)
        found["digests"][compressors()][compression] = report["digest"]
        diff_ids = dict(
            zip(layer_digests(report), tiny.image.config["rootfs"]["diff_ids"], strict=True)
        )
        assert found.setdefault("diff_ids", diff_ids) == diff_ids
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(json.dumps(found, indent=2) + "\n")
    golden = json.loads(GOLDEN.read_text())
    assert found["diff_ids"] == golden["diff_ids"]
    if compressors() not in golden["digests"]:
        pytest.skip("the diff IDs hold; no digests are on record for " + compressors())
    assert found["digests"] == golden["digests"]


def test_the_host_does_not_reach_the_digest(tiny):
    digest = tiny.build("--jobs=7")["digest"]
    tiny.become_ordinary_user()
    tiny.env |= {"TZ": "Asia/Tokyo", "LC_ALL": "C", "SOURCE_DATE_EPOCH": "1"}
    tiny.options["umask"] = 0o077
    os.utime(tiny.directory / "src/main.py", (5, 5))
    report = tiny.build("--jobs=1", "--check-reproducible")
    assert report["digest"] == digest and report["findings"] == []


@pytest.mark.parametrize(
    ("field", "finding"), [("diff_id", "layer-differs"), ("sha256", "layer-recompressed")]
)
def test_a_layer_that_differs_from_its_record_is_reported_until_it_is_accepted(
    tiny, field, finding
):
    tiny.build()
    right = tiny.lock.read_text()
    wrong = re.sub(
        rf'(?s)(name = "environment".*?{field} = ")\w+', rf"\g<1>{'0' * 64}", right, count=1
    )
    tiny.lock.write_text(wrong)
    assert ids_of(tiny.build()) == ids_of(tiny.build("--locked")) == [finding]
    assert tiny.lock.read_text() == wrong
    assert ids_of(tiny.build("--accept-layers")) == []
    assert tiny.lock.read_text() == right


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("echo same > /a; date +%N > /b; date +%N > /c", "the content of `/b` differs"),
        ("ln -s $(date +%N) /link", "the target of `/link` differs"),
        ("mktemp /srv/XXXXXXXX", "has `/srv/"),
    ],
)
def test_a_second_build_names_the_first_file_that_differs(project, directory, step, reason):
    project.describe(f"run: [mkdir /steady, '{step} # {directory.name}', date +%N > /later]")
    result = project.cudaimg("build", "app.yaml", "--check-reproducible", "--json", status=3)
    [finding] = json.loads(result.stdout)["findings"]
    assert finding["id"] == "not-reproducible"
    assert f"`run {step[:20]}" in finding["message"] and reason in finding["message"]
    assert not project.image.directory.exists() and "allow" not in result.stderr
