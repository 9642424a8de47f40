import os
import shutil
import subprocess

import pytest

import taxolake
from tests.catalogs import write_tsv

TRAP = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def page(new_lake, tmp_path_factory, cli):
    lake, folder = new_lake(), tmp_path_factory.mktemp("report")
    rows = [("red mug", "Home>Mugs"), ("steel pan", f"Home>{TRAP.replace('>', '')}"), ("tent", "Sport")]
    taxolake.train(lake, write_tsv(folder / "train.tsv", rows), model=TRAP)
    assert "Give labelled rows" in cli(lake, "report", "--model", TRAP, "--output", folder / "no.html", fails=True)
    taxolake.evaluate(lake, write_tsv(folder / "test.tsv", [*rows, (f"steel pan {TRAP}", "Home>Mugs")]), model=TRAP)
    taxolake.ingest_isa(
        lake, write_tsv(folder / "pairs.tsv", [("cat", "pet"), ("dog", "pet")]), name="g", format="pairs"
    )
    taxolake.build_graph(lake, "g")
    cli(lake, "report", "--model", TRAP, "--graph", "g", "--output", folder / "report.html")
    return folder / "report.html"


def test_the_report_has_the_figures_and_users_text_stays_text(page):
    html = page.read_text(encoding="utf-8")
    assert "<b>0.750</b><span>accuracy</span>" in html
    assert "<b>3</b><span>terms</span>" in html
    assert '<div class="example">steel pan &lt;script&gt;' in html
    assert "<script" not in html
    assert "src=" not in html and "href=" not in html


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_it(page, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-sync"
    flags += " disable-background-networking disable-component-update"
    flags = [f"--{flag}" for flag in flags.split()] + ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    assert "<title>taxolake: &lt;script&gt;" in dom
    assert dom.count("<svg") == 3
    assert "<details><summary>Home" in dom
