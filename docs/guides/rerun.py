"""Run the guides' commands, and write what they print into the text block under each. Run it with no arguments."""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMANDS_AND_OUTPUT = re.compile(r"^(```sh\n(.*?)^```\n)(\n```text\n.*?^```\n)?", re.M | re.S)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def rerun(folder, block):
    output = subprocess.check_output(
        ["bash", "-ec", block[2]], cwd=folder, env=ENVIRONMENT, stderr=subprocess.STDOUT, text=True
    )
    lines = "".join(line for line in output.splitlines(keepends=True) if not line.startswith("Compiling"))
    return f"{block[1]}\n```text\n{lines}```\n" if block[3] else block[1]


if __name__ == "__main__":
    for page in sorted(ROOT.glob("docs/guides/*.md")):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "datasets").symlink_to(ROOT / "datasets")
            page.write_text(COMMANDS_AND_OUTPUT.sub(partial(rerun, folder), page.read_text("utf-8")), "utf-8")
