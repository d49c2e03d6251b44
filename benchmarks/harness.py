"""What every benchmark shares: folders, an environment for each peer, timed processes and tables."""

import json
import os
import subprocess
import sys
import textwrap
import time
import tomllib
import venv
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

PEERS = {
    "gensim": ["gensim==4.4.0"],
    "fastnode2vec": ["fastnode2vec==0.0.7"],
    "pecanpy": ["pecanpy==2.0.9", "numpy<2", "setuptools<80"],
    "ensmallen": ["ensmallen"],
    "lightfm": ["lightfm-next==1.19.0"],
    "implicit": ["implicit==0.7.3", "pyarrow"],
    "rectools": ["torch==2.13.0", "rectools[torch]==0.19.0"],
}
WORK = Path(".benchmarks")
PRELUDE = """
import json, sys, time
from pathlib import Path
args = json.loads(sys.argv[1])
def report(**figures):
    status = Path("/proc/self/status").read_text()
    print(json.dumps({"peak_mb": int(status.split("VmHWM:")[1].split()[0]) / 1024, **figures}))
"""


def median_milliseconds(call, arguments):
    """Of one call for each argument."""
    seconds = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - start)
    return 1000 * median(seconds)


@dataclass
class Bench:
    data: Path
    work: Path
    workers: int
    seeds: int = 3
    scale: float = 1.0  # of the inputs
    release: Path | None = None  # a checkout to compare with
    lines: list[str] = field(default_factory=list)  # printed so far

    @property
    def release_name(self):
        """The version of the checkout to compare with, such as "0.2.0"."""
        return tomllib.loads((self.release / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]

    def python(self, peer=None):
        """This interpreter, or that of the peer's own environment, which is made on first use."""
        if peer is None:
            return sys.executable
        folder = self.work / "environments" / peer
        python = folder / "bin" / "python"
        if not (folder / "ready").exists():
            venv.create(folder, with_pip=True, clear=True)
            subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[peer]], check=True)
            (folder / "ready").touch()
        return str(python)

    def process(self, *command):
        """Run a command to its end. Returns its wall-clock seconds and its standard output."""
        threads = dict.fromkeys(("NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"), str(self.workers))
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | threads)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return time.perf_counter() - start, done.stdout

    def graphembed(self, *arguments):
        return self.process(Path(sys.executable).with_name("graphembed"), *arguments)

    def evaluate(self, *arguments):
        return json.loads(self.graphembed("evaluate", *arguments, "--json")[1])

    def script(self, code, peer=None, **args):
        """Run code that reads `args` and ends with `report(**figures)`. Adds its process's `wall` and `peak_mb`."""
        args = json.dumps({"workers": self.workers, **args}, default=str)
        wall, output = self.process(self.python(peer), "-c", PRELUDE + textwrap.dedent(code), args)
        return {"wall": wall, **json.loads(output.splitlines()[-1])}

    def table(self, title, header, rows):
        """Print a Markdown table. Rows may come from a generator, and are printed as they come."""
        self.say(f"\n**{title}**\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for row in rows:
            self.say(f"| {' | '.join(map(str, row))} |")

    def say(self, line):
        self.lines.append(line)
        print(line, flush=True)
