"""What a build shows: on a terminal, in a log, and under GitHub Actions."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from packages import make_wheel

COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Rows are drawn after an erasure or a whole line, and the cursor then goes back over them.
ROWS = re.compile(r"\x1b\[(\d+)A")


def waiting_step(project, server):
    """Describes a step that prints a line, and goes on once the returned function is called."""
    script = f"""echo first {os.urandom(4).hex()} $TOKEN
until python3 -c "import urllib.request as r; r.urlopen('{server.url}/go')" 2>/dev/null
do sleep .1; done
printf 'last \\033[2J'"""
    (project.directory / "step.sh").write_text(script)
    project.describe(
        "files: {from: step.sh, to: /}\nrun: {command: sh /step.sh, network: true, secrets: TOKEN}"
    )
    project.env["TOKEN"] = "a-long-secret"
    return (server.root / "go").touch


def watch(project, arguments, columns, until, then):
    """All that a build writes to a terminal. Calls `then` once that has shown `until`."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    command = [*project.launcher, "build", "app.yaml", *arguments]
    options = {"cwd": project.directory, "env": project.env, "stdout": subprocess.DEVNULL}
    shown = b""
    with subprocess.Popen(command, stderr=theirs, **options) as process:
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
                if re.search(until, shown.decode(errors="replace")):
                    then()
        except OSError:  # The other end is closed.
            os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize(("columns", "colour"), [(80, True), (44, False), (9, False)])
def test_rows_fit_the_window_and_leave_no_trace(project, server, columns, colour):
    go = waiting_step(project, server)
    project.env |= {"TERM": "xterm", "NO_COLOR": "" if colour else "1"}
    shown = watch(project, [], columns, "first" if columns > 40 else r"run .*\r\n\x1b\[\d+A", go)
    assert bool(COLOUR.search(shown)) == colour and "a-long-secret" not in shown

    frames = COLOUR.sub("", shown).split("\r\x1b[J")
    left = []
    for frame in frames:
        lines = ROWS.sub("", frame).splitlines()
        count = int(ROWS.search(frame)[1]) if ROWS.search(frame) else 0
        assert all(len(row) < columns for row in lines[len(lines) - count :])
        left += lines[: len(lines) - count]
    assert not ROWS.search(frames[-1]) and "\x1b" not in "".join(left)
    assert {line.split()[0] for line in left} <= {
        *["Locked", "Built", "Running", "Wrote", "Finished", "Note"]
    }


def test_verbose_shows_a_steps_output_while_it_runs(project, server):
    go = waiting_step(project, server)
    project.env["TERM"] = "dumb"
    shown = watch(project, ["-v"], 80, "first", go)
    assert re.search(r"run sh /step.sh \| first \w+ \*\*\*\r\n.* \| last \?\[2J", shown)
    assert "\x1b" not in shown
    assert "Cached run sh /step.sh" in project.cudaimg("build", "app.yaml", "-v").stderr


def test_a_log_gets_plain_lines_and_quiet_only_what_matters(project):
    project.describe(f"run: echo {os.urandom(4).hex()} | tr -c '' Z")
    log = project.cudaimg("build", "app.yaml").stderr
    assert "Finished" in log and not re.search("ZZZ|[\x1b\r]|^::", log, re.MULTILINE)
    quiet = project.cudaimg("build", "app.yaml", "-q")
    assert quiet.stderr.strip() == "Note not verified: the image has no CUDA"
    assert quiet.stdout.startswith("sha256:")


def test_github_actions_gets_the_specs_line(project, index, directory):
    def annotations(status):
        errors = project.cudaimg("build", project.spec, status=status).stderr
        return [line for line in errors.splitlines() if line.startswith("::")]

    project.spec = project.directory / "50%, a.yaml"
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(directory)}
    place = "file=project/50%25%2C a.yaml"

    project.describe("\npyp: [numpy]")
    [line] = annotations(2)
    assert line.startswith(f"::error title=cudaimg,{place},line=3::") and "%0A  hint:" in line

    project.describe("run:\n- 'true'\n- echo broken; exit 7")
    [line] = annotations(1)
    assert line.startswith(f"::error title=cudaimg,{place},line=4::") and "status 7" in line

    for name in ["one", "two"]:
        index.add(make_wheel(name, "1.0", {"shared/code.py": name}))
    project.describe("env: {A: b}\npip: [one, two]")
    assert re.match(f"::\\w+ title=file-collision,{place},line=3::", annotations(None)[0])
