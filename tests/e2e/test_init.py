"""`cudaimg init`: the spec that each kind of file becomes, and what is said about the rest."""

import json
import re
import textwrap

import pytest
from harness import Project
from packages import make_wheel

BASE = "FROM nvidia/cuda:12.8.1-base-ubuntu22.04\n"
DEVEL = "FROM nvidia/cuda:12.8.1-devel-ubuntu22.04"
HEAD = "base: ubuntu:22.04\ncuda: 12.8\n"
PYTHON_HEAD = "base: ubuntu:22.04\npython: 3.10\ncuda: 12.8\n"
DEBIAN = "base: debian:12\npython: 3.11\n"


def make_project(directory, files):
    project = Project(directory / "app")
    project.use_empty_cache("../cache")
    for name, text in files.items():
        (project.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (project.directory / name).write_text(text)
    return project


def block(text):
    return textwrap.dedent(text).lstrip("\n")


def settings(spec):
    """A spec without its name, its comments and its empty lines."""
    lines = (line.split("  # ")[0] for line in spec.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(("#", "name:")))


# The files, of which the first is read; the spec; and each note's line and a part of its text.
TRANSLATIONS = {
    "requirements leave CUDA to torch": (
        {"requirements.txt": "torch==2.8.0\n", ".python-version": "3.12.4\n"},
        "base: ubuntu:24.04\npython: 3.12\npip:\n  - -r requirements.txt\n",
        [],
    ),
    "requirements that need a CUDA": (
        {"requirements.txt": "-r more/gpu.in\n-r gone.txt\n", "more/gpu.in": "onnxruntime-gpu\n"},
        DEBIAN + "cuda: 12.8\ncudnn: 9\npip:\n  - -r requirements.txt\n",
        [(2, "not here")],
    ),
    "requirements for CUDA 11": (
        {"requirements.txt": "# old\n\ncupy-cuda11x\ntorch==1.12.1  # pinned\n"},
        DEBIAN + "pip:\n  - -r requirements.txt\n",
        [(3, "`cupy-cuda11x` is for a CUDA before 12"), (4, "`torch==1.12.1` is for")],
    ),
    "a project": (
        {
            "pyproject.toml": '[project]\nrequires-python = ">=3.9,<3.11"\n'
            'dependencies = ["cupy-cuda13x"]\n[dependency-groups]\ndev = []\n'
        },
        "base: debian:11\npython: 3.9\ncuda: 13\npip:\n  from: ./pyproject.toml\n",
        [(4, "dependency-groups")],
    ),
    "a project with a lock": (
        {"pyproject.toml": "[project]\n", "uv.lock": 'requires-python = "~=3.14"\n'},
        "base: debian:13\npython: 3.13\npip:\n  from: ./uv.lock\n",
        [(1, "no base has Python ~=3.14: the nearest is 3.13")],
    ),
    "a Poetry project": (
        {"pyproject.toml": '\n[tool.poetry.dependencies]\nnumpy = "^2"\n'},
        DEBIAN,
        [(2, "poetry export")],
    ),
    "a conda environment": (
        {
            "environment.yml": block("""
                channels: [conda-forge]
                dependencies:
                  - python=3.10
                  - cudatoolkit=11.8
                  - pytorch::pytorch=2.5.1=py3.10_cuda11.8_0
                  - numpy >=1.26, <2
                  - scipy=1
                  - ffmpeg=4.3
                  - jpeg=9e=h5eee18b_1
                  - pip:
                      - -e ext
                      - --extra-index-url https://me:hunter2@example.org/simple
                      - gone/away
                variables: {LEVEL: 1.10}
            """),
            "ext/setup.py": "",
        },
        block("""
            base: ubuntu:22.04
            python: 3.10
            cuda: 12.4
            packages:
              - ffmpeg
            pip:
              packages:
                - torch==2.5.1
                - numpy>=1.26,<2
                - scipy==1.*
                - -e ./ext
              indexes:
                - https://example.org/simple
            env:
              LEVEL: 1.10
        """),
        [(1, "channels"), (4, "CUDA 11.8 becomes 12.4"), (5, "torch"), (6, "numpy"), (7, "scipy")]
        + [(8, "ffmpeg"), (9, "jpeg"), (12, "login"), (13, "gone/away")],
    ),
    "a Cog model": (
        {
            "cog.yaml": block("""
                build:
                  gpu: true
                  cuda: "12.1"
                  python_version: 3.11
                  system_packages: [libgl1]
                  python_packages: [torch==2.3.1]
                  run:
                    - pip install einops && curl -o /w https://example.org/w
                predict: predict.py:Predictor
            """)
        },
        DEBIAN
        + block("""
            cuda: 12.1
            packages:
              - libgl1
            pip:
              - torch==2.3.1
              - einops
            files:
              - {from: ., to: /src}
            run:
              - command: cd / && curl -o /w https://example.org/w
                network: true
            workdir: /src
        """),
        [(2, "nvcc"), (9, "predict")],
    ),
    "a usual Dockerfile": (
        {
            "Dockerfile": block(r"""
                ARG CUDA=12.4.1
                FROM nvidia/cuda:${CUDA}-cudnn-devel-ubuntu22.04
                ARG CUDA
                ENV DEBIAN_FRONTEND=noninteractive PATH="/app/bin:$PATH" \
                    TORCH_CUDA_ARCH_LIST="3.7;8.0 9.0+PTX"
                RUN apt-get update && apt-get install -y --no-install-recommends \
                      # for video
                      ffmpeg python3-pip build-essential \
                    && rm -rf /var/lib/apt/lists/*
                WORKDIR /app
                COPY needs.txt .
                RUN MAX_JOBS=4 python3 -m pip install -U pip -r needs.txt "numpy<2"
                LABEL cuda=${CUDA%.*}
                EXPOSE 80
                USER 1000
                ENTRYPOINT ["python3", "main.py"]
                CMD --port $PORT
            """),
            "needs.txt": "torch\n",
        },
        block("""
            base: ubuntu:22.04
            python: 3.10
            cuda: 12.4
            gpus: [sm_80, sm_90]
            packages:
              - ffmpeg
            pip:
              - -r needs.txt
              - numpy<2
            build:
              env:
                MAX_JOBS: 4
            files:
              - {from: ./needs.txt, to: /app/}
            env:
              PATH: /app/bin:${PATH}
            user: 1000
            workdir: /app
            entrypoint: [python3, main.py]
            cmd: [/bin/sh, -c, "--port $PORT"]
            labels:
              cuda: 12.4
        """),
        [(2, "nvcc"), (2, "cudnn"), (4, "sm_37"), (6, "build-essential"), (14, "`EXPOSE 80`")],
    ),
    "an old image": (
        {"Dockerfile": "FROM nvidia/cuda:11.3.1-cudnn8-runtime-centos7\nRUN yum install -y git\n"},
        "base: debian:12\ncuda:\n  version: 12.0\n  libraries: all\ncudnn: 8\n",
        [(1, "centos7 becomes debian:12"), (1, "CUDA 11.3 becomes 12.0"), (2, "yum install")],
    ),
    "steps keep their directory and variables": (
        {
            "Dockerfile": BASE
            + block("""
                ARG REF=v1
                ENV MODE=old
                WORKDIR /opt
                RUN git clone -b $REF https://example.org/t && cd t && pip install . && cd ..
                RUN ["touch", "a b"]
                RUN echo $MODE
                ENV MODE=new
                WORKDIR /
            """)
        },
        PYTHON_HEAD
        + "run:\n  - command: export REF=v1 && mkdir -p /opt && cd /opt && "
        + "git clone -b $REF https://example.org/t && cd t && pip install .\n    network: true\n"
        + "  - mkdir -p /opt && cd /opt && touch 'a b'\n"
        + "  - export MODE=old && mkdir -p /opt && cd /opt && echo $MODE\n"
        + "env:\n  MODE: new\nworkdir: /\n",
        [(5, "`pip install .` stays a step")],
    ),
    "here-documents": (
        {
            "Dockerfile": BASE
            + "RUN <<EOF\napt-get update\napt-get install -y \\\n  git\ntouch /a\nEOF\n"
            + "COPY <<'END' /etc/motd\nFROM $here\nEND\n"
            + "RUN <<EOF\n#!/bin/bash\necho {a,b}\nEOF\n"
        },
        HEAD
        + block("""
            packages:
              - git
            run:
              - touch /a
              - |
                mkdir -p /etc && cat > /etc/motd <<'END'
                FROM $here
                END
              - bash -c 'echo {a,b}'
        """),
        [],
    ),
    "copies": (
        {
            "docker/Dockerfile": BASE
            + "COPY --chmod=755 --chown=7:7 *.sh gone /bin/\nADD data.tar.gz /data\n"
            + f"ADD --checksum=sha256:{'a' * 64} https://example.org/w /w\n"
            + "COPY --chown=me a.sh /home/me/run\nCOPY --from=busybox /bin/sh /\n",
            "a.sh": "",
            "b.sh": "",
            "data.tar.gz": "",
        },
        HEAD
        + block(f"""
            files:
              - {{from: ./a.sh, to: /bin/, mode: 755, owner: "7:7"}}
              - {{from: ./b.sh, to: /bin/, mode: 755, owner: "7:7"}}
              - {{from: ./data.tar.gz, to: /data, unpack: true}}
              - {{url: "https://example.org/w", sha256: {"a" * 64}, to: /w}}
              - {{from: ./a.sh, to: /home/me/run}}
            run:
              - chown -R me /home/me/run
        """),
        [(1, "context is taken to be `.`"), (2, "`gone`"), (6, "another image")],
    ),
    "a stage that compiles": (
        {
            "Dockerfile": f"{DEVEL} AS build\nRUN apt-get install -y cmake python3\nWORKDIR /src\n"
            + "COPY . .\nRUN cmake -B out && cmake --build out\nFROM build AS test\nRUN ctest\n"
            + BASE
            + "COPY --from=build /src/out/server /usr/bin/server\n"
        },
        HEAD
        + block("""
            build:
              packages:
                - cmake
                - python3
              files:
                - {from: ., to: /src}
              run:
                - cmake -B out && cmake --build out
              keep:
                /src/out/server: /usr/bin/server
        """),
        [(6, "`FROM build AS test` is left out")],
    ),
    "a stage that fills a virtual environment": (
        {
            "Dockerfile": f"{DEVEL}\nRUN python3 -m venv /opt/venv && . /opt/venv/bin/activate\n"
            + "RUN --mount=type=bind,source=r.txt,target=/r uv pip install -r /r\nRUN ./patch\n"
            + BASE
            + "COPY --from=0 /opt/venv /opt/venv\n",
            "r.txt": "numpy\n",
        },
        PYTHON_HEAD + "pip:\n  - -r r.txt\n",
        [(4, "`./patch` is left out"), (6, "`/opt/venv` is left out")],
    ),
    "packages from another repository stay in a step": (
        {"Dockerfile": BASE + "RUN add-apt-repository ppa:a/b\nRUN apt-get install -y b\n"},
        HEAD
        + "run:\n  - command: add-apt-repository ppa:a/b\n    network: true\n"
        + "  - command: apt-get update && apt-get install -y b\n    network: true\n",
        [(3, "not locked")],
    ),
}


@pytest.mark.parametrize("name", TRANSLATIONS)
def test_translation(directory, name):
    files, spec, notes = TRANSLATIONS[name]
    result = make_project(directory, files).cudaimg("init", next(iter(files)), "-o", "-")
    assert settings(result.stdout) == spec
    said = result.stderr.splitlines()
    assert len(said) == len(notes), result.stderr
    for line, (number, part) in zip(said, notes, strict=True):
        assert re.match(rf"\S+:{number}: .*{re.escape(part)}", line)
        assert f"#   {line}\n" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_picks_the_most_telling_file_and_never_overwrites(directory):
    project = make_project(directory, {"requirements.txt": "a\n", "pyproject.toml": "[tool.x]\n"})
    assert "Reading requirements.txt (rather than pyproject.toml)" in project.cudaimg("init").stderr
    written = project.directory / "cudaimg.yaml"
    text = written.read_text()
    assert "name: app\n" in text
    (project.directory / "Dockerfile").write_text(BASE)
    assert "`cudaimg.yaml` already exists" in project.cudaimg("init", status=2).stderr
    assert written.read_text() == text
    assert "Reading Dockerfile" in project.cudaimg("init", "-o", "-").stderr


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, [], "this directory has no requirements.txt"),
        ({}, ["gone.txt"], "there is no file `gone.txt`"),
        ({"a.md": "hello"}, ["a.md"], "not a kind of file that `init` reads"),
        ({"a.txt": ""}, ["a.txt", "-o", "gone/a.yaml"], "there is no directory `gone`"),
        ({"environment.yml": "\n"}, [], "`environment.yml` is empty"),
        ({"Dockerfile": "FROM a\u00a0AS b\n"}, [], "no-break space"),
        (
            {"Dockerfile": BASE + "RUN a\n  && b\n"},
            [],
            "Dockerfile:3:1: this is not an instruction",
        ),
        ({"Dockerfile": "# nothing\n"}, [], "has no FROM line"),
        ({"Dockerfile": "ARG A\nFROM $A\n"}, [], "Dockerfile:2:1: the image's name is not known"),
        ({"Dockerfile": BASE + "RUN <<E\na\n"}, [], "Dockerfile:2:1: this here-document never"),
        ({"pyproject.toml": "\n[project\n"}, [], "pyproject.toml:2: this is not valid TOML"),
        ({"cog.yaml": "build: [a]\n"}, [], "cog.yaml:1:8: `build` must be a map"),
    ],
)
def test_refusal(directory, files, arguments, message):
    project = make_project(directory, files)
    assert message in project.cudaimg("init", *arguments, status=2).stderr
    assert not (project.directory / "cudaimg.yaml").exists()


def test_a_spec_in_another_directory_locks(project, python_base, index):
    index.add(make_wheel("tool", "1.0"))
    index.add(make_wheel("tool", "2.0"))
    (project.directory / "my needs.txt").write_text("tool<2\n")
    spec = project.directory / "deploy/app.yaml"
    spec.parent.mkdir()
    project.cudaimg("init", "my needs.txt", "-o", spec)
    spec.write_text(spec.read_text().replace("debian:12", python_base.reference))
    assert json.loads(project.cudaimg("lock", spec, "--json").stdout)["wheels"]["tool"] == "1.0"
