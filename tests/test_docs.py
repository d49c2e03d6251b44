"""The manual's code runs, its links lead somewhere, and the examples work."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import graphembed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_EXTRAS = {"models", "evaluation", "approximate_index", "torch_finetune"}


def cases(paths):
    return [pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem in NEED_EXTRAS)) for path in paths]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    (tmp_path / "datasets").symlink_to(ROOT / "datasets")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("page", cases(page for page in PAGES if blocks(page, "python")))
def test_python_blocks_run(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_on_the_samples_run(page):
    script = "\n".join(block for block in blocks(page, "sh") if "datasets/" in block and "pip " not in block)
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "example", cases(path for path in sorted(ROOT.glob("examples/*.py")) if path.stem != "trivago")
)
def test_examples_run(example, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.slow
def test_the_trivago_example_on_a_made_up_log(capsys, monkeypatch):
    steps = [
        "search for destination,Oslo,",
        "interaction item image,1,",
        "interaction item info,2,",
        "clickout item,3,3|4",
    ]
    rows = [f"u{n},s{n},{1541030000 + at},{step},Oslo" for n in range(9) for at, step in enumerate(steps)]
    Path("log.csv").write_text(
        "\n".join(["user_id,session_id,timestamp,action_type,reference,impressions,city", *rows])
    )
    monkeypatch.setattr(sys, "argv", ["trivago.py", "log.csv"])
    runpy.run_path(str(ROOT / "examples" / "trivago.py"))
    assert capsys.readouterr().out.startswith("like 1 in Oslo")


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name
                )


def test_every_public_name_loads_and_is_in_the_api_page():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in graphembed.__all__ if not getattr(graphembed, name) or name not in page] == []
