"""Holds the schema, the manual, the man page and the completions to the program."""

import json
import re
import shlex

import pytest
from harness import BINARY, REPOSITORY, Project, run, write_files
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

SCHEMA = json.loads((REPOSITORY / "specs/cudaimg.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
PAGES = [*REPOSITORY.glob("*.md"), *sorted(REPOSITORY.glob("docs/*.md"))]

# For each map with fixed keys: its place in the schema, and a spec with `@` where it goes.
MAPS = {
    "": "@",
    "properties/cuda/then": "cuda: @",
    "properties/cuda/then/properties/installer": "cuda: {version: 12.8, installer: @}",
    "properties/pip/then": "pip: @",
    "properties/build": "build: @",
    "properties/verify": "verify: @",
    "definitions/file": "files: [@]",
    "definitions/step/then": "run: [@]",
    "definitions/repository": "repositories: [@]",
}


def at(place):
    schema = SCHEMA
    for name in filter(None, place.split("/")):
        schema = schema[name]
    return schema


@pytest.fixture
def problem(directory, key):
    """Gives the parser's objection to a spec, once the files that it names exist."""
    project = Project(directory / "project")

    def objection(spec):
        project.spec.write_text(spec)
        result = project.cudaimg("variants", "app.yaml", status=None)
        missing = re.search(r"there is no (?:file |directory )?`(.*)`", result.stderr)
        if not missing:
            # That objection comes only after the whole spec has been read.
            return result.stderr.replace("error: the spec has no `matrix`\n", "")
        path = project.directory / missing[1]
        assert not path.exists() and path.resolve().is_relative_to(directory)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(key.keyring.read_bytes()) if path.suffix else path.mkdir()
        return objection(spec)

    return objection


def with_base(spec):
    return spec if re.search("^base:", spec, re.MULTILINE) else f"base: debian:12\n{spec}"


def schema_errors(spec):
    return [error.message for error in VALIDATOR.iter_errors(YAML(typ="safe").load(spec))]


def test_the_schema_has_exactly_the_parsers_keys(problem):
    Draft7Validator.check_schema(SCHEMA)
    assert json.dumps(SCHEMA).count('"additionalProperties": false') == len(MAPS)
    for place, spec in MAPS.items():
        hint = problem(with_base(spec.replace("@", "{qqqqqqqq: 1}")) if place else "qqqqqqqq: 1")
        keys = re.search("use one of: (.*)", hint)[1].split(", ")
        assert sorted(at(place)["properties"]) == sorted(keys)
        assert all(key["description"] for key in at(place)["properties"].values())


@pytest.mark.parametrize(
    ("place", "spec"),
    [
        ("properties/verify/properties/allow", "verify: {allow: qqqqqqqq}"),
        ("properties/cuda/then/properties/libraries", "cuda: {version: 13, libraries: qqqqqqqq}"),
    ],
)
def test_the_schema_has_exactly_the_parsers_choices(problem, place, spec):
    choices = re.search("use one of: (.*)", problem(with_base(spec)))[1].split(", ")
    assert set(at(place)["anyOf"][0]["enum"]) - {"all"} == set(choices) - {"all"}


def test_the_schemas_examples_are_a_valid_spec(problem):
    def example(place, without=()):
        keys = at(place)["properties"].items()
        return {k: v["examples"][0] for k, v in keys if "examples" in v and k not in without}

    spec = example("", ["matrix", "platforms"]) | {
        "cuda": example("properties/cuda/then"),
        "pip": example("properties/pip/then"),
        "build": example("properties/build"),
        "verify": example("properties/verify"),
        "files": [example("definitions/file", ["from"])],
        "run": example("definitions/step/then"),
        "repositories": [example("definitions/repository")],
    }
    for text in map(json.dumps, [spec, example("")]):
        assert (problem(text), schema_errors(text)) == ("", [])


def test_the_schema_refuses_what_the_parser_does(problem):
    for spec in [
        "cuda: latest",
        "cuda: {nvcc: maybe, version: 13}",
        "workdir: app",
        "platforms: linux/s390x",
        "entrypoint: python main.py",
        "files: [{from: ., url: 'https://example.org/a', to: /a}]",
        "files: [{from: .}]",
        "files: [{from: ., to: /a, mode: rwx}]",
        "run: [{network: true}]",
        "packages: [two words]",
        "repositories: [{url: 'https://example.org/apt'}]",
        "env: [A=b]",
        "matrix: {kind: {a: {pyp: [numpy]}}}",
    ]:
        assert problem(with_base(spec)) and schema_errors(with_base(spec)), spec


def test_every_spec_in_the_manual_and_the_examples_is_valid(problem):
    blocks = [
        block
        for page in PAGES
        for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        # Kubernetes's and the CI systems' own files.
        if not re.search(r"^(spec:|jobs:|- )|^ +(script|trigger):", block, re.MULTILINE)
    ]
    files = [*REPOSITORY.glob("specs/*.yaml"), *REPOSITORY.glob("examples/**/*.yaml")]
    assert len(blocks) > 10 and len(files) > 10
    for spec in map(with_base, blocks + [file.read_text() for file in files]):
        assert (problem(spec), schema_errors(spec)) == ("", []), spec


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, path, anchor)
    readme = (REPOSITORY / "README.md").read_text()
    assert [p.name for p in REPOSITORY.glob("docs/*.md") if f"docs/{p.name}" not in readme] == []


def test_init_points_editors_at_the_schema(directory):
    project = Project(directory)
    write_files(directory, {"requirements.txt": "numpy\n"})
    project.cudaimg("init")
    spec = (directory / "cudaimg.yaml").read_text()
    path = re.match(r"# yaml-language-server: \$schema=(.*)", spec)[1]
    assert json.loads((directory / path).read_text()) == SCHEMA and schema_errors(spec) == []
    assert json.loads(project.cudaimg("schema").stdout) == SCHEMA


def test_the_man_page_and_the_manual_have_every_option():
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=run(BINARY, "man").stdout)
    assert page.stderr == ""
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  ([a-z]+) ", run(BINARY, "--help").stdout, re.MULTILINE)
    assert "build" in commands
    for command in commands:
        section = re.search(
            rf"^   cudaimg {command}\b.*?\n(?= {{0,3}}\S)", page.stdout, re.M | re.S
        )
        assert f"`{command}" in manual
        text = run(BINARY, command, "--help").stdout
        for option in set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE)) - {"--help"}:
            assert option in section[0], (command, option)
            assert option in manual, (command, option)


