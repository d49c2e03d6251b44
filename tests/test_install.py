"""The built package, outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
USE = """
import multiprocessing, sys
import graphembed as ge, walks
assert "site" in ge.__file__ and "site" in walks.__file__
def size(_=None):
    return len(ge.embed_nodes(f"{sys.argv[1]}/friends.csv", workers=2))
assert size() == multiprocessing.get_context("fork").Pool(1).apply(size) == 40
ge.embed_words(f"{sys.argv[1]}/sentences.txt")
ge.embed_items(f"{sys.argv[1]}/purchases.csv")
ge.embed_sessions(f"{sys.argv[1]}/clicks.csv")
"""


@pytest.mark.slow
def test_the_wheel_from_the_source_archive_works_with_nowhere_to_cache(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(site := tmp_path / "site")
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"graphembed", "walks"}
    assert {"graphembed/py.typed", "graphembed/plotting/page.html"} <= set(names)
    # Permissions do not stop root, so a file stands where each cache folder would go.
    for package in site.glob("**/__init__.py"):
        (package.parent / "__pycache__").touch()
    environment = {"PYTHONPATH": str(site), "HOME": os.devnull, "PATH": os.environ["PATH"]}
    command = [sys.executable, "-c", USE, ROOT / "datasets"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
