"""What a new user does first: install, run the demo, open its report, run the notebooks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(environment, tmp_path, source):
    if source == "wheel":
        run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, tmp_path / "clone")
        shutil.rmtree(tmp_path / "clone")
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(environment / "pip", "uninstall", "--yes", "taxolake")
    run(environment / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", package)

    outside = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYSPARK_", "PYTHONPATH", "TAXOLAKE_WAREHOUSE"))
    }
    demo = run(environment / "taxolake", "demo", cwd=tmp_path, env=outside)
    assert "weighted f1" in demo.stdout
    assert "SELECT path" in demo.stdout
    assert all(line.endswith((" s)", " tasks")) for line in demo.stderr.splitlines()), demo.stderr
    assert "Most ambiguous terms" in (tmp_path / "demo-report.html").read_text(encoding="utf-8")


def test_the_notebooks_run_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebooks = [nbformat.read(path, as_version=4) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]
    for notebook in notebooks:
        NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    assert len(notebooks) == 3
    joined = notebooks[-1].cells[-1].outputs[-1]["data"]["text/plain"]  # needs the tables of both earlier notebooks
    assert "term" in joined
    assert "Empty DataFrame" not in joined