ZSH = """zmodload zsh/zpty; zpty shell zsh -f
zpty -w shell 'autoload compinit; compinit -uD; source <(cudaimg completions zsh)'
zpty -w shell 'report() { zle complete-word; print "<<$BUFFER"">>"; }'
zpty -w shell 'zle -N report; bindkey ^T report'
zpty -wn shell "$1"$'\\x14'; zpty -r shell shown '*<<cudaimg*>>*'
print -r -- ${${shown##*<<}%%>>*}"""


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions(shell, directory):
    def complete(line):
        words = line.split(" ")
        script = {
            "bash": f"""source <(cudaimg completions bash); COMP_WORDS=({line})
                COMP_CWORD={len(words) - 1}; _cudaimg cudaimg {words[-1]} {words[-2]}
                echo "${{COMPREPLY[@]}}" """,
            "zsh": f"set -- {shlex.quote(line)}; {ZSH}",
            "fish": f"cudaimg completions fish | source; complete -C '{line}' | cut -f1",
        }[shell]
        env = {"PATH": f"{BINARY.parent}:/usr/bin:/bin", "HOME": str(directory), "TERM": "xterm"}
        return run(shell, "-c", script, env=env, cwd=directory, timeout=300).stdout.split()[-1]

    assert complete("cudaimg gra") == "graph"
    assert complete("cudaimg build app.yaml --cache-f") == "--cache-from"
    assert complete("cudaimg graph --format mer") == "mermaid"
    assert complete("cudaimg cache pru") == "prune"


def test_help_names_each_options_value():
    commands = re.findall(r"^  ([a-z]+) ", run(BINARY, "--help").stdout, re.MULTILINE)
    text = "".join(run(BINARY, command, "--help").stdout for command in commands)
    assert "--junit FILE" in text and "--compression gzip|zstd" in text
    assert not re.findall(r"TEXT|INT\b|Excludes|Needs", text)


def test_a_command_without_its_dashes_gets_that_hint(directory):
    error = Project(directory).cudaimg("run", "oci:app.oci", "python", "-V", status=2).stderr
    assert "put -- before the command" in error
