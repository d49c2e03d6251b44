"""Run the guides' commands, and write what they print into the text block under each. Run it with no arguments."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[2]
COMMANDS_AND_OUTPUT = re.compile(r"^(```sh\n(.*?)^```\n)(\n```text\n.*?^```\n)?", re.M | re.S)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def on_a_terminal(script, folder):
    """What stays on the screen: no colours, progress bars or word of compiling."""
    command = ["script", "--quiet", "--return", "--command", f"bash -ec {shlex.quote(script)}", os.devnull]
    output = subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL).decode()
    lines = (line.rpartition("\r")[2] for line in click.unstyle(output).split("\r\n"))
    return "\n".join(line.rstrip() for line in lines if "Compiling" not in line)


def rerun(folder, block):
    output = on_a_terminal(block[2], folder)
    return f"{block[1]}\n```text\n{output}```\n" if block[3] else block[1]


if __name__ == "__main__":
    for page in sorted(ROOT.glob("docs/guides/*.md")):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "datasets").symlink_to(ROOT / "datasets")
            page.write_text(COMMANDS_AND_OUTPUT.sub(partial(rerun, folder), page.read_text("utf-8")), "utf-8")
