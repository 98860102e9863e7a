"""Small conda packages, and a channel of them on loopback."""

import bz2
import hashlib
import io
import json
import zipfile

from native import tar_of
from packages import fill


def make_conda(record, files, ending):
    paths = {"paths": [{"_path": path} for path in files]}
    info = {"info/index.json": json.dumps(record), "info/paths.json": json.dumps(paths)}
    if ending == ".tar.bz2":
        return bz2.compress(tar_of(info | files))
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("info-1.tar", tar_of(info))
        archive.writestr("pkg-1.tar", tar_of(files))
    return output.getvalue()


class CondaChannel:
    """Stands in for conda-forge, for a process that has `variables`."""

    def __init__(self, server):
        self.root = server.root / "conda-forge"
        self.records = {}
        self.variables = {
            "MAMBA_CHANNEL_ALIAS": server.url,
            "MAMBA_ROOT_PREFIX": str(server.root / "mamba"),
        }

    def add(self, name, files, depends=(), ending=".conda"):
        record = {"name": name, "version": "1", "build": "0", "build_number": 0}
        record |= {"depends": list(depends), "subdir": "linux-64"}
        content = make_conda(record, files, ending)
        record |= {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        section = "packages.conda" if ending == ".conda" else "packages"
        self.records.setdefault(section, {})[f"{name}-1-0{ending}"] = record
        served = {f"linux-64/{name}-1-0{ending}": content, "noarch/repodata.json": "{}"}
        fill(self.root, served | {"linux-64/repodata.json": json.dumps(self.records)})
