"""Saves a project's inputs, and builds from them alone."""

import json
import shutil

from harness import BINARY, run


def vendor(project, directory="vendor"):
    return json.loads(project.cudaimg("vendor", "app.yaml", directory, "--json").stdout)


def build_years_later(project, *programs):
    """With no network, cache, git or resolver, and from a copy of the directory.

    Of the host's programs, only `programs` can be found.
    """
    run("cp", "-r", "vendor", "../copy", cwd=project.directory)
    alone = shutil.copy(BINARY, project.directory.parent)
    for name in programs:
        shutil.copy(shutil.which(name), project.directory.parent)
    project.launcher = [shutil.which("unshare"), "--user", "--map-root-user", "--net", alone]
    project.env = {"PATH": "/nonexistent", "CUDAIMG_CACHE_DIR": str(project.directory / "../later")}
    return project.build("--offline", "--from", "../copy", "--locked")
