"""The manual's commands run, and print what it says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import dialect_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def shows(output, shown):
    """Whether the lines shown are in the output, in order. `...` stands for anything."""
    lines = [" ".join(line.split()) for line in shown.splitlines() if line.strip()]
    pattern = ".*?".join(re.escape(part.strip()) for line in lines for part in line.split("..."))
    return re.search(pattern, " ".join(output.split()), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(command):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout

    steps = [step for block in blocks(page, "console") for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    assert steps
    for step in steps:
        command, _, shown = step.replace("\\\n", "").partition("\n")
        assert shows(output := run(command), shown), f"{command}\n{output}"
    for code in blocks(page, "python"):
        (tmp_path / "snippet.py").write_text(code)
        run("python snippet.py")


def test_readme_shows_the_example_and_its_kernel():
    import ascfuse

    example = ROOT / "examples" / "rms_norm.mlir"
    assert shows(example.read_text(), blocks("README.md", "mlir")[0])
    assert shows(ascfuse.compile(example).files["rms_norm.asc"], blocks("README.md", "cpp")[0])


def test_reference_is_current():
    assert dialect_reference.PAGE.read_text() == dialect_reference.page(), "run python -m scripts.dialect_reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    ):
        assert (page.parent / target).exists()
