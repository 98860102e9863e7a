"""specs/torch.yaml, from the real archives: about 3 GB of downloads."""

import collections
import re
import tomllib

from harness import BINARY, REPOSITORY, SITE_PACKAGES, Project, run

# Each installer writes these itself.
INSTALLERS_OWN = re.compile(
    r"\.dist-info/(INSTALLER|RECORD|REQUESTED|direct_url\.json|uv_\w+\.json)$|\.pyc$|^\S+ \./\.lock"
)
LISTING = (
    r"find . -type f -perm -u+x -printf 'executable %p\n'; find . -type f -exec sha256sum {} +"
)


def listing(text):
    lines = (" ".join(line.split()) for line in text.splitlines())
    return {line for line in lines if not INSTALLERS_OWN.search(line)}


def test_torch_has_one_cuda_and_the_files_that_uv_installs(directory):
    project = Project(directory, (REPOSITORY / "specs/torch.yaml").read_text())
    project.use_empty_cache()
    assert project.build()["findings"] == []
    output = project.shell("python -c 'import torch; print(torch.version.cuda)'; pip check")
    assert output == "13.0\nNo broken requirements found.\n"

    libraries = project.shell(
        "find /opt /usr -type f -regextype egrep -regex '.*/lib(cu|nv|nccl)[^/]*[.]so[^/]*'"
    ).split()
    copies = collections.defaultdict(list)
    for path in libraries:
        copies[path.rpartition("/")[2].partition(".so")[0]].append(path)
    assert {"libcudart", "libcublas", "libcudnn", "libnvrtc", "libnccl"} <= set(copies)
    assert {name: paths for name, paths in copies.items() if len(paths) > 1} == {}

    pins = tomllib.loads(project.lock.read_text())["wheels"]
    target = directory / "by-uv"
    run(
        *[BINARY.parent / "uv", "pip", "install", "--no-cache", "--no-deps", "--prefix", target],
        *["--python-version=3.11", "--python-platform=x86_64-manylinux_2_36"],
        *[f"{name}=={pin['version']}" for name, pin in pins.items()],
    )
    [site] = target.glob("lib/*/site-packages")
    ours = listing(project.shell(f"cd /{SITE_PACKAGES}; {LISTING}"))
    assert len(ours) > 10_000
    assert ours == listing(run("sh", "-c", LISTING, cwd=site).stdout)
    commands = set(project.shell("ls /opt/venv/bin").split())
    assert commands >= {
        path.name for path in (target / "bin").iterdir() if not path.name.startswith("pip3.")
    }
