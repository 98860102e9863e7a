"""`cudaimg init`: the spec that each kind of file becomes, and what is said about the rest."""

import json
import re
import textwrap

import pytest
from harness import Project, write_files
from packages import make_wheel

BASE = "FROM nvidia/cuda:12.8.1-base-ubuntu22.04\n"
DEVEL = "FROM nvidia/cuda:12.8.1-devel-ubuntu22.04"
HEAD = "base: ubuntu:22.04\ncuda: 12.8\n"
PYTHON_HEAD = "base: ubuntu:22.04\npython: 3\ncuda: 12.8\n"
DEBIAN = "base: debian:12\npython: 3.11\n"


def make_project(directory, files):
    project = Project(directory / "app")
    project.use_empty_cache("../cache")
    write_files(project.directory, files)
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
        "base: debian:12\npython: 3.12\npip:\n  - -r requirements.txt\n",
        [],
    ),
    "requirements that need a CUDA": (
        {"requirements.txt": "-r more/gpu.in\n-r gone.txt\n", "more/gpu.in": "onnxruntime-gpu\n"},
        DEBIAN + "cuda: 12.8\ncudnn: 9\npip:\n  - -r requirements.txt\n",
        [(2, "there is no file")],
    ),
    "requirements for CUDA 11": (
        {"requirements.txt": "# old\n\ncupy-cuda11x\ntorch==1.12.1  # pinned\n"},
        DEBIAN + "cuda: 11.8\npip:\n  - -r requirements.txt\n",
        [(4, "`torch==1.12.1` has a CUDA of its own")],
    ),
    "a Python that is too old": (
        {"requirements.txt": "six\n", ".python-version": "2.7.18\n"},
        "base: debian:12\npython: 3.6\npip:\n  - -r requirements.txt\n",
        [(1, "Python 2.7 becomes 3.6")],
    ),
    "a project": (
        {
            "pyproject.toml": '[project]\nrequires-python = ">=3.9,<3.11"\n'
            'dependencies = ["cupy-cuda13x"]\n[dependency-groups]\ndev = []\n'
        },
        "base: debian:12\npython: 3.10\ncuda: 13\npip:\n  from: ./pyproject.toml\n",
        [(4, "dependency-groups")],
    ),
    "a project with a lock": (
        {"pyproject.toml": "[project]\n", "uv.lock": 'requires-python = "~=3.14"\n'},
        "base: debian:12\npython: 3.14\npip:\n  from: ./uv.lock\n",
        [],
    ),
    "a Poetry project": (
        {"pyproject.toml": '\n[tool.poetry.dependencies]\nnumpy = "^2"\n'},
        DEBIAN,
        [(2, "poetry export")],
    ),
    "a conda environment": (
        {
            "environment.yml": block("""
                channels: [pytorch, conda-forge]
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
            base: debian:12
            python: 3.10
            cuda: 12.4
            conda:
              - numpy>=1.26,<2
              - scipy=1
              - ffmpeg=4.3
              - jpeg=9e
            pip:
              packages:
                - torch==2.5.1
                - -e ./ext
              indexes:
                - https://example.org/simple
            env:
              LEVEL: 1.10
        """),
        [(1, "`pytorch` is left out"), (4, "CUDA 11.8 becomes 12.4"), (5, "pip's `torch==2.5.1`")]
        + [(9, "builds"), (12, "login"), (13, "gone/away")],
    ),
    "conda-forge's packages get the CUDA that they need": (
        {
            "environment.yml": "channels: [conda-forge]\n"
            "dependencies: [pytorch, libcublas, zlib=1.3.1=hb9d3cd8_2, blas * openblas]\n"
        },
        "base: debian:12\ncuda:\n  version: 12.8\n  libraries: all\ncudnn: 9\n"
        "conda:\n  - pytorch\n  - zlib=1.3.1=hb9d3cd8_2\n  - blas=*=openblas\n",
        [],
    ),
    "a -runtime image has the libraries, and no headers or CUPTI": (
        {"Dockerfile": "FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\n"},
        "base: ubuntu:24.04\ncuda:\n  version: 12.8\n  libraries: [cublas, cudart, cufft, cufile, "
        "curand, cusolver, cusparse, npp, nvfatbin, nvjitlink, nvjpeg, nvrtc, nvtx]\n",
        [(1, "`NCCL` is left out")],
    ),
    "an ssh address keeps its user, and loses its password": (
        {
            "Dockerfile": "FROM debian:12\n"
            "RUN pip install git+ssh://git@example.org/a git+ssh://git:hunter2@example.org/b\n"
        },
        "base: debian:12\npython: 3.11\npip:\n"
        "  - git+ssh://git@example.org/a\n  - git+ssh://git@example.org/b\n",
        [(2, "login")],
    ),
    "an environment exported with another channel's builds": (
        {
            "environment.yml": "dependencies:\n- _libgcc_mutex=0.1=main\n- cudatoolkit=10.1.243\n"
            "- cudnn=7.6.5=cuda10.1_0\n- numpy=1.19.2=py37_0\n- python=3.7.9=h7_0\nprefix: /a\n"
        },
        "base: debian:12\npython: 3.7\ncuda: 10.1\ncudnn: 7\nconda:\n  - numpy=1.19.2\n",
        [(2, "builds")],
    ),
    "a Dockerfile that uses conda": (
        {
            "Dockerfile": block("""
                FROM continuumio/miniconda3
                COPY env.yml /
                RUN conda env create -f env.yml && conda install -y -n a jq && conda clean -afy
                RUN echo "conda activate a" >> ~/.bashrc
                ENV PATH=/opt/conda/envs/a/bin:$PATH
                SHELL ["conda", "run", "-n", "a", "/bin/sh", "-c"]
                RUN conda run -n a pip install six && conda list
                CMD ["conda", "run", "--no-capture-output", "-n", "a", "python", "-V"]
            """),
            "env.yml": "dependencies: [python=3.9, tqdm]\n",
        },
        "base: debian:12\npython: 3.9\nconda:\n  - tqdm\n  - jq\npip:\n  - six\n"
        'files:\n  - {from: ./env.yml, to: "/"}\ncmd: [python, -V]\n',
        [(1, "miniconda3 becomes debian:12"), (7, "`conda list` is left out")],
    ),
    "conda's installer and activation are left out": (
        {
            "Dockerfile": BASE
            + "RUN wget -O /m.sh https://example.org/Miniforge3.sh && sh /m.sh -b && rm /m.sh\n"
            + "RUN . /opt/conda/etc/profile.d/conda.sh && conda activate a && conda install jq\n"
            + "RUN bash -c 'source activate a && touch b'\n"
        },
        HEAD + "conda:\n  - jq\nrun:\n  - bash -c 'touch b'\n",
        [(2, "need no installer")],
    ),
    "a base's own conda stays in use": (
        {"Dockerfile": "FROM pytorch/pytorch\nRUN conda install -y jq\n"},
        "base: pytorch/pytorch\nrun:\n  - command: conda install -y jq\n    network: true\n",
        [(1, "stays the base"), (2, "not locked")],
    ),
    "Python's image names its Debian": (
        {"Dockerfile": "FROM python:3.8-slim-bullseye\n"},
        "base: debian:11\npython: 3.8\n",
        [],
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
        "base: debian:12\ncuda: 11.3\ncudnn: 8\n",
        [(1, "centos7 becomes debian:12"), (2, "yum install")],
    ),
    "an old nvcc needs a release and a base that go with it": (
        {"Dockerfile": "FROM nvidia/cuda:11.2.2-devel-centos7\n"},
        "base: debian:11\ncuda:\n  version: 11.4\n  nvcc: true\n",
        [(1, "CUDA 11.2 becomes 11.4"), (1, "becomes debian:11, for a g++")],
    ),
    "a CUDA without nvcc": (
        {"Dockerfile": "FROM nvidia/cuda:10.1-cudnn7-devel-ubuntu18.04\n"},
        "base: ubuntu:18.04\ncuda: 10.1\ncudnn: 7\n",
        [(1, "`nvcc` is left out")],
    ),
    "a home that files make is its user's": (
        {"Dockerfile": BASE + "RUN useradd -m me\nUSER me\nCOPY a /home/me/\n", "a": ""},
        HEAD
        + "files:\n  - {from: ./a, to: /home/me/}\nrun:\n  - useradd -m me\n"
        + '  - "[ ! -d /home/me ] || chown me: /home/me"\nuser: me\n',
        [],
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
        HEAD + "pip:\n  - -r r.txt\n",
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


def test_a_dockerfile_builds_and_runs(project, python_base, index):
    index.add(make_wheel("tool", "1.0"))
    dockerfile = block("""
        FROM python:3.11-slim
        RUN useradd -m me
        WORKDIR /app
        COPY --chown=me . .
        RUN pip install --no-cache-dir -r requirements.txt
        USER me
        RUN mkdir ~/state
        CMD touch out ~/state/a && python -c 'import tool' && id -un
    """)
    write_files(project.directory, {"Dockerfile": dockerfile, "requirements.txt": "tool\n"})
    spec = project.cudaimg("init", "-o", "-").stdout.replace("debian:12", python_base.reference)
    project.spec.write_text(re.sub(r"(?m)^name: .*", "name: app", spec))
    project.build()
    assert project.cudaimg("run", project.image.reference).stdout == "me\n"
